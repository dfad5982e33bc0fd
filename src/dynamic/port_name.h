/* A port's name holds all that it takes to connect: where the port listens, and its secret. It has
 * no space and nothing that a shell would act on, and fits the shortest MPI_MAX_PORT_NAME. */
#pragma once

#include "transport/network/interface.h"
#include "transport/network/proof.h"

enum { PORT_NAME_BYTES = 256, PORT_ADDRESSES_LIMIT = 8, PORT_SOCKET_LETTERS = 5 };

struct port_name {
    uint8_t secret[SIPHASH_KEY_BYTES];
    uint64_t host;                        /* on which `socket` can be reached */
    char socket[PORT_SOCKET_LETTERS + 1]; /* an abstract Unix socket, as the kernel named it */
    int address_count;
    struct port_address {
        struct in6_addr address;
        uint16_t number;
    } addresses[PORT_ADDRESSES_LIMIT];
};

/* False if it does not fit. */
bool port_name_format(const struct port_name *name, char text[PORT_NAME_BYTES]);

/* White space at either end is passed over. Fails with MPI_ERR_PORT. */
int port_name_parse(const char *text, struct port_name *name);
