/* From a socket to frames, and to the raw bytes that some frames announce. */
#include "transport/network/loss.h"
#include "transport/tcp/channel.h"

#include <errno.h>

enum {
    /* Payload that comes with its header is copied again; up to here that beats a second call. */
    READ_BYTES = 20 * 1024,
    /* After a long frame, little more than the next prefix, which then has to be moved. */
    PEEK_BYTES = 128,
    POLL_BYTES = 1024 * 1024 /* from one channel, before others and the lock get a turn */
};
_Static_assert(TCP_FRAME_LIMIT + sizeof(struct record) + READ_BYTES <= BUFFER_BYTES, "reads fit");

static void move_to_front(struct buffer *input)
{
    memmove(input->bytes, input->bytes + input->start, input->end - input->start);
    input->end -= input->start;
    input->start = 0;
}

static void copy_raw(struct raw_sink *sink, struct buffer *input)
{
    size_t room;
    void *space = sink->space(sink, &room);
    size_t bytes = MIN(room, input->end - input->start);
    memcpy(space, input->bytes + input->start, bytes);
    input->start += bytes;
    sink->filled(sink, bytes);
}

/* Leaves the input empty, or with part of one record, or listed as unparsed. */
static void parse(struct channel *channel)
{
    struct buffer *input = &channel->input;
    struct endpoint *peer = channel->peer;
    while (input->start < input->end) {
        if (peer->raw) {
            copy_raw(peer->raw, input);
            continue;
        }
        if (unlikely(input->start % 8)) /* raw bytes are not padded */
            move_to_front(input);
        size_t held = input->end - input->start;
        const struct record *record = (const struct record *)(input->bytes + input->start);
        if (held < sizeof *record)
            return;
        if (unlikely(memcmp(record, FAREWELL, sizeof *record) == 0)) {
            channel->peer_took_leave = true;
            input->start += sizeof *record;
            continue;
        }
        size_t size = record_checked_size(peer, record, TCP_FRAME_LIMIT);
        if (held < size)
            return;
        if (intake_satisfied(tcp.intake)) {
            channel->is_unparsed = true;
            list_append(&tcp.unparsed, &channel->unparsed_link);
            return;
        }
        input->start += size;
        frame_deliver(peer, record->frame, record->bytes);
    }
    buffer_release(input);
}

static COLD void on_hang_up(struct channel *channel, int error)
{
    if (error != 0 && error != ECONNRESET && error != EPIPE)
        loss_note(channel->rank, LOSS_SILENCE, "its connection failed: %s", strerror(error));
    else if (!channel->peer_took_leave)
        loss_note(channel->rank, LOSS_DEPARTURE,
                  "its connection closed before it had finalized MPI, so it has probably died");
    channel_end(channel);
}

static size_t read_some(struct channel *channel, void *to, size_t room)
{
    ssize_t got = recv(channel->socket.descriptor, to, room, MSG_DONTWAIT);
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

static size_t read_raw(struct channel *channel, size_t *wanted)
{
    struct raw_sink *sink = channel->peer->raw;
    void *space = sink->space(sink, wanted);
    size_t got;
    WORK(WORK_COPYING, channel->rank, *wanted, got = read_some(channel, space, *wanted));
    if (got)
        sink->filled(sink, got);
    return got;
}

static size_t read_records(struct channel *channel, size_t *wanted)
{
    struct buffer *input = &channel->input;
    buffer_acquire(input);
    if (input->start)
        move_to_front(input);
    *wanted = READ_BYTES;
    if (input->end >= sizeof(struct record)) { /* parse() has checked this prefix */
        size_t size = record_size(((const struct record *)input->bytes)->bytes);
        if (size > READ_BYTES)
            *wanted = size - input->end + PEEK_BYTES;
    }
    size_t got = read_some(channel, input->bytes + input->end, *wanted);
    input->end += got;
    parse(channel);
    return got;
}

void input_receive(struct channel *channel)
{
    for (size_t total = 0; !channel->is_unparsed && total < POLL_BYTES;) {
        size_t wanted;
        size_t got =
            channel->peer->raw ? read_raw(channel, &wanted) : read_records(channel, &wanted);
        if (got < wanted || intake_satisfied(tcp.intake))
            break;
        total += got;
        if (channel->is_unsent && !channel->awaits_room) /* answers must not wait for a stream */
            output_flush(channel);
    }
}

void input_resume(void)
{
    while (!intake_satisfied(tcp.intake) && !list_empty(&tcp.unparsed)) {
        struct channel *channel =
            CONTAINER_OF(list_pop(&tcp.unparsed), struct channel, unparsed_link);
        channel->is_unparsed = false;
        tcp.moved = true;
        parse(channel);
    }
}
