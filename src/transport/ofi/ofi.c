/* The libfabric transport's rounds: polling, sleeping and closing. */
#include "transport/ofi/ofi.h"

#ifndef HAVE_LIBFABRIC

const struct transport *ofi_start(const struct transport *tcp_transport)
{
    return tcp_transport; /* never reached, since fabric_open() fails */
}

#else
#include "base/error.h"
#include "transport/network/loss.h"
#include "transport/ofi/channel.h"
#include "transport/ofi/packet.h"
#include "transport/ofi/registration.h"
#include "transport/ofi/remote.h"
#include "transport/tcp/tcp.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCHES_A_POLL = 8 };
#define LIFELINE_PERIOD MILLISECOND
#define CHECK_PERIOD (500 * MILLISECOND)

/* Where nothing would wake a sleeper, naps grow with the time for which nothing has moved. */
#define SHORTEST_NAP (50 * MICROSECOND)
#define LONGEST_NAP (4 * MILLISECOND)

/* A peer may have exited first, and then a farewell never arrives. */
#define FAREWELL_TIME (20 * MILLISECOND)

static struct {
    int epoll;
    pid_t owner;
    int64_t moved_at;
    bool moved; /* since moved_at was set */
    bool draining;
    int64_t farewells_until; /* 0 before they are sent */
    const struct transport *tcp;
    bool tcp_watched;
    int64_t tcp_due, check_due;
} ofi;

static bool ofi_poll(const struct intake *intake)
{
    packets.polling = true;
    bool moved = packets_flush(), arrived = true;
    for (int batch = 0; batch < BATCHES_A_POLL && !intake_satisfied(intake); batch++) {
        arrived = operations_poll();
        if (!arrived)
            break;
        packets_flush();
        moved = true;
    }
    moved |= remote_advance();
    packets.polling = false;
    packets.polls++;
    ofi.moved |= moved;

    int64_t now = clock_now();
    if (now >= ofi.check_due) {
        ofi.check_due = now + CHECK_PERIOD;
        ofi_channels_check(now);
    }
    if (tcp_carries_frames() || now >= ofi.tcp_due) {
        ofi.tcp_due = now + LIFELINE_PERIOD;
        losses.fabric_busy = arrived;
        moved |= ofi.tcp->poll(intake);
    }
    return moved;
}

static int64_t idle_time(int64_t now)
{
    if (ofi.moved)
        ofi.moved_at = now;
    ofi.moved = false;
    return now - ofi.moved_at;
}

static void watch(int descriptor)
{
    if (ofi.epoll < 0 ||
        epoll_ctl(ofi.epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN}))
        fatal("cannot watch libfabric's descriptors: %s", strerror(errno));
}

static bool tcp_may_sleep(int64_t *timeout)
{
    int descriptor;
    ofi.tcp_due = 0;
    if (!ofi.tcp->before_sleep(&descriptor, timeout))
        return false;
    if (!ofi.tcp_watched)
        watch(descriptor);
    ofi.tcp_watched = true;
    return true;
}

static bool ofi_before_sleep(int *descriptor, int64_t *timeout)
{
    if (packets_flush() || remote_must_advance() || !tcp_may_sleep(timeout) ||
        (fabric.descriptor >= 0 && !operations_may_sleep()))
        return false;
    int64_t idle = idle_time(clock_now());
    if (fabric.descriptor < 0 || packets.refused || ofi.draining)
        *timeout = MIN(*timeout, MIN(MAX(idle / 16, SHORTEST_NAP), LONGEST_NAP));
    if (packets.in_flight || !list_empty(&packets.unsent))
        *timeout = MIN(*timeout, CHECK_PERIOD);
    *descriptor = ofi.epoll;
    return true;
}

/* A provider may go on trying for ever to reach a peer that has finished and left. */
static bool ofi_drained(void)
{
    int64_t now = clock_now();
    ofi.moved |= !ofi.draining;
    if (!ofi.farewells_until) {
        ofi.draining = ofi_channels_busy() && idle_time(now) < settings.link_timeout;
        if (!ofi.draining && losses.closing) {
            ofi_channels_take_leave();
            ofi.farewells_until = now + FAREWELL_TIME;
        }
    }
    if (ofi.farewells_until)
        ofi.draining = now < ofi.farewells_until && ofi_channels_busy();
    return !ofi.draining && ofi.tcp->drained();
}

static void ofi_set_closing(bool closing)
{
    ofi.farewells_until = 0;
    ofi.tcp->set_closing(closing);
}

/* The endpoint outlives MPI_Finalize, since a session may follow. */
__attribute__((destructor)) static void close_at_exit(void)
{
    if (ofi.owner == getpid() && losses.closing)
        fabric_close();
}

const struct transport *ofi_start(const struct transport *tcp_transport)
{
    static const struct transport transport = {
        .name = "ofi",
        .frame_limit = OFI_FRAME_LIMIT,
        .keeps_output = true,
        .expose_least = 256 * KIB,
        .open = ofi_channel_open,
        .close = ofi_channel_close,
        .reserve = packet_reserve,
        .commit = packet_commit,
        .expose = registration_expose,
        .expose_window = registration_expose_window,
        .withdraw = registration_release,
        .read = remote_read,
        .write = remote_write,
        .poll = ofi_poll,
        .before_sleep = ofi_before_sleep,
        .drained = ofi_drained,
        .set_closing = ofi_set_closing,
    };
    ofi.tcp = tcp_transport;
    packets_start();
    ofi.owner = getpid();
    ofi.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (fabric.descriptor >= 0)
        watch(fabric.descriptor);
    return &transport;
}
#endif
