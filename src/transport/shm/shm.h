/* Frames between the processes of one host, through rings in shared memory.
 *
 * A sender starts on the receiver's shared ring. Once it has sent a few frames it takes a lane, if
 * one is free. From then on a frame goes through a turn if the sender has one, and otherwise
 * through the lane's ring; frames are numbered, and the receiver takes whichever is next.
 *
 * The short paths are inline here: no system call, no locked instruction, no call. */
#pragma once

#include "base/processor.h"
#include "transport/shm/channel.h"

extern const struct transport shm_transport;

void shm_start(void);
const struct transport *shm_reaching(int process);
bool shm_poll(const struct intake *intake);

/* See transports_nudge(). */
bool shm_nudge(int64_t now);

/* See transports_note_death(). */
void shm_note_death(int process);

void shm_set_reading(bool reading);
bool shm_peer_reads(const struct endpoint *peer);

ALWAYS_INLINE char *block_frame(const struct shm_channel *channel, uint32_t block)
{
    return channel->lanes[block / LANE_BLOCKS]->blocks[block % LANE_BLOCKS] + BLOCK_FRAME_OFFSET;
}

/* Never 0, which is the stamp of a turn that has been read: numbers wrap round. */
ALWAYS_INLINE uint32_t turn_stamp(uint32_t number, unsigned side)
{
    return number << 2 | (side + 1);
}

ALWAYS_INLINE bool lane_has_slot(const struct shm_channel *channel)
{
    return channel->turns_held || channel->writer.slot != channel->writer.slot_limit;
}

ALWAYS_INLINE struct ring_slot *lane_reserve_slot(struct shm_channel *channel)
{
    enum { AHEAD = 2 };
    struct ring_writer *writer = &channel->writer;
    channel->sent++;
    channel->reserved_awaited = channel->turns_held && !job.oversubscribed;
    if (channel->turns_held) {
        channel->reserved_stamp = turn_stamp(channel->sent, channel->side);
        channel->reserved = channel->held_turns[--channel->turns_held];
        if (channel->side == 0 && unlikely(channel->backoff.sends_left-- == 0))
            backoff_tune(&channel->backoff);
        backoff_due = channel->reserved_note = channel->backoff.length;
    } else {
        prefetch_for_writing(&writer->ring->slots[(writer->slot + AHEAD) % RING_SLOTS]);
        channel->reserved = &writer->ring->slots[writer->slot % RING_SLOTS];
        channel->reserved_stamp = ++writer->slot;
        channel->reserved_note = (uint16_t)channel->sent;
    }
    return channel->reserved;
}

void *shm_reserve_slowly(struct shm_channel *channel, size_t bytes);
void shm_demote_data(const struct shm_channel *channel, size_t bytes);

ALWAYS_INLINE void *shm_reserve(struct endpoint *to, size_t bytes)
{
    struct shm_channel *channel = to->channel;
    if (unlikely(bytes > SLOT_BYTES || !channel->has_lane || !lane_has_slot(channel)))
        return shm_reserve_slowly(channel, bytes);
    return lane_reserve_slot(channel)->frame;
}

ALWAYS_INLINE void shm_commit(struct endpoint *to, size_t bytes)
{
    struct shm_channel *channel = to->channel;
    struct ring_slot *slot = channel->reserved;
    struct bell *sleeper = &channel->area->presence.sleeper;
    uint32_t stamp = channel->reserved_stamp;
    if (unlikely(bytes > SLOT_BYTES)) {
        if (channel->staged_for || channel->reserved_timing.wanted)
            stores_end(channel, bytes);
        /* Only now, since the receiver may be looking at the slot. */
        slot->start = channel->reserved_start;
        slot->in_block = channel->reserved_block;
        slot->timing = channel->reserved_timing;
        channel->reserved_timing.wanted = false;
    }
    slot->note = channel->reserved_note;
    slot->bytes = (uint16_t)bytes;
    slot_publish(slot, stamp);
    /* No fence, so this can miss a rank that is just falling asleep; its first sleep is short. */
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(bell_armed(sleeper)))
        bell_ring(sleeper);
    if (unlikely(!channel->followed))
        channel_follow(channel);
    if (channel->reserved_awaited) {
        if (likely(bytes <= SLOT_BYTES))
            line_demote(slot);
        else
            shm_demote_data(channel, bytes);
    }
}

const void *lane_peek_long(struct shm_channel *channel, const struct ring_slot *slot);

/* The next frame from a peer that has a lane, or NULL. It stays until lane_take(). */
ALWAYS_INLINE const void *lane_peek(struct shm_channel *channel, size_t *bytes)
{
    uint32_t next = channel->received + 1;
    struct ring_slot *slot = ring_peek(&channel->reader);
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
    return likely(slot->bytes <= SLOT_BYTES) ? slot->frame : lane_peek_long(channel, slot);
}

ALWAYS_INLINE void lane_take(struct shm_channel *channel)
{
    /* A sender that waits for room keeps reading what we publish, so slots go back in batches. */
    enum { SLOTS_A_BATCH = 64 };
    struct ring_slot *slot = channel->peeked;
    struct ring_reader *reader = &channel->reader;
    bool give_back = false;
    if (unlikely(slot->bytes > SLOT_BYTES)) {
        if (unlikely(slot->timing.wanted))
            stores_note_read(channel, slot);
        give_back = !slot->in_block;
        if (slot->in_block)
            channel->held_blocks[channel->blocks_held++] = (uint8_t)slot->start;
        else
            ring_pass_data(reader, slot);
    }
    if (slot == channel->turns[0] || slot == channel->turns[1]) {
        /* Relaxed: only this side writes to the turn next. */
        atomic_store_explicit(&slot->stamp, 0, memory_order_relaxed);
        channel->held_turns[channel->turns_held++] = slot;
        if (channel->side)
            channel->backoff.length = slot->note;
    } else {
        give_back |= ++reader->slot % SLOTS_A_BATCH == 0;
    }
    /* Relaxed: a hint for shm_nudge(). */
    atomic_store_explicit(&reader->ring->frames_taken, ++channel->received, memory_order_relaxed);
    if (unlikely(give_back) && unlikely(ring_give_back(reader)))
        channel_wake_blocked(channel);
}
