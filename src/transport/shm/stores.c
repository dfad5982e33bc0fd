/* Long frames in a lane go by whichever kind of store is quicker; see base/streaming.h. A frame
 * that is to be streamed is written to a private stage first, so that its writer need not know. */
#include "transport/shm/shm.h"

#include <string.h>

static _Alignas(CACHE_LINE) char stage[BLOCK_BYTES];

/* Ordinary stores cost less in a block that was just read than in the ring, so those are timed
 * apart. A streamed frame takes no block. */
struct frame_timing stores_choose(struct shm_channel *channel, size_t bytes)
{
    int size = MIN(63 - __builtin_clzll(bytes / STREAMING_LEAST), STORE_CLASSES / 2 - 1);
    uint8_t class = (uint8_t)(2 * size + (channel->blocks_held > 0));
    struct store_plan plan =
        store_choose(&channel->store_choices[class],
                     &channel->lanes[channel->side]->reading_costs[class], bytes);
    return (struct frame_timing){plan.timed, plan.streaming, class};
}

void *stores_begin(struct shm_channel *channel, struct frame_timing timing, char *place)
{
    channel->reserved_timing = timing;
    channel->staged_for = timing.streamed ? place : NULL;
    channel->streamed_from = channel->streamed_to = 0;
    if (timing.wanted)
        channel->began = clock_now();
    return timing.streamed ? stage : place;
}

void stores_fill(struct shm_channel *channel, char *room, const char *from, size_t bytes)
{
    size_t head = MIN(-(uintptr_t)room % CACHE_LINE, bytes);
    size_t lines = (bytes - head) / CACHE_LINE * CACHE_LINE;
    channel->streamed_from = (size_t)(room + head - stage);
    channel->streamed_to = channel->streamed_from + lines;
    memcpy(room, from, head);
    copy_streaming(channel->staged_for + channel->streamed_from, from + head, lines);
    memcpy(room + head + lines, from + head + lines, bytes - head - lines);
}

void stores_end(struct shm_channel *channel, size_t bytes)
{
    if (channel->staged_for) {
        size_t end = ROUND_UP(bytes, CACHE_LINE), rest = channel->streamed_to;
        copy_streaming(channel->staged_for, stage, channel->streamed_from);
        copy_streaming(channel->staged_for + rest, stage + rest, end - rest);
        streaming_fence();
        channel->staged_for = NULL;
        channel->reserved_awaited = false; /* nothing is in our cache to be pushed out */
    }
    struct frame_timing timing = channel->reserved_timing;
    if (timing.wanted) {
        atomic_thread_fence(memory_order_seq_cst); /* so that the stores are part of the time */
        copy_cost_note(&channel->store_choices[timing.class].writing, timing.streamed,
                       clock_now() - channel->began, bytes);
    }
}

void stores_note_read(struct shm_channel *channel, const struct ring_slot *slot)
{
    copy_cost_note(&channel->lanes[!channel->side]->reading_costs[slot->timing.class],
                   slot->timing.streamed, clock_now() - channel->peeked_at, slot->bytes);
}
