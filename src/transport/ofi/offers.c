#ifdef HAVE_LIBFABRIC
#include "transport/ofi/offers.h"

#include "base/error.h"
#include "base/settings_text.h"

#include <stdlib.h>
#include <string.h>

static struct fi_info *ask_libfabric(bool spans_hosts)
{
    struct fi_info *hints = libfabric.dupinfo(NULL), *list = NULL;
    if (!hints)
        fatal("out of memory: libfabric cannot allocate its hints");
    hints->caps = FI_MSG | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ |
                  FI_REMOTE_WRITE | (spans_hosts ? FI_REMOTE_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN; /* the engine's lock sees to that */
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    /* For an API before 1.18, EFA's first two generations would emulate RDMA. */
    uint32_t version = MIN(libfabric.version(), (uint32_t)FI_VERSION(1, 18));
    libfabric.getinfo(version, NULL, NULL, 0, hints, &list);
    libfabric.freeinfo(hints);
    return list;
}

static void classify(struct offer *offer)
{
    const char *provider = offer->info->fabric_attr->prov_name;
    const char *domain = offer->info->domain_attr->name;
    /* Omni-Path's providers need not name a domain after its adapter. */
    bool hardware = adapter_of_domain(domain, &offer->adapter) ||
                    (text_among(provider, "psm2 opx") && adapter_of_domain(NULL, &offer->adapter));
    if (!hardware)
        offer->adapter = adapter_of_interface(domain);
    offer->class = strstr(provider, "ofi_rxd")     ? OFFER_LAST_RESORT
                   : !hardware                     ? OFFER_SOFTWARE
                   : strcmp(provider, "psm3") == 0 ? OFFER_HARDWARE_POLLED
                                                   : OFFER_HARDWARE;
}

/* An offer that is addressed by IP must be on an interface that WEIR_INTERFACE allows. Hardware
 * has no address on loopback, so it keeps its own even in a job of one host. */
static bool find_interface(struct offer *offer, const struct offers *offers)
{
    uint32_t format = offer->info->addr_format;
    struct in6_addr address;
    if ((format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) ||
        !address_from_socket(offer->info->src_addr, &address))
        return true;
    const struct interfaces *list =
        offer->class < OFFER_SOFTWARE ? &offers->external : &offers->allowed;
    for (int i = 0; i < list->count && !offer->interface; i++)
        if (IN6_ARE_ADDR_EQUAL(&address, &list->each[i].address))
            offer->interface = &list->each[i];
    return offer->interface;
}

static int compare_offers(const void *one, const void *other)
{
    const struct offer *a = one, *b = other;
    if (a->class != b->class)
        return (int)a->class - (int)b->class;
    if (a->beside_best != b->beside_best)
        return a->beside_best ? -1 : 1;
    if (a->beside_best && a->adapter.distance != b->adapter.distance)
        return a->adapter.distance - b->adapter.distance;
    if (a->class < OFFER_SOFTWARE && a->adapter.megabits != b->adapter.megabits)
        return a->adapter.megabits > b->adapter.megabits ? -1 : 1;
    return a->position - b->position;
}

/* Adapters on different subnets may have no way to each other, so all ranks keep to one. */
static bool is_beside(const struct offer *offer, const struct offer *best)
{
    const struct fi_fabric_attr *a = offer->info->fabric_attr, *b = best->info->fabric_attr;
    return offer->class == best->class && offer->adapter.megabits == best->adapter.megabits &&
           strcmp(a->prov_name, b->prov_name) == 0 && strcmp(a->name, b->name) == 0 &&
           (!offer->interface || !best->interface ||
            address_shared_bits(&offer->interface->address, &best->interface->address) >=
                best->interface->prefix_bits);
}

/* Puts the nearest adapter of the best network first. Ranks take turns among equally near ones. */
static void prefer_nearest(struct offers *offers, int turn)
{
    struct offer *each = offers->each;
    for (int i = 0; i < offers->count; i++) {
        each[i].beside_best = is_beside(&each[i], &each[0]);
        for (int earlier = 0; earlier < i && each[i].beside_best; earlier++)
            if (each[earlier].beside_best &&
                strcmp(each[earlier].adapter.name, each[i].adapter.name) == 0)
                each[i].beside_best = false;
    }
    qsort(each, (size_t)offers->count, sizeof *each, compare_offers);
    int nearest = 1;
    while (nearest < offers->count && each[nearest].beside_best &&
           each[nearest].adapter.distance == each[0].adapter.distance)
        nearest++;
    struct offer first = each[0];
    each[0] = each[turn % nearest];
    each[turn % nearest] = first;
}

struct offers offers_gather(const struct fabric_wish *wish)
{
    struct offers offers = {.list = ask_libfabric(wish->spans_hosts),
                            .external = interfaces_find(true),
                            .allowed = interfaces_find(wish->spans_hosts)};
    for (struct fi_info *info = offers.list; info; info = info->next) {
        struct offer offer = {.info = info, .position = offers.count};
        classify(&offer);
        /* efa-direct's messages stop near 8 KiB, whatever it says of their size. */
        if (strcmp(info->fabric_attr->name, "efa-direct") == 0 ||
            (wish->hardware_only && offer.class >= OFFER_SOFTWARE) ||
            !find_interface(&offer, &offers))
            continue;
        offers.each = memory_resize(offers.each, (size_t)(offers.count + 1) * sizeof offer);
        offers.each[offers.count++] = offer;
    }
    if (offers.count == 0)
        return offers;
    qsort(offers.each, (size_t)offers.count, sizeof *offers.each, compare_offers);
    if (offers.each[0].class < OFFER_SOFTWARE)
        prefer_nearest(&offers, wish->turn);
    return offers;
}

void offers_free(struct offers *offers)
{
    if (offers->list)
        libfabric.freeinfo(offers->list);
    free(offers->each);
    free(offers->external.each);
    free(offers->allowed.each);
}
#endif
