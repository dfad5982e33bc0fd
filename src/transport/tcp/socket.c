#include "transport/tcp/socket.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "transport/network/loss.h"

#include <errno.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* since Linux 6.15; older kernels refuse it */
#endif

enum { EVENTS_AT_ONCE = 64, MOST_TRIES = 127, MOST_SECONDS = 32767 };

static struct {
    int epoll;
    bool (*spare)(void);
    struct epoll_event events[EVENTS_AT_ONCE]; /* being handled */
    int event_count;
} sockets;

/* The soft limit is kept low for programs that use select(), so it is raised only when it binds. */
static bool raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = MIN(2 * limit.rlim_cur + 1, limit.rlim_max);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* After a call that makes a descriptor has failed: whether to try it again. */
static bool made_room(void)
{
    int error = errno;
    if ((error == EMFILE || error == ENFILE) && sockets.spare())
        return true;
    if (error == EMFILE && raise_limit())
        return true;
    descriptors_check(error);
    return false;
}

int sockets_start(bool (*spare)(void))
{
    sockets.spare = spare;
    sockets.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (sockets.epoll < 0 && !made_room())
        fatal("cannot make an epoll set: %s", strerror(errno));
    return sockets.epoll;
}

void sockets_poll(const struct intake *intake)
{
    sockets.event_count = epoll_wait(sockets.epoll, sockets.events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < sockets.event_count; i++) {
        struct tcp_socket *socket = sockets.events[i].data.ptr;
        if (socket)
            socket->ready(socket, sockets.events[i].events, intake);
    }
    sockets.event_count = 0;
}

static void set_option(int descriptor, int option, int64_t wanted)
{
    int value = (int)MIN(wanted, INT_MAX);
    setsockopt(descriptor, IPPROTO_TCP, option, &value, sizeof value);
}

/* A share of the link timeout, in whole seconds. */
static int64_t timeout_share(int parts, int64_t most)
{
    return MIN(MAX(settings.link_timeout / parts / SECOND, 1), most);
}

/* Accepted sockets inherit all this from their listener. */
static void configure(int descriptor)
{
    set_option(descriptor, TCP_NODELAY, 1);
    setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    set_option(descriptor, TCP_KEEPIDLE, timeout_share(3, MOST_SECONDS));
    set_option(descriptor, TCP_KEEPINTVL, timeout_share(30, MOST_SECONDS));
    set_option(descriptor, TCP_KEEPCNT, MOST_TRIES);
    set_option(descriptor, TCP_SYNCNT, MOST_TRIES);
    set_option(descriptor, TCP_RTO_MAX_MS, 1000 * timeout_share(8, 120));
    set_option(descriptor, TCP_USER_TIMEOUT, settings.link_timeout / MILLISECOND);
}

int socket_make(int family)
{
    int descriptor;
    do
        descriptor = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    while (descriptor < 0 && made_room());
    if (descriptor >= 0)
        configure(descriptor);
    return descriptor;
}

int socket_accept(int listener)
{
    /* accept4() complains of a lack of descriptors even when nobody is calling. */
    while (poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0) > 0) {
        int descriptor = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor >= 0 || !made_room())
            return descriptor;
    }
    return -1;
}

static void control(int operation, struct tcp_socket *socket, uint32_t events)
{
    if (epoll_ctl(sockets.epoll, operation, socket->descriptor,
                  &(struct epoll_event){events, {.ptr = socket}}))
        fatal("cannot watch a socket: %s (see fs.epoll.max_user_watches)", strerror(errno));
}

void socket_watch(struct tcp_socket *socket, uint32_t events)
{
    control(EPOLL_CTL_ADD, socket, events);
}

void socket_rewatch(struct tcp_socket *socket, uint32_t events)
{
    control(EPOLL_CTL_MOD, socket, events);
}

static void forget(struct tcp_socket *socket)
{
    for (int i = 0; i < sockets.event_count; i++)
        if (sockets.events[i].data.ptr == socket)
            sockets.events[i].data.ptr = NULL;
    socket->descriptor = -1;
}

void socket_close(struct tcp_socket *socket)
{
    if (socket->descriptor < 0)
        return;
    /* Closing alone would leave it in the set if a forked child has a copy. */
    epoll_ctl(sockets.epoll, EPOLL_CTL_DEL, socket->descriptor, NULL);
    close(socket->descriptor);
    forget(socket);
}

void socket_settle(struct tcp_socket *from, struct tcp_socket *to)
{
    to->descriptor = from->descriptor;
    forget(from);
    socket_rewatch(to, EPOLLIN);
    /* This timeout also ends a connection whose peer answers but has stopped reading. */
    set_option(to->descriptor, TCP_USER_TIMEOUT, 0);
}

bool socket_silent(const struct tcp_socket *socket)
{
    struct tcp_info info;
    if (getsockopt(socket->descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}))
        return false;
    /* Probes of a closed window grow rare, so silence counts only when we have asked. */
    uint32_t quiet = MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
    bool asked =
        info.tcpi_probes >= 2 || (info.tcpi_retransmits > 0 && info.tcpi_last_data_sent < quiet);
    return asked && quiet * MILLISECOND >= settings.link_timeout;
}

void socket_acknowledge_now(const struct tcp_socket *socket)
{
    set_option(socket->descriptor, TCP_QUICKACK, 1);
}

size_t socket_unacknowledged(const struct tcp_socket *socket)
{
    int bytes;
    return ioctl(socket->descriptor, SIOCOUTQ, &bytes) ? 0 : (size_t)bytes;
}
