/* Long frames in a lane go by whichever kind of store is quicker; see base/streaming.h. A frame
 * that is to be streamed is written to a private stage first, so that its writer need not know. */
#include "transport/shm/shm.h"

#include <string.h>

static _Alignas(CACHE_LINE) char stage[BLOCK_BYTES];

static int size_class(size_t bytes, bool in_block)
{
    return MIN(63 - __builtin_clzll(bytes / STREAMING_LEAST), STORE_CLASSES / 2 - 1) * 2 + in_block;
}

void *stores_begin(struct shm_channel *channel, char *place, size_t bytes)
{
    int class = size_class(bytes, channel->reserved_block);
    struct store_plan plan = store_choose(&channel->store_choices[class],
                                          &channel->lanes[channel->side]->reading_costs[class]);
    size_t within = (uintptr_t)place % CACHE_LINE;
    channel->reserved_timing = plan.timed ? 1 + plan.streaming : 0;
    channel->staged_for = plan.streaming ? place - within : NULL;
    channel->streamed_from = channel->streamed_to = 0;
    if (plan.timed)
        channel->began = clock_now();
    return plan.streaming ? stage + within : place;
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
        size_t within = channel->reserved_block ? BLOCK_FRAME_OFFSET : 0;
        size_t end = ROUND_UP(within + bytes, CACHE_LINE), rest = channel->streamed_to;
        copy_streaming(channel->staged_for, stage, channel->streamed_from);
        copy_streaming(channel->staged_for + rest, stage + rest, end - rest);
        streaming_fence();
        channel->staged_for = NULL;
        channel->reserved_awaited = false; /* nothing is in our cache to be pushed out */
    }
    if (channel->reserved_timing) {
        atomic_thread_fence(memory_order_seq_cst); /* so that the stores are part of the time */
        copy_cost_note(&channel->store_choices[size_class(bytes, channel->reserved_block)].writing,
                       channel->reserved_timing - 1, clock_now() - channel->began, bytes);
    }
}

void stores_note_read(struct shm_channel *channel, const struct ring_slot *slot)
{
    copy_cost_note(&channel->lanes[!channel->side]->reading_costs[size_class(slot->bytes, slot->in_block)],
                   slot->timing - 1, clock_now() - channel->peeked_at, slot->bytes);
}
