/* From a socket to frames, and to the raw bytes that some frames announce. */
#include "transport/tcp/channel.h"

#include <errno.h>

enum {
    /* Payload that comes with its header is copied again; up to here that beats a second call. */
    READ_BYTES = 20 * 1024,
    /* After a long frame or raw bytes, little more than the next headers. */
    PEEK_BYTES = 256,
    POLL_BYTES = 1024 * 1024 /* from one channel, before others and the lock get a turn */
};
_Static_assert(TCP_FRAME_LIMIT + sizeof(struct wire_record) + READ_BYTES <= BUFFER_BYTES,
               "reads fit");

static void move_to_front(struct tcp_buffer *input)
{
    memmove(input->bytes, input->bytes + input->start, input->end - input->start);
    input->end -= input->start;
    input->start = 0;
}

static void copy_raw(struct raw_sink *sink, struct tcp_buffer *input)
{
    size_t room;
    void *space = sink->space(sink, &room);
    size_t bytes = MIN(room, input->end - input->start);
    memcpy(space, input->bytes + input->start, bytes);
    input->start += bytes;
    sink->filled(sink, bytes);
}

/* NULL if word of the sender's death has overtaken its first frame. */
static COLD struct endpoint *first_frame_arrives(struct tcp_channel *channel)
{
    struct endpoint *peer = endpoint_of(channel->process);
    if (peer->state == ENDPOINT_FAILED)
        return NULL;
    if (peer != channel->peer)
        frame_refuse(peer, "a frame over TCP, which is not the transport to it");
    return peer;
}

/* Leaves the input empty, or with part of one record, or listed as unparsed. */
static void parse(struct tcp_channel *channel, const struct intake *intake)
{
    struct tcp_buffer *input = &channel->input;
    struct endpoint *peer = channel->peer;
    while (input->start < input->end) {
        if (peer && peer->raw) {
            copy_raw(peer->raw, input);
            continue;
        }
        if (unlikely(input->start % 8)) /* raw bytes are not padded */
            move_to_front(input);
        size_t held = input->end - input->start;
        const struct wire_record *record =
            (const struct wire_record *)(input->bytes + input->start);
        if (held < sizeof *record)
            return;
        if (unlikely(memcmp(record, FAREWELL, sizeof *record) == 0)) {
            channel->peer_took_leave = true;
            input->start += sizeof *record;
            continue;
        }
        if (unlikely(!peer) && !(peer = first_frame_arrives(channel)))
            break;
        size_t size = record_checked_size(peer, record, TCP_FRAME_LIMIT);
        if (held < size)
            return;
        if (intake_satisfied(intake)) {
            channel->is_unparsed = true;
            list_append(&tcp.unparsed, &channel->unparsed_link);
            return;
        }
        input->start += size;
        channel->last_record = size;
        channel->peer_took_leave = false;
        frame_deliver(peer, record->frame, record->bytes);
    }
    buffer_release(input);
}

static COLD void on_hang_up(struct tcp_channel *channel, int error)
{
    bool silent = error != 0 && error != ECONNRESET && error != EPIPE;
    if (silent && !channel->leaving)
        loss_note(channel->process, LOSS_SILENCE, "its connection failed: %s", strerror(error));
    else if (!channel->leaving)
        loss_note(channel->process, channel->peer_took_leave ? LOSS_FAREWELL : LOSS_DEPARTURE,
                  "its connection closed before it had finalized MPI, so it has probably died");
    channel_end(channel);
}

/* Takes what recv() or recvmsg() returned, and gives the number of bytes. */
static size_t received(struct tcp_channel *channel, ssize_t got)
{
    if (got > 0) {
        tcp.moved = true;
        if (unlikely(losses.closing)) /* the sender waits for that before it leaves */
            socket_acknowledge_now(&channel->socket);
        return (size_t)got;
    }
    if (unlikely(got == 0 || (errno != EAGAIN && errno != EINTR)))
        on_hang_up(channel, got == 0 ? 0 : errno);
    return 0;
}

/* The same call brings the headers that follow, so that the next payload too goes straight to its
 * place. */
static size_t read_raw(struct tcp_channel *channel, size_t *wanted)
{
    struct raw_sink *sink = channel->peer->raw;
    size_t room, got;
    void *space = sink->space(sink, &room);
    buffer_acquire(&channel->input);
    struct iovec pieces[] = {{space, room}, {channel->input.bytes, PEEK_BYTES}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)};
    *wanted = room + PEEK_BYTES;
    WORK(WORK_COPYING, channel->process, room,
         got = received(channel, recvmsg(channel->socket.descriptor, &message, MSG_DONTWAIT)));
    channel->input.end = got - MIN(got, room);
    channel->last_record = 0;
    if (got)
        sink->filled(sink, MIN(got, room));
    return got;
}

static size_t read_records(struct tcp_channel *channel, size_t *wanted)
{
    struct tcp_buffer *input = &channel->input;
    buffer_acquire(input);
    if (input->start)
        move_to_front(input);
    size_t size = input->end >= sizeof(struct wire_record) /* parse() has checked this prefix */
                      ? record_size(((const struct wire_record *)input->bytes)->bytes)
                      : channel->last_record;
    *wanted = size > READ_BYTES ? size - input->end + PEEK_BYTES : READ_BYTES;
    size_t got = received(channel, recv(channel->socket.descriptor, input->bytes + input->end,
                                        *wanted, MSG_DONTWAIT));
    input->end += got;
    return got;
}

void input_receive(struct tcp_channel *channel, const struct intake *intake)
{
    for (size_t total = 0; !channel->is_unparsed && total < POLL_BYTES;) {
        size_t wanted;
        size_t got = channel->peer && channel->peer->raw ? read_raw(channel, &wanted)
                                                         : read_records(channel, &wanted);
        if (unlikely(channel->leaving))
            input_discard(channel);
        parse(channel, intake);
        if (got < wanted || intake_satisfied(intake))
            break;
        total += got;
        if (channel->is_unsent && !channel->awaits_room) /* answers must not wait for a stream */
            output_flush(channel);
    }
}

void input_resume(const struct intake *intake)
{
    while (!list_empty(&tcp.unparsed) && !intake_satisfied(intake)) {
        struct tcp_channel *channel =
            CONTAINER_OF(list_pop(&tcp.unparsed), struct tcp_channel, unparsed_link);
        channel->is_unparsed = false;
        tcp.moved = true;
        parse(channel, intake);
    }
}

void input_discard(struct tcp_channel *channel)
{
    if (channel->is_unparsed)
        list_remove(&tcp.unparsed, &channel->unparsed_link);
    channel->is_unparsed = false;
    buffer_release(&channel->input);
}
