/* How a process is reached: where it listens for TCP, and its address on a fabric if it has one.
 * It publishes both as one value, so that a peer costs one request to the launcher. */
#pragma once

#include "transport/network/interface.h"
#include "transport/ofi/ofi.h"

enum { LISTENERS_LIMIT = 16 };

struct listener_address {
    struct in6_addr address;
    in_port_t port;
    uint8_t prefix_bits;
    uint8_t distance; /* like `megabits`, that of its adapter */
    uint32_t megabits;
};

struct listeners {
    int count;
    struct listener_address each[LISTENERS_LIMIT];
};

struct network_address {
    struct listeners listeners;
    struct fabric_address fabric;
};

enum { NETWORK_ADDRESS_LIMIT = sizeof(struct network_address) };

extern struct listeners own_listeners;

/* Returns how many bytes it wrote. */
size_t network_address_pack(const struct listeners *listeners, const struct fabric_address *fabric,
                            char packed[NETWORK_ADDRESS_LIMIT]);

/* Empty if the process has published none. It lasts until the next call. */
const struct network_address *network_address_of(int process);
