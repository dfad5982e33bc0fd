/* A packed address is a byte that counts the listeners, the listeners, the provider's name with its
 * NUL, and the fabric's name for the endpoint. */
#include "transport/network/address.h"

#include "base/error.h"
#include "process/process.h"

#include <string.h>

struct listeners own_listeners;

size_t network_address_pack(const struct listeners *listeners, const struct fabric_address *fabric,
                            char packed[NETWORK_ADDRESS_LIMIT])
{
    packed[0] = (char)listeners->count;
    char *at =
        mempcpy(packed + 1, listeners->each, (size_t)listeners->count * sizeof *listeners->each);
    at = stpcpy(at, fabric->provider) + 1;
    return (size_t)((char *)mempcpy(at, fabric->name, *fabric->provider ? fabric->bytes : 0) -
                    packed);
}

static bool unpack(const char *packed, size_t bytes, struct network_address *address)
{
    struct fabric_address *fabric = &address->fabric;
    address->listeners.count = (uint8_t)packed[0];
    size_t at = 1 + (size_t)address->listeners.count * sizeof(struct listener_address);
    if (address->listeners.count > LISTENERS_LIMIT || at >= bytes)
        return false;
    memcpy(address->listeners.each, packed + 1, at - 1);
    size_t provider_bytes = strnlen(packed + at, bytes - at) + 1;
    if (provider_bytes > MIN(bytes - at, sizeof fabric->provider))
        return false;
    memcpy(fabric->provider, packed + at, provider_bytes);
    fabric->bytes = bytes - at - provider_bytes;
    if (fabric->bytes > sizeof fabric->name)
        return false;
    memcpy(fabric->name, packed + at + provider_bytes, fabric->bytes);
    return true;
}

const struct network_address *network_address_of(int process)
{
    /* Choosing a transport, opening it and calling all ask for the same process in a row. */
    static struct network_address latest;
    static struct process_id latest_id = {.rank = -1};
    struct process_id id = process_id_of(process);
    if (id.job == latest_id.job && id.rank == latest_id.rank)
        return &latest;
    char packed[NETWORK_ADDRESS_LIMIT];
    size_t bytes = process_address(process, packed, sizeof packed);
    latest = (struct network_address){0};
    latest_id = (struct process_id){id.job, bytes ? id.rank : -1};
    if (bytes && !unpack(packed, bytes, &latest))
        fatal("the network address of %s is damaged; do all ranks run the same version of Weir?",
              process_name(process));
    return &latest;
}
