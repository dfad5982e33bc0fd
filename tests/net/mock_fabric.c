/* Stands in for libfabric.so.1, and makes the real one's software provider behave like hardware:
 * it demands registered memory, and two offers that are of no use come first. The process aborts
 * if Weir breaks a rule that real hardware would have punished silently. */
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen(REAL_LIBFABRIC, RTLD_NOW), #name))
#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (fprintf(stderr, "mock libfabric: not so: %s\n", #condition), abort()))

static struct fi_ops_fabric real_fabric, mock_fabric;
static struct fi_ops_mr real_domain, mock_domain;
static struct fi_ops real_region, mock_region;
static int exposed_now, exposed_ever;

uint32_t fi_version(void)
{
    return FI_VERSION(2, 0);
}

static struct fi_info *renamed(struct fi_info *offer, const char *fabric)
{
    struct fi_info *copy = REAL(fi_dupinfo)(offer);
    free(copy->fabric_attr->name);
    copy->fabric_attr->name = strdup(fabric);
    copy->next = offer;
    return copy;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **offers)
{
    const char *cache = getenv("FI_MR_CACHE_MAX_COUNT");
    EXPECT(cache && strcmp(cache, "0") == 0);
    EXPECT(version == FI_VERSION(1, 18));
    int result = REAL(fi_getinfo)(FI_VERSION(1, 9), node, service, flags, hints, offers);
    for (struct fi_info **link = offers; result == 0 && *link;) {
        struct fi_info *offer = *link;
        offer->domain_attr->mr_mode |= FI_MR_LOCAL;
        if (getenv("MOCK_BAD_OFFERS"))
            *link = renamed(renamed(offer, "broken"), "efa-direct");
        link = &offer->next;
    }
    return result;
}

static int close_exposed(struct fid *region)
{
    exposed_now--;
    return real_region.close(region);
}

static int register_memory(struct fid *domain, const void *base, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **region,
                           void *context)
{
    int result = real_domain.reg(domain, base, bytes, access, offset, key, flags, region, context);
    bool is_packets = access & FI_SEND, is_window = access & FI_REMOTE_WRITE;
    if (flags) /* the provider's own */
        return result;
    EXPECT(is_packets != is_window); /* and never the buffer of one message */
    if (result == 0 && is_window) {
        exposed_now++, exposed_ever++;
        mock_region = real_region = *(*region)->fid.ops;
        mock_region.close = close_exposed;
        (*region)->fid.ops = &mock_region;
    }
    return result;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    int result = real_fabric.domain(fabric, info, domain, context);
    if (result == 0) {
        mock_domain = real_domain = *(*domain)->mr;
        mock_domain.reg = register_memory;
        (*domain)->mr = &mock_domain;
    }
    return result;
}

int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    EXPECT(strcmp(attributes->name, "efa-direct") != 0);
    if (strcmp(attributes->name, "broken") == 0)
        return -FI_ENODEV;
    int result = REAL(fi_fabric)(attributes, fabric, context);
    if (result == 0) {
        mock_fabric = real_fabric = *(*fabric)->ops;
        mock_fabric.domain = open_domain;
        (*fabric)->ops = &mock_fabric;
    }
    return result;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

const char *fi_strerror(int error)
{
    return REAL(fi_strerror)(error);
}

__attribute__((destructor)) static void expect_nothing_exposed(void)
{
    EXPECT(exposed_now == 0);
    if (exposed_ever)
        fprintf(stderr, "mock libfabric: %d windows were exposed\n", exposed_ever);
}
