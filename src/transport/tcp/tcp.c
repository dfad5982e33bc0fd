/* The TCP transport's rounds: polling, sleeping, checking links, and closing. */
#include "transport/tcp/tcp.h"

#include "transport/tcp/channel.h"
#include "transport/tcp/lend.h"

/* With so few connections, trying each is quicker than asking epoll and then reading. Listeners
 * and timers are then looked at only now and then, and more rarely while data moves. */
enum { DIRECT_LIMIT = 2 };
#define SURVEY_WHEN_IDLE (50 * MICROSECOND)
#define SURVEY_WHEN_BUSY (500 * MICROSECOND)

/* No event tells when the last bytes have been acknowledged. */
#define DRAIN_PAUSE (200 * MICROSECOND)

static int epoll_set;
static int64_t surveyed_at, links_due;
static bool draining;

static void check_links(int64_t now)
{
    bool any_suspect = false;
    LIST_EACH_SAFE (link, &tcp.open) {
        struct tcp_channel *channel = CONTAINER_OF(link, struct tcp_channel, open_link);
        bool was_suspect = channel->suspect; /* an answer may be on its way just now */
        channel->suspect = socket_silent(&channel->socket);
        any_suspect |= channel->suspect;
        if (was_suspect && channel->suspect) {
            loss_note(channel->process, channel->leaving ? LOSS_NONE : LOSS_SILENCE,
                      "the link has been silent for %g s (WEIR_LINK_TIMEOUT)",
                      (double)settings.link_timeout / SECOND);
            channel_end(channel);
        }
    }
    links_due = now + (any_suspect ? 250 * MILLISECOND : SECOND);
}

static void survey(int64_t now, const struct intake *intake)
{
    surveyed_at = now;
    sockets_poll(intake);
    if (!list_empty(&tcp.dials))
        dials_advance(now);
    if (now >= links_due)
        check_links(now);
    if (now >= losses.due)
        tcp.moved |= losses_settle(now);
    channels_free_unused();
}

static bool tcp_poll(const struct intake *intake)
{
    tcp.moved = false;
    tcp.polling = true;
    output_flush_all();
    input_resume(intake);
    bool direct = tcp.open_count <= DIRECT_LIMIT && tcp.handshake_count == 0;
    if (direct)
        LIST_EACH_SAFE (link, &tcp.open)
            if (!intake_satisfied(intake))
                input_receive(CONTAINER_OF(link, struct tcp_channel, open_link), intake);
    /* A caller that has what it came for is in a hurry, so it reads the clock only at times. */
    if (!intake_satisfied(intake) || tcp.polls % 16 == 0) {
        int64_t now = clock_now();
        if ((!direct && !intake_satisfied(intake)) ||
            now - surveyed_at >= (tcp.moved ? SURVEY_WHEN_BUSY : SURVEY_WHEN_IDLE))
            survey(now, intake);
    }
    if (tcp.moved) /* what the handlers sent */
        output_flush_all();
    tcp.polling = false;
    tcp.polls++;
    return tcp.moved;
}

static bool tcp_before_sleep(int *descriptor, int64_t *timeout)
{
    if (!list_empty(&tcp.unparsed))
        return false;
    LIST_EACH (link, &tcp.unsent)
        if (!CONTAINER_OF(link, struct tcp_channel, unsent_link)->awaits_room)
            return false;
    int64_t now = clock_now(), due = dials_advance(now);
    due = MIN(due, MIN(links_due, losses.due));
    if (draining)
        due = MIN(due, now + DRAIN_PAUSE);
    surveyed_at = 0; /* whatever ends the sleep must be seen by the next poll */
    *descriptor = epoll_set;
    *timeout = MIN(*timeout, MAX(due - now, 0));
    return due > now;
}

/* A process that exits with unread input resets its connections, and the kernel then resends
 * nothing. So bytes have left only when the other host has acknowledged them. */
static bool has_left(const struct tcp_channel *channel)
{
    size_t farewell = channel->leave_taken ? FAREWELL_BYTES : 0; /* not worth a wait */
    return channel->broken ||
           (!channel->is_unsent && socket_unacknowledged(&channel->socket) <= farewell);
}

static bool tcp_drained(void)
{
    draining = dials_needed();
    LIST_EACH (link, &tcp.open)
        draining = draining || !has_left(CONTAINER_OF(link, struct tcp_channel, open_link));
    if (!draining && losses.closing)
        channels_take_leave();
    return !draining;
}

static void tcp_set_closing(bool closing)
{
    losses.closing = closing;
    draining = false;
    LIST_EACH (link, &tcp.open)
        socket_acknowledge_now(&CONTAINER_OF(link, struct tcp_channel, open_link)->socket);
}

static void tcp_close(struct endpoint *peer)
{
    loss_forget(peer->process);
    channel_leave(peer->channel, peer->state == ENDPOINT_CLOSED);
}

bool tcp_carries_frames(void)
{
    return tcp.endpoint_count > 0;
}

bool tcp_watch(int process, enum loss_kind if_refused)
{
    return dial_begin(channel_of(process), if_refused);
}

bool tcp_is_connected(int process)
{
    const struct tcp_channel *channel = channel_find(process);
    return channel && channel->state == CHANNEL_OPEN;
}

void tcp_unwatch(int process)
{
    struct tcp_channel *channel = channel_find(process);
    if (channel)
        channel_leave(channel, true);
}

const struct transport *tcp_start(void)
{
    static const struct transport transport = {
        .name = "tcp",
        .frame_limit = TCP_FRAME_LIMIT,
        .keeps_output = true,
        .open = channel_attach,
        .close = tcp_close,
        .reserve = output_reserve,
        .commit = output_commit,
        .send_raw = output_raw,
        .lend_raw = output_lend,
        .poll = tcp_poll,
        .before_sleep = tcp_before_sleep,
        .drained = tcp_drained,
        .set_closing = tcp_set_closing,
    };
    epoll_set = sockets_start(handshakes_evict_stranger);
    return &transport;
}
