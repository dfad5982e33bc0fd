/* The writers' side of a ring. */
#include "transport/shm/ring.h"

/* Returns the reader's position in the data. */
static uint32_t limits_refresh(struct ring_writer *writer)
{
    /* Acquire: pairs with the release in ring_give_back(). */
    uint64_t taken = atomic_load_explicit(&writer->ring->taken, memory_order_acquire);
    writer->slot_limit = (uint32_t)(taken >> 32) + RING_SLOTS;
    return (uint32_t)taken;
}

/* Where a frame's data would lie after position `data`: it never wraps round the ring's end. */
static uint32_t data_start(uint32_t data, uint32_t room, uint32_t span)
{
    return data % RING_BYTES + room > span ? ROUND_UP(data, RING_BYTES) : data;
}

static bool fits(const struct ring_writer *writer, uint32_t slot_end, uint32_t data_end)
{
    return (int32_t)(writer->slot_limit - slot_end) >= 0 &&
           (int32_t)(writer->data_limit - data_end) >= 0;
}

/* Goes back to the start of an empty ring, so that a light flow stays in a few cached pages. */
static void data_rewind(struct ring_writer *writer, uint32_t room)
{
    enum { STRETCH = 32 * 1024 };
    uint32_t offset = writer->data % RING_BYTES;
    if (!offset || (offset + room) / STRETCH == offset / STRETCH ||
        limits_refresh(writer) != writer->data)
        return;
    writer->data += RING_BYTES - offset;
    writer->data_limit = writer->data + RING_BYTES;
}

bool ring_make_room(struct ring_writer *writer, uint32_t room, bool long_way, uint32_t *start)
{
    if (room && !(long_way && writer->deep))
        data_rewind(writer, room);
    *start = data_start(writer->data, room, writer->deep ? RING_BYTES : RING_SPAN);
    /* The reader's position is read again only if the last one seen leaves no room. */
    if (!fits(writer, writer->slot + 1, *start + room)) {
        uint32_t limit = limits_refresh(writer) + RING_BYTES;
        if ((int32_t)(limit - writer->data_limit) > 0) /* a rewind may have put it further ahead */
            writer->data_limit = limit;
        if (!fits(writer, writer->slot + 1, *start + room))
            return false;
    }
    writer->data = *start + room;
    return true;
}

bool ring_claim(struct ring_writer *writer, uint32_t slots, uint32_t room, uint32_t *start)
{
    struct ring *ring = writer->ring;
    uint32_t slot_end;
    /* Relaxed: this only divides the room; the stamp publishes what is written there. */
    uint64_t claimed = atomic_load_explicit(&ring->claimed, memory_order_relaxed);
    do {
        /* Each time, since others may have moved the ring so far that old limits mislead. */
        writer->data_limit = limits_refresh(writer) + RING_BYTES;
        slot_end = (uint32_t)(claimed >> 32) + slots;
        *start = data_start((uint32_t)claimed, room, RING_SPAN);
        if (!fits(writer, slot_end, *start + room))
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&ring->claimed, &claimed,
                                                    (uint64_t)slot_end << 32 | (*start + room),
                                                    memory_order_relaxed, memory_order_relaxed));
    writer->slot = slot_end;
    writer->data = *start + room;
    return true;
}
