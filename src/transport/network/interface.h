/* IP addresses, and which of this host's WEIR_INTERFACE allows. */
#pragma once

#include "transport/network/adapter.h"

#include <arpa/inet.h>
#include <net/if.h>

/* An IPv4 address is held in its IPv6 form, ::ffff:a.b.c.d, so prefixes count 128 bits. */
struct interface {
    char name[IF_NAMESIZE];
    struct in6_addr address;
    int prefix_bits;
    bool loopback;
    struct adapter adapter;
};

struct interfaces {
    int count;
    struct interface *each; /* the caller's to free */
};

/* The addresses to offer to peers. Each interface's
 * first address of a family comes before any further ones, and then faster comes before slower. */
struct interfaces interfaces_find(bool spans_hosts);

/* The same, but the job ends with a message if there is none. */
struct interfaces interfaces_choose(bool spans_hosts);

/* The name that this host gives itself, for messages. */
const char *own_host_name(void);

/* Reads "10.1.0.0/16", "fd00::/8" or one address. */
bool subnet_parse(const char *text, struct in6_addr *address, int *prefix_bits);

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* False unless `from` is an IPv4 or IPv6 address. */
bool address_from_socket(const struct sockaddr *from, struct in6_addr *address);
socklen_t address_to_socket(const struct in6_addr *address, in_port_t port,
                            union socket_address *to);

/* How many leading bits two addresses have in common. */
int address_shared_bits(const struct in6_addr *a, const struct in6_addr *b);
const char *address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

/* A listening socket that does not block, or -1 with errno set. The kernel chooses the name or the
 * number, which is left in `address`. */
int socket_listen(struct sockaddr *address, socklen_t bytes, socklen_t room);

/* Has a TCP socket fail once its peer has been silent for WEIR_LINK_TIMEOUT, and send at once. */
void socket_prepare(int socket);
