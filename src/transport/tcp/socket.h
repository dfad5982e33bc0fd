/* The TCP transport's sockets: making them, waiting on them, and telling whether the host at the
 * other end still answers. All are non-blocking and belong to one epoll set. */
#pragma once

#include "endpoint/transport.h"

#include <sys/epoll.h>

struct tcp_socket {
    int descriptor;
    /* May be called when there is nothing to do, and may close any socket. */
    void (*ready)(struct tcp_socket *socket, uint32_t events, const struct intake *intake);
};

/* Returns the epoll set. `spare` closes a socket that can be done without, if there is one. */
int sockets_start(bool (*spare)(void));

/* Calls ready() of the sockets that are. */
void sockets_poll(const struct intake *intake);

/* Both return -1 on failure, but end the job if descriptors have run out. A new socket gives
 * up by itself on a silent host until socket_settle(). */
int socket_make(int family);
int socket_accept(int listener);

void socket_watch(struct tcp_socket *socket, uint32_t events);
void socket_rewatch(struct tcp_socket *socket, uint32_t events);
void socket_close(struct tcp_socket *socket);

/* Gives the descriptor to a new owner, who from now on must ask socket_silent(). */
void socket_settle(struct tcp_socket *from, struct tcp_socket *to);

/* Whether the peer's kernel has left us without an answer for the link timeout. It answers for a
 * process that is slow or stopped, even when that has no room for more. */
bool socket_silent(const struct tcp_socket *socket);

void socket_acknowledge_now(const struct tcp_socket *socket);
size_t socket_unacknowledged(const struct tcp_socket *socket);
