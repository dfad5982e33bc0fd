/* Frames between the ranks of one host, through rings in shared memory.
 *
 * A sender starts on the receiver's shared ring. Once it has sent a few frames it takes a lane, if
 * one is left, and says so with a marker in the shared ring. From then on a frame goes through a
 * turn if the sender has one, and otherwise through the lane's ring; frames are numbered, and the
 * receiver takes whichever is next.
 *
 * The short paths are inline here: no system call, no locked instruction, no call. */
#pragma once

#include "base/processor.h"
#include "boot/boot.h"
#include "endpoint/transport.h"
#include "transport/shm/bell.h"
#include "transport/shm/rest.h"

extern const struct transport shm_transport;

/* The receiver's place in a ring. */
struct inlet {
    struct ring *ring;
    uint32_t slot, data;
};

enum direct_access { DIRECT_UNTRIED, DIRECT_ALLOWED, DIRECT_DENIED };

struct channel {
    /* Sending. The limits are how far the positions may go, as last read from the receiver. */
    struct ring *ring;
    uint32_t slot, data, slot_limit, data_limit;
    uint32_t sent; /* frames, through the lane */
    uint32_t reserved_stamp, reserved_start;
    uint16_t reserved_note;
    bool reserved_block;
    bool reserved_awaited; /* a turn: the peer has answered our last frame, and has a core to wait
                              on */
    struct slot *reserved;
    struct area *area; /* the peer's */
    bool has_lane;
    uint8_t side; /* 0 for the lower rank of the pair, 1 for the higher */
    uint8_t turns_held, blocks_held;
    struct slot *held_turns[2]; /* both stacks have the most recently read on top */
    uint8_t held_blocks[2 * LANE_BLOCKS];
    uint32_t shared_frames;
    struct rest rest;

    /* Receiving, once the peer has a lane. */
    struct inlet inlet;
    uint32_t received;
    struct slot *peeked;

    /* By the side that sends in the lane. A turn that does not exist yet is an empty slot. */
    struct slot *turns[2];
    struct lane *lanes[2];

    struct endpoint *peer;
    struct link link;

    /* For shm_nudge(). */
    bool has_room_again; /* the peer found its ring to us full, and we have since taken from it */
    uint32_t seen_taken;
    uint32_t waits_when_rung;
    int needless_rings; /* in a row */
    int64_t stalled_since, rung_at;

    enum direct_access direct;
    struct list mappings; /* of the peer's host memory */
};

/* Every open channel. */
extern struct list shm_channels;

void shm_start(bool with_network);
bool shm_poll(void);

/* A frame starts 16 bytes before a cache line, so that what follows a usual header is aligned. */
ALWAYS_INLINE char *block_frame(const struct channel *channel, uint32_t block)
{
    return channel->lanes[block / LANE_BLOCKS]->blocks[block % LANE_BLOCKS] + CACHE_LINE - 16;
}

/* Never 0, which is the stamp of a turn that has been read: numbers wrap round. */
ALWAYS_INLINE uint32_t turn_stamp(uint32_t number, unsigned side)
{
    return number << 2 | (side + 1);
}

ALWAYS_INLINE bool lane_has_slot(const struct channel *channel)
{
    return channel->turns_held || channel->slot != channel->slot_limit;
}

ALWAYS_INLINE struct slot *lane_reserve_slot(struct channel *channel)
{
    enum { AHEAD = 2 };
    channel->sent++;
    channel->reserved_awaited = channel->turns_held && !job.oversubscribed;
    if (channel->turns_held) {
        channel->reserved_stamp = turn_stamp(channel->sent, channel->side);
        channel->reserved = channel->held_turns[--channel->turns_held];
        if (channel->side == 0 && unlikely(channel->rest.sends_left-- == 0))
            rest_tune(&channel->rest);
        rest_due = channel->reserved_note = channel->rest.length;
    } else {
        prefetch_for_writing(&channel->ring->slots[(channel->slot + AHEAD) % RING_SLOTS]);
        channel->reserved = &channel->ring->slots[channel->slot % RING_SLOTS];
        channel->reserved_stamp = ++channel->slot;
        channel->reserved_note = (uint16_t)channel->sent;
    }
    return channel->reserved;
}

void *shm_reserve_slowly(struct channel *channel, size_t bytes);
void shm_demote_data(const struct channel *channel, size_t bytes);

ALWAYS_INLINE void *shm_reserve(struct endpoint *to, size_t bytes)
{
    struct channel *channel = to->channel;
    if (unlikely(bytes > SLOT_BYTES || !channel->has_lane || !lane_has_slot(channel)))
        return shm_reserve_slowly(channel, bytes);
    return lane_reserve_slot(channel)->frame;
}

ALWAYS_INLINE void shm_commit(struct endpoint *to, size_t bytes)
{
    struct channel *channel = to->channel;
    struct slot *slot = channel->reserved;
    struct bell *sleeper = &channel->area->sleeper;
    uint32_t stamp = channel->reserved_stamp;
    if (unlikely(bytes > SLOT_BYTES)) {
        /* Only now, since the receiver may be looking at the slot. */
        slot->start = channel->reserved_start;
        slot->in_block = channel->reserved_block;
    }
    slot->note = channel->reserved_note;
    slot->bytes = (uint16_t)bytes;
    /* Release: pairs with the acquire in slot_stamp(), after which the frame is read. */
    atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
    /* No fence, so this can miss a rank that is just falling asleep; its first sleep is short. */
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(bell_armed(sleeper)))
        bell_ring(sleeper);
    if (channel->reserved_awaited) {
        if (likely(bytes <= SLOT_BYTES))
            line_demote(slot);
        else
            shm_demote_data(channel, bytes);
    }
}

ALWAYS_INLINE uint32_t slot_stamp(struct slot *slot)
{
    /* Acquire: pairs with the release in shm_commit(). */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire);
}

ALWAYS_INLINE struct slot *inlet_peek(const struct inlet *inlet)
{
    struct slot *slot = &inlet->ring->slots[inlet->slot % RING_SLOTS];
    return slot_stamp(slot) == inlet->slot + 1 ? slot : NULL;
}

ALWAYS_INLINE const void *slot_frame(const struct channel *channel, const struct inlet *inlet,
                                     const struct slot *slot)
{
    if (likely(slot->bytes <= SLOT_BYTES))
        return slot->frame;
    return slot->in_block ? block_frame(channel, slot->start)
                          : inlet->ring->data + slot->start % RING_BYTES;
}

COLD void shm_wake_blocked(struct ring *ring);

ALWAYS_INLINE void inlet_publish(const struct inlet *inlet)
{
    struct ring *ring = inlet->ring;
    /* Release: pairs with the acquire in limits_refresh(), after which the room is written over. */
    atomic_store_explicit(&ring->taken, (uint64_t)inlet->slot << 32 | inlet->data,
                          memory_order_release);
    if (unlikely(atomic_load_explicit(&ring->full, memory_order_relaxed)))
        shm_wake_blocked(ring);
}

ALWAYS_INLINE void inlet_pass_data(struct inlet *inlet, const struct slot *slot)
{
    inlet->data = slot->start + ROUND_UP((uint32_t)slot->bytes, CACHE_LINE);
}

/* The next frame from a peer that has a lane, or NULL. It stays until shm_take(). */
ALWAYS_INLINE const void *shm_peek(struct channel *channel, size_t *bytes)
{
    uint32_t next = channel->received + 1;
    struct slot *slot = inlet_peek(&channel->inlet);
    if (!slot || slot->note != (uint16_t)next) {
        uint32_t stamp = turn_stamp(next, !channel->side);
        slot = channel->turns[0];
        if (slot_stamp(slot) != stamp) {
            slot = channel->turns[1];
            if (slot_stamp(slot) != stamp)
                return NULL;
        }
    }
    channel->peeked = slot;
    *bytes = slot->bytes;
    return slot_frame(channel, &channel->inlet, slot);
}

ALWAYS_INLINE void shm_take(struct channel *channel)
{
    /* A sender that waits for room keeps reading what we publish, so slots go back in batches. */
    enum { SLOTS_A_BATCH = 64 };
    struct slot *slot = channel->peeked;
    struct inlet *inlet = &channel->inlet;
    bool publish = false;
    if (unlikely(slot->bytes > SLOT_BYTES)) {
        publish = !slot->in_block;
        if (slot->in_block)
            channel->held_blocks[channel->blocks_held++] = (uint8_t)slot->start;
        else
            inlet_pass_data(inlet, slot);
    }
    if (slot == channel->turns[0] || slot == channel->turns[1]) {
        atomic_store_explicit(&slot->stamp, 0, memory_order_relaxed);
        channel->held_turns[channel->turns_held++] = slot;
        if (channel->side)
            channel->rest.length = slot->note;
    } else {
        publish |= ++inlet->slot % SLOTS_A_BATCH == 0;
    }
    atomic_store_explicit(&inlet->ring->frames_taken, ++channel->received, memory_order_relaxed);
    if (unlikely(publish))
        inlet_publish(inlet);
}

/* The channel on which shm_peek() may be used for this peer, or NULL. */
ALWAYS_INLINE struct channel *shm_direct_line(const struct endpoint *from)
{
    struct channel *channel = from->channel;
    return from->transport == &shm_transport && channel->inlet.ring ? channel : NULL;
}

/* Rings the helper of each peer that has left our frames lying while it is outside MPI. Returns
 * whether any frames still lie, so that the caller looks again before long. */
bool shm_nudge(int64_t now);

/* Relaxed: these counts are hints for shm_nudge(), and are written under the engine's lock. */
static inline void hint_add(_Atomic uint32_t *count, int change)
{
    atomic_store_explicit(count,
                          atomic_load_explicit(count, memory_order_relaxed) + (uint32_t)change,
                          memory_order_relaxed);
}

/* A thread of this rank begins or ceases to watch for frames. */
static inline void shm_attend(int change)
{
    hint_add(&segment.own->attentive, change);
}

static inline void shm_note_wait(void)
{
    hint_add(&segment.own->waits, 1);
}
