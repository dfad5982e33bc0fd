/* From frames and raw bytes to a socket, in as few system calls as latency allows. */
#include "transport/network/loss.h"
#include "transport/tcp/channel.h"

#include <errno.h>

/* With this much in hand, a system call costs little beside the copying. */
enum { FLUSH_BYTES = 16 * 1024 };

static void mark_unsent(struct channel *channel)
{
    if (!channel->is_unsent)
        list_append(&tcp.unsent, &channel->unsent_link);
    channel->is_unsent = true;
}

void output_discard(struct channel *channel)
{
    if (channel->is_unsent)
        list_remove(&tcp.unsent, &channel->unsent_link);
    channel->is_unsent = false;
    buffer_release(&channel->output);
}

void output_await_room(struct channel *channel, bool awaits)
{
    if (unlikely(channel->awaits_room != awaits))
        socket_rewatch(&channel->socket, awaits ? EPOLLIN | EPOLLOUT : EPOLLIN);
    channel->awaits_room = awaits;
}

/* Sends the buffer and then `raw` in one call, and returns how much of `raw` was taken. */
static size_t transmit(struct channel *channel, const void *raw, size_t raw_bytes)
{
    struct buffer *output = &channel->output;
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
        if (errno != EPIPE && errno != ECONNRESET)
            loss_note(channel->rank, LOSS_SILENCE, "sending to it failed: %s", strerror(errno));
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
    return sent - held;
}

void output_flush(struct channel *channel)
{
    if (channel->state == CHANNEL_OPEN && channel->output.end)
        transmit(channel, NULL, 0);
}

void output_flush_all(void)
{
    LIST_EACH_SAFE (link, &tcp.unsent)
        output_flush(CONTAINER_OF(link, struct channel, unsent_link));
}

static OUT_OF_LINE bool make_room(struct channel *channel, size_t size)
{
    struct buffer *output = &channel->output;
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
    struct channel *channel = peer->channel;
    struct buffer *output = &channel->output;
    size_t size = record_size(bytes);
    if (unlikely(output->end + size > BUFFER_BYTES) && !make_room(channel, size))
        return NULL;
    buffer_acquire(output);
    return record_begin(output->bytes + output->end, bytes);
}

static COLD void commit_unconnected(struct channel *channel)
{
    if (channel->state == CHANNEL_GONE)
        output_discard(channel);
    else
        dial_begin(channel);
}

void output_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    struct channel *channel = peer->channel;
    struct buffer *output = &channel->output;
    output->end += record_size(bytes);
    if (unlikely(channel->state != CHANNEL_OPEN)) {
        commit_unconnected(channel);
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
    struct channel *channel = peer->channel;
    if (unlikely(channel->state != CHANNEL_OPEN))
        return channel->broken ? bytes : 0;
    return transmit(channel, from, bytes);
}
