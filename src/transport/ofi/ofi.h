/* The libfabric transport, as the rest of the network sees it. This needs none of its headers. */
#pragma once

#include "endpoint/transport.h"
#include "transport/network/adapter.h"

struct fabric_wish {
    bool spans_hosts;
    bool hardware_only;
    int turn; /* spreads a host's ranks over adapters that are equally good */
};

/* Two processes can use the fabric between them if they have the same provider. */
struct fabric_address {
    char provider[32]; /* empty if the process has none */
    size_t bytes;
    char name[256];
};

extern struct fabric_choice {
    struct fabric_address address;
    struct adapter adapter;
    bool is_hardware;
    int alternatives;  /* other adapters on the same network, none of them nearer */
    char *passed_over; /* why the first offer failed, or NULL if it did not */
} fabric_choice;

/* Opens an endpoint on the best offer that works, and fills in `fabric_choice`. Returns NULL, or
 * else why none does, which the caller frees. */
char *fabric_open(struct fabric_wish wish);
void fabric_close(void);

/* After fabric_open(). It polls the TCP transport too, which it needs for its lifelines. */
const struct transport *ofi_start(const struct transport *tcp_transport);
