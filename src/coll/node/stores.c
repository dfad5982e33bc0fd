#include "coll/node/stores.h"

#include "base/clock.h"

void post_stores_choose(struct post_stores *stores, struct copy_costs *reading, int64_t bytes)
{
    int doublings = 63 - __builtin_clzll((uint64_t)bytes / STREAMING_LEAST);
    unsigned class = (unsigned)MIN(doublings / 2, POST_CLASSES - 1);
    struct store_plan plan = store_choose(&stores->choices[class], &reading[class], (size_t)bytes);
    stores->streaming = plan.streaming;
    stores->mark =
        plan.timed ? MARK_TIMED | (plan.streaming ? MARK_STREAMED : 0) | class << MARK_CLASS_SHIFT
                   : 0;
}

static void bytes_stream(char *to, const char *from, int64_t bytes)
{
    size_t head = MIN(-(uintptr_t)to % CACHE_LINE, (size_t)bytes);
    size_t lines = ((size_t)bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(to, from, head);
    copy_streaming(to + head, from + head, lines);
    memcpy(to + head + lines, from + head + lines, (size_t)bytes - head - lines);
}

static void data_stream(char *to, const struct data *data, int64_t offset, int64_t bytes)
{
    _Alignas(CACHE_LINE) char slice[8 * KIB];
    if (!data->type)
        bytes_stream(to, address_add(data->base, offset), bytes);
    for (int64_t at = 0; data->type && at < bytes; at += (int64_t)sizeof slice) {
        int64_t length = MIN(bytes - at, (int64_t)sizeof slice);
        data_pack(data, offset + at, slice, length);
        bytes_stream(to + at, slice, length);
    }
    streaming_fence();
}

void post_stores_fill(struct post_stores *stores, char *post, struct data data, int64_t offset,
                      int64_t bytes)
{
    int64_t began = stores->mark ? clock_now() : 0;
    if (stores->streaming)
        data_stream(post, &data, offset, bytes);
    else
        data_pack(&data, offset, post, bytes);
    if (!stores->mark)
        return;
    atomic_thread_fence(memory_order_seq_cst); /* so that the stores are part of the time */
    copy_cost_note(&stores->choices[stores->mark >> MARK_CLASS_SHIFT].writing, stores->streaming,
                   clock_now() - began, (size_t)bytes);
}

void post_time_reading(struct copy_costs *reading, unsigned mark, const char *post, int64_t bytes)
{
    if (bytes < STREAMING_LEAST)
        return;
    int64_t began = clock_now();
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        (void)*(const volatile char *)(post + at);
    copy_cost_note(&reading[mark >> MARK_CLASS_SHIFT], mark & MARK_STREAMED, clock_now() - began,
                   (size_t)bytes);
}
