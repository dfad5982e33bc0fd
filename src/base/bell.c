#include "base/bell.h"

#include "base/error.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The kernel names an unbound socket with a null byte and five hexadecimal digits; see unix(7). */
enum { NAME_BYTES = 6, NAMED = 1 << 20 };

static _Atomic int ringing_socket = -1;

static int socket_open(void)
{
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        fatal("cannot open a socket to wake ranks through: %s (see ulimit -n)", strerror(errno));
    return descriptor;
}

void bell_use_socket(struct bell *bell)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length = sizeof name;
    int descriptor = socket_open();
    if (bind(descriptor, (struct sockaddr *)&name, sizeof(sa_family_t)) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&name, &length) != 0)
        fatal("cannot name a socket to be woken through: %s", strerror(errno));
    atomic_compare_exchange_strong(&ringing_socket, &(int){-1}, descriptor);
    /* Sequentially consistent: whoever sees the address in bell_wait() also sees the socket. */
    bell->socket = descriptor;
    bell->address = NAMED | (uint32_t)strtoul(name.sun_path + 1, NULL, 16);
    /* A thread that is already on the futex would hear no later ring. */
    bell->armed = 0;
    futex_wake(&bell->armed);
}

void bell_wait(struct bell *bell, int descriptor, int64_t timeout)
{
    if (!bell->address) {
        futex_wait(&bell->armed, 1, timeout);
        return;
    }
    struct pollfd watched[] = {{bell->socket, POLLIN, 0}, {descriptor, POLLIN, 0}};
    struct timespec span = clock_span(timeout);
    if (bell_armed(bell) && ppoll(watched, 2, timeout == FOREVER ? NULL : &span, NULL) > 0 &&
        watched[0].revents)
        for (char byte; recv(watched[0].fd, &byte, 1, 0) >= 0;)
            continue;
}

void bell_ring(struct bell *bell)
{
    /* Pairs with bell_arm(): whoever disarms the bell owes the wake-up. */
    if (!atomic_exchange(&bell->armed, 0))
        return;
    uint32_t address = bell->address;
    if (!address) {
        futex_wake(&bell->armed);
        return;
    }
    if (ringing_socket < 0) {
        int opened = socket_open();
        if (!atomic_compare_exchange_strong(&ringing_socket, &(int){-1}, opened))
            close(opened);
    }
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, NAME_BYTES, "%05x", address % NAMED);
    sendto(ringing_socket, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&name,
           sizeof(sa_family_t) + NAME_BYTES);
}
