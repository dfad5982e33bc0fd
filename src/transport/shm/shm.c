#include "transport/shm/shm.h"

#include "boot/boot.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "transport/shm/access.h"

enum {
    FRAME_LIMIT = BLOCK_BYTES - CACHE_LINE,
    FRAMES_BEFORE_LANE = 16,
    DEMOTED_MOST = 8 * 1024 + CACHE_LINE, /* of a longer frame, it only delays the next piece */
    FRAMES_A_POLL = 64, /* from one ring, so that no sender keeps the others waiting */
};

struct list shm_channels;

static struct inlet shared_inlet;
static struct channel *lanes_in[LANES];
static int lanes_in_count;
static struct slot no_turn;

void shm_start(bool with_network)
{
    segment_map();
    shared_inlet.ring = &segment.own->shared;
    access_start();
    if (with_network)
        bells_use_sockets();
}

static void shm_open_channel(struct endpoint *peer)
{
    struct channel *channel = memory_zeroed(1, sizeof *channel);
    channel->peer = peer;
    channel->area = segment_area(boot_local_rank_of(peer->rank));
    channel->side = job.rank > peer->rank;
    channel->turns[0] = channel->turns[1] = &no_turn;
    channel->ring = &channel->area->shared;
    list_append(&shm_channels, &channel->link);
    peer->channel = channel;
}

static void limits_refresh(struct channel *channel)
{
    /* Acquire: pairs with the release in inlet_publish(). */
    uint64_t taken = atomic_load_explicit(&channel->ring->taken, memory_order_acquire);
    channel->slot_limit = (uint32_t)(taken >> 32) + RING_SLOTS;
    /* After data_rewind() the limit is ahead of what the receiver's position would allow. */
    if (!channel->has_lane || (int32_t)((uint32_t)taken + RING_BYTES - channel->data_limit) > 0)
        channel->data_limit = (uint32_t)taken + RING_BYTES;
}

/* Where a frame's data would lie after position `data`: it never wraps round the ring's end. */
static uint32_t data_start(uint32_t data, uint32_t room)
{
    return data % RING_BYTES + room > RING_BYTES ? ROUND_UP(data, RING_BYTES) : data;
}

static bool fits(const struct channel *channel, uint32_t slot, uint32_t data_end)
{
    return (int32_t)(channel->slot_limit - slot) > 0 &&
           (int32_t)(channel->data_limit - data_end) >= 0;
}

static void *ring_refuse(struct channel *channel)
{
    /* Hints, for shm_wake_blocked() and shm_nudge(): a blocked sender's sleeps are short anyway. */
    if (!atomic_load_explicit(&segment.own->blocked, memory_order_relaxed))
        atomic_store_explicit(&segment.own->blocked, true, memory_order_relaxed);
    if (!atomic_load_explicit(&channel->ring->full, memory_order_relaxed))
        atomic_store_explicit(&channel->ring->full, true, memory_order_relaxed);
    channel->peer->urgent = true;
    return NULL;
}

static uint32_t data_room(size_t bytes)
{
    return bytes > SLOT_BYTES ? ROUND_UP((uint32_t)bytes, CACHE_LINE) : 0;
}

/* Reads the receiver's position again only if the last one seen leaves no room. */
static bool ring_has_room(struct channel *channel, uint32_t slot, uint32_t data_end)
{
    if (!fits(channel, slot, data_end))
        limits_refresh(channel);
    return fits(channel, slot, data_end);
}

static void *data_reserve(struct channel *channel, uint32_t start, uint32_t room)
{
    channel->reserved_start = start;
    channel->reserved_block = false;
    channel->data = start + room;
    return room ? channel->ring->data + start % RING_BYTES : channel->reserved->frame;
}

static void *shared_reserve(struct channel *channel, size_t bytes)
{
    struct ring *ring = channel->ring;
    uint32_t room = data_room(bytes), slot, start;
    limits_refresh(channel); /* others may have moved the ring so far that the old ones mislead */
    /* Relaxed: this only divides the room; the stamp publishes what is written there. */
    uint64_t claimed = atomic_load_explicit(&ring->claimed, memory_order_relaxed);
    do {
        slot = (uint32_t)(claimed >> 32);
        start = data_start((uint32_t)claimed, room);
        if (!ring_has_room(channel, slot, start + room))
            return ring_refuse(channel);
    } while (!atomic_compare_exchange_weak_explicit(&ring->claimed, &claimed,
                                                    (uint64_t)(slot + 1) << 32 | (start + room),
                                                    memory_order_relaxed, memory_order_relaxed));
    channel->reserved = &ring->slots[slot % RING_SLOTS];
    channel->reserved_stamp = channel->slot = slot + 1;
    channel->reserved_note = (uint16_t)job.local_rank;
    return data_reserve(channel, start, room);
}

/* Goes back to the start of an empty ring, so that a light flow stays in a few cached pages. */
static void data_rewind(struct channel *channel, uint32_t room)
{
    enum { STRETCH = 32 * 1024 };
    uint32_t offset = channel->data % RING_BYTES;
    /* Acquire: as in limits_refresh(). */
    if (!offset || (offset + room) / STRETCH == offset / STRETCH ||
        (uint32_t)atomic_load_explicit(&channel->ring->taken, memory_order_acquire) !=
            channel->data)
        return;
    channel->data += RING_BYTES - offset;
    channel->data_limit = channel->data + RING_BYTES;
}

static void *lane_reserve(struct channel *channel, size_t bytes)
{
    bool in_block = bytes > SLOT_BYTES && channel->blocks_held;
    if (!in_block)
        data_rewind(channel, data_room(bytes));
    uint32_t room = in_block ? 0 : data_room(bytes), start = data_start(channel->data, room);
    if (!ring_has_room(channel, channel->slot, start + room))
        return ring_refuse(channel);
    lane_reserve_slot(channel);
    if (!in_block)
        return data_reserve(channel, start, room);
    channel->reserved_start = channel->held_blocks[--channel->blocks_held];
    channel->reserved_block = true;
    return block_frame(channel, channel->reserved_start);
}

/* The marker is a slot with no frame, which holds the number of the lane. */
COLD static void lane_open(struct channel *channel)
{
    struct area *area = channel->area;
    if (atomic_load_explicit(&area->lanes_given, memory_order_relaxed) >= LANES ||
        !shared_reserve(channel, 0))
        return;
    uint32_t index = atomic_fetch_add_explicit(&area->lanes_given, 1, memory_order_relaxed);
    channel->reserved->start = index;
    shm_commit(channel->peer, 0);
    if (index >= LANES)
        return;
    struct lane *lane = segment_lane(boot_local_rank_of(channel->peer->rank), index);
    channel->lanes[channel->side] = lane;
    channel->held_turns[channel->turns_held++] = channel->turns[channel->side] = &lane->turn;
    for (int block = LANE_BLOCKS - 1; block >= 0; block--)
        channel->held_blocks[channel->blocks_held++] =
            (uint8_t)(channel->side * LANE_BLOCKS + block);
    channel->ring = &lane->ring;
    channel->has_lane = true;
    channel->slot = channel->data = channel->data_limit = 0;
    limits_refresh(channel);
}

void *shm_reserve_slowly(struct channel *channel, size_t bytes)
{
    if (unlikely(!channel->has_lane) && ++channel->shared_frames > FRAMES_BEFORE_LANE)
        lane_open(channel);
    return channel->has_lane ? lane_reserve(channel, bytes) : shared_reserve(channel, bytes);
}

/* From the back, since the receiver has already begun to read from the front. */
OUT_OF_LINE void shm_demote_data(const struct channel *channel, size_t bytes)
{
    if (bytes > DEMOTED_MOST)
        return;
    const char *frame = channel->reserved_block
                            ? block_frame(channel, channel->reserved_start)
                            : channel->ring->data + channel->reserved_start % RING_BYTES;
    for (int64_t offset = (int64_t)bytes - 1; offset > -CACHE_LINE; offset -= CACHE_LINE)
        line_demote(frame + MAX(offset, 0));
    if (channel->reserved_block)
        return;
    /* No block comes back in a one-way flow, so get the ring's next lines from the receiver now. */
    for (uint32_t offset = 0; offset < bytes; offset += CACHE_LINE)
        prefetch_for_writing(channel->ring->data + (channel->data + offset) % RING_BYTES);
}

static void marker_follow(struct channel *channel, uint32_t index)
{
    if (index >= LANES)
        return;
    struct lane *lane = channel->lanes[!channel->side] = &segment.own_lanes[index];
    channel->turns[!channel->side] = &lane->turn;
    channel->inlet.ring = &lane->ring;
    lanes_in[lanes_in_count++] = channel;
}

OUT_OF_LINE static void shared_ring_drain(struct slot *slot)
{
    int left = FRAMES_A_POLL;
    do {
        struct endpoint *from = endpoint_of(boot_rank_of_local(slot->note));
        if (slot->bytes)
            frame_deliver(from, slot_frame(from->channel, &shared_inlet, slot), slot->bytes);
        else
            marker_follow(from->channel, slot->start);
        if (slot->bytes > SLOT_BYTES)
            inlet_pass_data(&shared_inlet, slot);
        shared_inlet.slot++;
        inlet_publish(&shared_inlet);
    } while (--left && !frames.enough && (slot = inlet_peek(&shared_inlet)));
}

bool shm_poll(void)
{
    bool moved = false;
    struct slot *slot = inlet_peek(&shared_inlet);
    if (unlikely(slot)) {
        shared_ring_drain(slot);
        moved = true;
    }
    /* Every lane gets a frame taken, even after `frames.enough`, so that none is starved. */
    for (int i = 0; i < lanes_in_count; i++) {
        struct channel *channel = lanes_in[i];
        const void *frame;
        size_t bytes;
        for (int left = FRAMES_A_POLL; left && (frame = shm_peek(channel, &bytes)); left--) {
            if (left < FRAMES_A_POLL - 1) /* we are behind, so the sender is done with that line */
                __builtin_prefetch(
                    &channel->inlet.ring->slots[(channel->inlet.slot + 3) % RING_SLOTS]);
            frame_deliver(channel->peer, frame, bytes);
            shm_take(channel);
            moved = true;
            if (frames.enough)
                break;
        }
    }
    return moved;
}

static void *shm_reserve_frame(struct endpoint *to, size_t bytes)
{
    return shm_reserve(to, bytes);
}

static void shm_commit_frame(struct endpoint *to, size_t bytes)
{
    shm_commit(to, bytes);
}

static bool shm_peer_attentive(struct endpoint *peer)
{
    const struct channel *channel = peer->channel;
    /* Relaxed: a stale answer only picks the slower of two paths. */
    return atomic_load_explicit(&channel->area->attentive, memory_order_relaxed);
}

const struct transport shm_transport = {
    .name = "shm",
    .frame_limit = FRAME_LIMIT,
    .open = shm_open_channel,
    .reserve = shm_reserve_frame,
    .commit = shm_commit_frame,
    .expose = access_expose,
    .withdraw = access_withdraw,
    .read = access_read,
    .write = access_write,
    .attentive = shm_peer_attentive,
    .poll = shm_poll,
};
