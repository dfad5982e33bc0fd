/* Opening the endpoint: each offer in turn, until one works. */
#include "base/settings_text.h"
#include "transport/ofi/ofi.h"

struct fabric_choice fabric_choice;

#ifndef HAVE_LIBFABRIC

char *fabric_open(struct fabric_wish wish)
{
    (void)wish;
    return text_printf("this Weir was built without libfabric's headers (libfabric-dev on Debian)");
}

void fabric_close(void)
{
}

#else
#include "base/settings.h"
#include "transport/ofi/fabric.h"
#include "transport/ofi/offers.h"
#include "transport/ofi/sweeper.h"

#include <linux/capability.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns from the enclosing function, with the reason, if the call fails. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        int result_ = (call);                                                                      \
        if (result_ < 0)                                                                           \
            return text_printf("%.*s says: %s", (int)strcspn(#call, "("), #call,                   \
                               libfabric.strerror(-result_));                                      \
    } while (0)

/* FI_OPT_MAX_MSG_SIZE and FI_OPT_MAX_RMA_SIZE, which headers before 1.22 lack. */
enum { OPTION_LONGEST_MESSAGE = 12, OPTION_LONGEST_COPY = 14 };

enum { ADDRESSES_AT_FIRST = 256 }; /* the table grows with the peers */

/* Our packets and the provider's own buffers are pinned as traffic grows, long after opening. */
#define PINNING_LEAST (128 * MIB)

struct fabric fabric;

uint64_t pinning_limit(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, capabilities);
    struct rlimit limit;
    bool exempt = capabilities[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
    return exempt || getrlimit(RLIMIT_MEMLOCK, &limit) ? UINT64_MAX : limit.rlim_cur;
}

/* Other providers, such as psm3, offer a descriptor but move data only while they are polled. */
static bool wakes_sleepers(const char *provider)
{
    return strstr(provider, "ofi_rxm") || text_among(provider, "tcp net sockets");
}

static int open_completions(void)
{
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    if (wakes_sleepers(fabric.info->fabric_attr->prov_name) &&
        fi_cq_open(fabric.domain, &attributes, &fabric.completions, NULL) == 0) {
        if (fi_control(&fabric.completions->fid, FI_GETWAIT, &fabric.descriptor))
            fabric.descriptor = -1;
        return 0;
    }
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(fabric.domain, &attributes, &fabric.completions, NULL);
}

static size_t longest(int option)
{
    size_t most = fabric.info->ep_attr->max_msg_size, value, bytes = sizeof value;
    return fi_getopt(&fabric.endpoint->fid, FI_OPT_ENDPOINT, option, &value, &bytes) == 0
               ? MIN(value, most)
               : most;
}

static char *open_endpoint(const struct fabric_wish *wish)
{
    struct fi_info *info = fabric.info;
    struct fabric_address *own = &fabric_choice.address;
    fabric.pins = info->domain_attr->mr_mode & (FI_MR_LOCAL | FI_MR_ALLOCATED);
    if (wish->hardware_only && fabric.pins && pinning_limit() < PINNING_LEAST)
        return text_printf("ulimit -l allows %llu KiB of pinned memory, and it needs %lld",
                           (unsigned long long)pinning_limit() / KIB,
                           (long long)(PINNING_LEAST / KIB));
    __typeof__(fi_fabric) *fi_fabric = libfabric.fabric;
    STEP(fi_fabric(info->fabric_attr, &fabric.network, NULL));
    STEP(fi_domain(fabric.network, info, &fabric.domain, NULL));
    STEP(fi_av_open(fabric.domain, &(struct fi_av_attr){.count = ADDRESSES_AT_FIRST},
                    &fabric.addresses, NULL));
    STEP(open_completions());
    STEP(fi_endpoint(fabric.domain, info, &fabric.endpoint, NULL));
    STEP(fi_ep_bind(fabric.endpoint, &fabric.addresses->fid, 0));
    STEP(fi_ep_bind(fabric.endpoint, &fabric.completions->fid, FI_TRANSMIT | FI_RECV));
    own->bytes = sizeof own->name;
    if (strcmp(info->fabric_attr->prov_name, "shm") == 0) { /* enabling it makes the file */
        STEP(fi_getname(&fabric.endpoint->fid, own->name, &own->bytes));
        STEP(sweeper_start(own->name));
    }
    STEP(fi_enable(fabric.endpoint));
    STEP(fi_getname(&fabric.endpoint->fid, own->name, &own->bytes));
    if (longest(OPTION_LONGEST_MESSAGE) < PACKET_BYTES)
        return text_printf("its messages stop at %zu bytes", longest(OPTION_LONGEST_MESSAGE));
    fabric.longest_copy = MIN(longest(OPTION_LONGEST_COPY), (size_t)(1024 * MIB));
    return NULL;
}

/* Closes what an offer that failed had opened. */
static void abandon(void)
{
    /* Each begins with its fid. */
    void *opened[] = {fabric.endpoint, fabric.completions, fabric.addresses, fabric.domain,
                      fabric.network};
    for (size_t i = 0; i < COUNT_OF(opened); i++)
        if (opened[i])
            fi_close(opened[i]);
    libfabric.freeinfo(fabric.info);
    fabric = (struct fabric){0};
}

static void note_choice(const struct offers *offers, const struct offer *offer)
{
    snprintf(fabric_choice.address.provider, sizeof fabric_choice.address.provider, "%s",
             offer->info->fabric_attr->prov_name);
    fabric_choice.adapter = offer->adapter;
    fabric_choice.is_hardware = offer->class < OFFER_SOFTWARE;
    for (const struct offer *other = offer + 1; other < offers->each + offers->count; other++)
        fabric_choice.alternatives += other->beside_best;
}

static char *open_best(void *argument)
{
    const struct fabric_wish *wish = argument;
    struct offers offers = offers_gather(wish);
    char *first_fault = NULL;
    for (const struct offer *offer = offers.each;
         !fabric.info && offer != offers.each + offers.count; offer++) {
        fabric = (struct fabric){.info = libfabric.dupinfo(offer->info), .descriptor = -1};
        if (!fabric.info)
            break;
        char *fault = open_endpoint(wish);
        if (!fault) {
            note_choice(&offers, offer);
            break;
        }
        abandon();
        if (!first_fault)
            first_fault =
                text_printf("libfabric's provider %s cannot use %s: %s",
                            offer->info->fabric_attr->prov_name, offer->adapter.name, fault);
        free(fault);
    }
    offers_free(&offers);
    if (fabric.info) {
        fabric_choice.passed_over = first_fault;
        return NULL;
    }
    const char *wanted = getenv("FI_PROVIDER");
    return first_fault
               ? first_fault
               : text_printf("libfabric has no provider %s (FI_PROVIDER is %s, WEIR_INTERFACE is "
                             "%s; fi_info lists what it has)",
                             wish->hardware_only ? "for the RDMA adapter"
                                                 : "with reliable datagrams and remote access",
                             wanted ? wanted : "not set", settings.interface);
}

char *fabric_open(struct fabric_wish wish)
{
    return libfabric_enter(open_best, &wish);
}

void fabric_close(void)
{
    if (fabric.endpoint)
        fi_close(&fabric.endpoint->fid);
    fabric.endpoint = NULL;
}
#endif
