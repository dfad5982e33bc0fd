/* The libfabric transport's rounds: polling, sleeping and closing.
 *
 * libfabric cannot tell a cut link from a stopped rank, and a kernel can. So each rank also keeps
 * one idle TCP connection, a lifeline, to every other host that it talks to. */
#include "base/error.h"
#include "transport/network/start.h"

#ifndef HAVE_LIBFABRIC

const struct transport *ofi_start(void)
{
    fatal("WEIR_TRANSPORT is ofi, but this Weir was built without libfabric's headers "
          "(libfabric-dev on Debian)");
}

#else
#include "boot/boot.h"
#include "transport/network/loss.h"
#include "transport/ofi/packet.h"
#include "transport/ofi/remote.h"
#include "transport/tcp/tcp.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCHES_A_POLL = 8 };
#define LIFELINE_PERIOD MILLISECOND

/* Where nothing would wake a sleeper, naps grow with the time for which nothing has moved. */
#define SHORTEST_NAP (50 * MICROSECOND)
#define LONGEST_NAP (2 * MILLISECOND)

static struct {
    int epoll;
    pid_t owner;
    int64_t moved_at;
    bool moved; /* since moved_at was set */
    bool draining;
    const struct transport *lifelines; /* NULL in a job of one host */
    bool *has_lifeline;                /* by host */
    bool lifelines_watched;
    int64_t lifelines_due;
} ofi;

static void ofi_open(struct endpoint *peer)
{
    struct ofi_channel *channel = memory_allocate(sizeof *channel);
    *channel = (struct ofi_channel){.peer = peer, .address = fabric_address_of(peer->process)};
    peer->channel = channel;
    int host = boot_host_of(peer->process);
    if (host != boot_host_of(job.rank) && !ofi.has_lifeline[host]) {
        ofi.has_lifeline[host] = true;
        tcp_watch(peer->process);
    }
}

static bool ofi_poll(const struct intake *intake)
{
    packets.polling = true;
    bool moved = packets_flush();
    for (int batch = 0; batch < BATCHES_A_POLL && !intake_satisfied(intake) && fabric_poll();
         batch++) {
        packets_flush();
        moved = true;
    }
    remote_retry();
    packets.polling = false;
    packets.polls++;
    ofi.moved |= moved;

    int64_t now = clock_now();
    if (ofi.lifelines && now >= ofi.lifelines_due) {
        ofi.lifelines_due = now + LIFELINE_PERIOD;
        ofi.lifelines->poll(INTAKE_ALL);
    }
    if (now >= losses.due)
        loss_announce();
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

static bool lifelines_before_sleep(int64_t *timeout)
{
    int descriptor;
    ofi.lifelines_due = 0;
    if (!ofi.lifelines->before_sleep(&descriptor, timeout))
        return false;
    if (!ofi.lifelines_watched)
        watch(descriptor);
    ofi.lifelines_watched = true;
    return true;
}

static bool ofi_before_sleep(int *descriptor, int64_t *timeout)
{
    if (packets_flush() || (ofi.lifelines && !lifelines_before_sleep(timeout)))
        return false;
    bool must_retry = remote_retry() || packets.refused;
    if (fabric.descriptor >= 0 && !fabric_may_sleep())
        return false;
    int64_t now = clock_now(), idle = idle_time(now);
    if (fabric.descriptor < 0 || must_retry || ofi.draining)
        *timeout = MIN(*timeout, MIN(MAX(idle / 16, SHORTEST_NAP), LONGEST_NAP));
    *timeout = MIN(*timeout, MAX(losses.due - now, 0));
    *descriptor = ofi.epoll;
    return true;
}

/* A provider may go on trying for ever to reach a peer that has finished and left. */
static bool ofi_drained(void)
{
    ofi.moved |= !ofi.draining;
    ofi.draining = (packets.in_flight > 0 || !list_empty(&packets.unsent)) &&
                   idle_time(clock_now()) < settings.link_timeout;
    if (!ofi.draining && losses.closing)
        tcp_take_leave();
    return !ofi.draining;
}

static void ofi_set_closing(bool closing)
{
    losses.closing = closing;
}

/* The endpoint outlives MPI_Finalize, since a session may follow; some leave files if not closed.
 */
__attribute__((destructor)) static void close_at_exit(void)
{
    if (ofi.owner == getpid() && losses.closing)
        fabric_close();
}

const struct transport *ofi_start(void)
{
    static const struct transport transport = {
        .name = "ofi",
        .frame_limit = OFI_FRAME_LIMIT,
        .keeps_output = true,
        .expose_least = 256 * KIB,
        .open = ofi_open,
        .reserve = packet_reserve,
        .commit = packet_commit,
        .expose = remote_expose,
        .withdraw = remote_withdraw,
        .read = remote_read,
        .poll = ofi_poll,
        .before_sleep = ofi_before_sleep,
        .drained = ofi_drained,
        .set_closing = ofi_set_closing,
    };
    fabric_open();
    packets_start();
    ofi.owner = getpid();
    ofi.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (fabric.descriptor >= 0)
        watch(fabric.descriptor);
    if (job.host_count > 1) {
        ofi.lifelines = tcp_start();
        ofi.has_lifeline = memory_zeroed((size_t)job.host_count, sizeof(bool));
    }
    return &transport;
}
#endif
