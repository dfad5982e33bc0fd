/* From frames and raw bytes to a socket, in as few system calls as latency allows. */
#include "transport/tcp/channel.h"

#include <errno.h>

/* With this much in hand, a system call costs little beside the copying. */
enum { FLUSH_BYTES = 16 * 1024 };

static void mark_unsent(struct tcp_channel *channel)
{
    if (!channel->is_unsent)
        list_append(&tcp.unsent, &channel->unsent_link);
    channel->is_unsent = true;
}

void output_discard(struct tcp_channel *channel)
{
    if (channel->is_unsent)
        list_remove(&tcp.unsent, &channel->unsent_link);
    channel->is_unsent = false;
    buffer_release(&channel->output);
}

void output_await_room(struct tcp_channel *channel, bool awaits)
{
    if (unlikely(channel->awaits_room != awaits))
        socket_rewatch(&channel->socket, awaits ? EPOLLIN | EPOLLOUT : EPOLLIN);
    channel->awaits_room = awaits;
}

/* Sends the buffer and then `raw` in one call, and returns how much of `raw` was taken. */
static size_t transmit(struct tcp_channel *channel, const void *raw, size_t raw_bytes)
{
    struct tcp_buffer *output = &channel->output;
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL, descriptor = channel->socket.descriptor;
    size_t held = output->end - output->start, all = held + raw_bytes;
    ssize_t result;
    if (held && raw_bytes) {
        struct iovec pieces[] = {{output->bytes + output->start, held}, {(void *)raw, raw_bytes}};
        result = sendmsg(descriptor, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, flags);
    } else {
        result = send(descriptor, held ? output->bytes + output->start : raw, all, flags);
    }
    size_t sent = result > 0 ? (size_t)result : 0;
    if (unlikely(result < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS)) {
        /* What the peer sent before it left is still to be read; reading then meets the end. */
        if (errno != EPIPE && errno != ECONNRESET && !channel->leaving)
            loss_note(channel->process, LOSS_SILENCE, "sending to it failed: %s", strerror(errno));
        channel->broken = true;
        sent = all;
    }
    tcp.moved |= sent > 0;
    output_await_room(channel, sent < all);
    if (sent < held) {
        output->start += sent;
        mark_unsent(channel);
        return 0;
    }
    output_discard(channel);
    if (unlikely(channel->leaving))
        shutdown(descriptor, SHUT_WR);
    return sent - held;
}

void output_flush(struct tcp_channel *channel)
{
    if (channel->state == CHANNEL_OPEN && channel->output.end)
        transmit(channel, NULL, 0);
}

void output_farewell(struct tcp_channel *channel)
{
    struct tcp_buffer *output = &channel->output;
    if (output->end <= BUFFER_BYTES) { /* else one is waiting at its end already */
        buffer_acquire(output);
        memcpy(output->bytes + output->end, FAREWELL, FAREWELL_BYTES);
        output->end += FAREWELL_BYTES;
    }
    channel->leave_taken = true;
    output_flush(channel);
}

void output_flush_all(void)
{
    LIST_EACH_SAFE (link, &tcp.unsent)
        output_flush(CONTAINER_OF(link, struct tcp_channel, unsent_link));
}

static OUT_OF_LINE bool make_room(struct tcp_channel *channel, size_t size)
{
    struct tcp_buffer *output = &channel->output;
    output_flush(channel);
    size_t shift = output->start / 8 * 8; /* new records stay aligned */
    if (output->end - shift + size > BUFFER_BYTES)
        return false;
    if (shift)
        memmove(output->bytes, output->bytes + shift, output->end - shift);
    output->start -= shift;
    output->end -= shift;
    return true;
}

void *output_reserve(struct endpoint *peer, size_t bytes)
{
    struct tcp_channel *channel = peer->channel;
    struct tcp_buffer *output = &channel->output;
    size_t size = record_size(bytes);
    if (unlikely(output->end + size > BUFFER_BYTES) && !make_room(channel, size))
        return NULL;
    buffer_acquire(output);
    return record_begin(output->bytes + output->end, bytes);
}

/* Diagnosis asks after ranks that may well have finished and exited. */
static COLD void commit_unconnected(struct tcp_channel *channel, const void *record)
{
    if (channel->state == CHANNEL_GONE) {
        output_discard(channel);
        return;
    }
    channel->peer->state = ENDPOINT_CONNECTING;
    dial_begin(channel, record_is_diagnosis(record) ? LOSS_FAREWELL : LOSS_DEPARTURE);
}

void output_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    struct tcp_channel *channel = peer->channel;
    struct tcp_buffer *output = &channel->output;
    const char *record = output->bytes + output->end;
    output->end += record_size(bytes);
    channel->leave_taken = false;
    if (unlikely(channel->state != CHANNEL_OPEN)) {
        commit_unconnected(channel, record);
    } else if (more_follows || channel->awaits_room ||
               (output->end - output->start < FLUSH_BYTES &&
                (tcp.polling || burst_continues(&channel->burst, tcp.polls, channel->is_unsent)))) {
        mark_unsent(channel);
    } else {
        transmit(channel, NULL, 0);
        burst_note_send(&channel->burst, tcp.polls);
    }
}

size_t output_raw(struct endpoint *peer, const void *from, size_t bytes)
{
    struct tcp_channel *channel = peer->channel;
    if (unlikely(channel->state != CHANNEL_OPEN))
        return channel->broken ? bytes : 0;
    return transmit(channel, from, bytes);
}
