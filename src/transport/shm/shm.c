/* A channel's life, frames that are too long for the short path, and polling the lanes. */
#include "transport/shm/shm.h"

#include "endpoint/frame.h"
#include "transport/shm/access.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    FRAME_LIMIT = BLOCK_BYTES - CACHE_LINE,
    DEMOTED_MOST = 8 * 1024 + CACHE_LINE, /* of a longer frame, it only delays the next piece */
    FRAMES_A_POLL = 64, /* from one ring, so that no sender keeps the others waiting */
};

struct shm shm;

void shm_start(void)
{
    segment_map();
    shm.reader.ring = &segment.own->shared;
    attention.own = &segment.own->presence;
    access_start();
}

const struct transport *shm_reaching(int process)
{
    struct host_seat seat;
    return process_seat(process, &seat) ? &shm_transport : NULL;
}

static bool id_precedes(struct process_id one, struct process_id other)
{
    return one.job != other.job ? one.job < other.job : one.rank < other.rank;
}

static void channel_open(struct endpoint *peer)
{
    struct shm_channel *channel = memory_zeroed(1, sizeof *channel);
    process_seat(peer->process, &channel->seat);
    channel->endpoint = peer;
    channel->area = process_in_own_job(peer->process) ? segment_area(channel->seat.index)
                                                      : segment_map_area(channel->seat);
    channel->side = id_precedes(process_id_of(peer->process), process_id_of(job.rank));
    channel->writer.ring = &channel->area->shared;
    lane_disown(channel, 0);
    lane_disown(channel, 1);
    peer->channel = channel;
    peer->presence = &channel->area->presence;
    peer->state = ENDPOINT_OPEN;
}

static void channel_close(struct endpoint *peer)
{
    struct shm_channel *channel = peer->channel;
    lanes_close(channel);
    if (channel->followed)
        list_remove(&shm.followed, &channel->followed_link);
    if (!process_in_own_job(peer->process))
        munmap(channel->area, sizeof *channel->area);
    free(channel);
}

/* Relaxed, here and in shm_peer_reads(): nothing else is published with it. */
void shm_set_reading(bool reading)
{
    atomic_store_explicit(&segment.own->deaf, !reading, memory_order_relaxed);
}

bool shm_peer_reads(const struct endpoint *peer)
{
    const struct shm_channel *channel = peer->channel;
    return !atomic_load_explicit(&channel->area->deaf, memory_order_relaxed);
}

void *channel_refuse(struct shm_channel *channel)
{
    /* Relaxed: these are hints, and a blocked sender's sleeps are short anyway. */
    struct ring *ring = channel->writer.ring;
    if (!atomic_load_explicit(&segment.own->blocked, memory_order_relaxed))
        atomic_store_explicit(&segment.own->blocked, true, memory_order_relaxed);
    if (!atomic_load_explicit(&ring->full, memory_order_relaxed))
        atomic_store_explicit(&ring->full, true, memory_order_relaxed);
    channel->endpoint->urgent = true;
    channel_follow(channel);
    return NULL;
}

void *channel_data_reserved(struct shm_channel *channel, uint32_t start, uint32_t room)
{
    channel->reserved_start = start;
    channel->reserved_block = false;
    return room ? channel->writer.ring->data + start % RING_BYTES : channel->reserved->frame;
}

static void *lane_reserve(struct shm_channel *channel, size_t bytes)
{
    struct frame_timing timing = {0};
    if (bytes >= STREAMING_LEAST) {
        /* A full ring is tried again and again, and those tries are no copies to count. */
        if (!channel->chosen_for_retry)
            channel->chosen = stores_choose(channel, bytes);
        timing = channel->chosen;
    }
    bool in_block = bytes > SLOT_BYTES && channel->blocks_held && !timing.streamed;
    uint32_t room = in_block ? 0 : ring_data_room(bytes), start;
    /* An ordinary store is slow while the reader's own cache still has the line, and a longer lap
     * lets the line leave it. */
    bool long_way = bytes > DEMOTED_MOST && !timing.streamed;
    channel->chosen_for_retry = !ring_make_room(&channel->writer, room, long_way, &start);
    if (channel->chosen_for_retry)
        return channel_refuse(channel);
    lane_reserve_slot(channel);
    char *place = channel_data_reserved(channel, start, room);
    if (in_block) {
        channel->reserved_start = channel->held_blocks[--channel->blocks_held];
        channel->reserved_block = true;
        place = block_frame(channel, channel->reserved_start);
    }
    return bytes < STREAMING_LEAST ? place : stores_begin(channel, timing, place);
}

void *shm_reserve_slowly(struct shm_channel *channel, size_t bytes)
{
    if (unlikely(!channel->has_lane)) {
        if (!lane_return_send(channel))
            return NULL;
        lane_consider(channel);
    }
    return channel->has_lane ? lane_reserve(channel, bytes) : shared_reserve(channel, bytes);
}

/* From the back, since the receiver has already begun to read from the front. */
OUT_OF_LINE void shm_demote_data(const struct shm_channel *channel, size_t bytes)
{
    if (bytes > DEMOTED_MOST)
        return;
    const struct ring_writer *writer = &channel->writer;
    const char *frame = channel->reserved_block
                            ? block_frame(channel, channel->reserved_start)
                            : writer->ring->data + channel->reserved_start % RING_BYTES;
    for (int64_t offset = (int64_t)bytes - 1; offset > -CACHE_LINE; offset -= CACHE_LINE)
        line_demote(frame + MAX(offset, 0));
    if (channel->reserved_block)
        return;
    /* No block comes back in a one-way flow, so get the ring's next lines from the receiver now. */
    for (uint32_t offset = 0; offset < bytes; offset += CACHE_LINE)
        prefetch_for_writing(writer->ring->data + (writer->data + offset) % RING_BYTES);
}

/* The header, the payload and the next slot are each a long way off, so they are asked for at once.
 */
OUT_OF_LINE const void *lane_peek_long(struct shm_channel *channel, const struct ring_slot *slot)
{
    const struct ring_reader *reader = &channel->reader;
    const char *frame =
        slot->in_block ? block_frame(channel, slot->start) : ring_frame(reader->ring, slot);
    if (unlikely(slot->timing.wanted))
        channel->peeked_at = clock_now();
    for (int at = 0; at < MIN(slot->bytes, FETCH_AHEAD + CACHE_LINE); at += CACHE_LINE)
        prefetch_for_later(frame + at);
    prefetch_for_later(frame + slot->bytes - 1);
    if (slot->bytes > DEMOTED_MOST) { /* a piece, so more is likely to follow */
        bool in_turn = slot == channel->turns[0] || slot == channel->turns[1];
        __builtin_prefetch(&reader->ring->slots[(reader->slot + !in_turn) % RING_SLOTS]);
    }
    return frame;
}

SHORT_PATH void lane_deliver(struct shm_channel *channel, const void *frame, size_t bytes)
{
    if (likely(bytes)) {
        frame_deliver(channel->endpoint, frame, bytes);
        lane_take(channel);
    } else {
        struct marker marker = *(const struct marker *)frame;
        lane_take(channel);
        lane_marker_follow(channel, &marker);
    }
    if (unlikely(!channel->may_peek))
        lane_disown(channel, !channel->side);
}

bool shm_poll(const struct intake *intake)
{
    bool moved = false;
    if (unlikely(ring_peek(&shm.reader))) {
        shared_drain(intake);
        moved = true;
    }
    /* Every lane gets a frame taken, even once the intake is satisfied, so that none is starved. */
    for (int i = 0; i < shm.lanes_in_count; i++) {
        struct shm_channel *channel = shm.lanes_in[i];
        const struct ring_reader *reader = &channel->reader;
        const void *frame;
        size_t bytes;
        for (int left = FRAMES_A_POLL; left && (frame = lane_peek(channel, &bytes)); left--) {
            if (left < FRAMES_A_POLL - 1) /* we are behind, so the sender is done with that line */
                __builtin_prefetch(&reader->ring->slots[(reader->slot + 3) % RING_SLOTS]);
            lane_deliver(channel, frame, bytes);
            moved = true;
            if (intake_satisfied(intake))
                break;
        }
    }
    return moved;
}

static void *reserve(struct endpoint *to, size_t bytes)
{
    return shm_reserve(to, bytes);
}

static void commit(struct endpoint *to, size_t bytes, bool more_follows)
{
    (void)more_follows;
    shm_commit(to, bytes);
}

static struct copy_share *shares(struct endpoint *peer, bool ours)
{
    return (ours ? segment.own : ((struct shm_channel *)peer->channel)->area)->shares;
}

const struct transport shm_transport = {
    .name = "shm",
    .frame_limit = FRAME_LIMIT,
    .shares_memory = true,
    .open = channel_open,
    .close = channel_close,
    .reserve = reserve,
    .commit = commit,
    .expose = access_expose,
    .read = access_read,
    .write = access_write,
    .shares = shares,
    .poll = shm_poll,
};
