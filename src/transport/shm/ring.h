/* A ring of frames in shared memory, with one reader. A frame takes one slot, and if it is longer
 * than a slot holds, a stretch of the ring's data as well.
 *
 * Invariants: positions count up for ever. A slot is whole when its stamp is its position plus one,
 * so the reader never writes to a slot. A writer never gets more than one lap ahead of `taken`,
 * in slots or in data. All zeroes is an empty ring. model/ring.pml checks these. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* Processors fetch ahead of a reader, but never into another page. */
#define PAGE_APART _Alignas(4096)

enum {
    RING_SLOTS = 512,
    SLOT_BYTES = 56,
    RING_BYTES = 1024 * 1024,
    RING_SPAN = 256 * 1024 /* of those, the part that is used, and so costs memory, unless deep */
};

/* Asks the reader to time a long frame; see stores.c. */
struct frame_timing {
    bool wanted, streamed;
    uint8_t class;
};

struct ring_slot {
    _Atomic uint32_t stamp;
    uint16_t bytes;
    /* In a shared ring, the sender's seat. In a lane's ring, the frame's number. In a turn, whose
     * stamp holds that number, the length of the backoff. */
    uint16_t note;
    union {
        char frame[SLOT_BYTES];
        struct {
            uint32_t start; /* in the ring's data, or the number of the block */
            bool in_block;
            struct frame_timing timing;
        };
    };
};

/* A pair of positions is packed as slots << 32 | bytes. */
struct ring {
    PAGE_APART _Atomic uint64_t claimed; /* by the writers, if there are several */
    APART _Atomic uint64_t taken;        /* by the reader */
    _Atomic bool full;                   /* a writer waits for room */
    APART _Atomic uint32_t frames_taken; /* from the whole lane; only shm_nudge() reads it */
    PAGE_APART struct ring_slot slots[RING_SLOTS];
    char data[RING_BYTES];
};

/* A writer's place. The limits are how far it may go, as last read from the reader. */
struct ring_writer {
    struct ring *ring;
    uint32_t slot, data, slot_limit, data_limit;
    bool deep; /* it may use all of the data */
};

struct ring_reader {
    struct ring *ring;
    uint32_t slot, data;
};

/* How much of the ring's data a frame takes. */
static inline uint32_t ring_data_room(size_t frame_bytes)
{
    return frame_bytes > SLOT_BYTES ? ROUND_UP((uint32_t)frame_bytes, CACHE_LINE) : 0;
}

/* For a ring's only writer: whether there is a slot, and `room` bytes of data. Takes the data, and
 * sets `start` to where it lies; the caller takes the slot. Unless the frame is to go the
 * `long_way`, an empty ring starts again at its front. */
bool ring_make_room(struct ring_writer *writer, uint32_t room, bool long_way, uint32_t *start);

/* For one of several writers: takes `slots` slots and `room` bytes of data, or nothing. The
 * writer's positions are then those just after them. */
bool ring_claim(struct ring_writer *writer, uint32_t slots, uint32_t room, uint32_t *start);

ALWAYS_INLINE void slot_publish(struct ring_slot *slot, uint32_t stamp)
{
    /* Release: pairs with the acquire in slot_stamp(), after which the frame is read. */
    atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
}

ALWAYS_INLINE uint32_t slot_stamp(struct ring_slot *slot)
{
    /* Acquire: pairs with the release in slot_publish(). */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire);
}

ALWAYS_INLINE struct ring_slot *ring_peek(const struct ring_reader *reader)
{
    struct ring_slot *slot = &reader->ring->slots[reader->slot % RING_SLOTS];
    return slot_stamp(slot) == reader->slot + 1 ? slot : NULL;
}

/* Where the frame of a slot lies, unless that is in a block. */
ALWAYS_INLINE const void *ring_frame(const struct ring *ring, const struct ring_slot *slot)
{
    return likely(slot->bytes <= SLOT_BYTES) ? slot->frame : ring->data + slot->start % RING_BYTES;
}

ALWAYS_INLINE void ring_pass_data(struct ring_reader *reader, const struct ring_slot *slot)
{
    reader->data = slot->start + ring_data_room(slot->bytes);
}

/* Gives back all that the reader has passed. Returns whether a writer waits for room. */
ALWAYS_INLINE bool ring_give_back(const struct ring_reader *reader)
{
    struct ring *ring = reader->ring;
    /* Release: pairs with the acquire in limits_refresh(), after which the room is written over. */
    atomic_store_explicit(&ring->taken, (uint64_t)reader->slot << 32 | reader->data,
                          memory_order_release);
    return atomic_load_explicit(&ring->full, memory_order_relaxed);
}
