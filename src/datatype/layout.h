/* Where the bytes of one element lie: a list of blocks, each a run of bytes or something repeated
 * at a stride. Layouts are shared and never change, and repetition is never written out.
 *
 * Invariants: no block is empty, so `start` rises strictly; every displacement that can be reached
 * lies in [low, high), which did not overflow. */
#pragma once

#include "datatype/survey.h"

/* Bounds the recursion of every walk. */
enum { LAYOUT_DEPTH_LIMIT = 512 };

/* `count` items, `stride` apart. An item is `each` packed bytes: one run, or laid out as `inner`.
 */
struct repeat {
    int64_t count, stride, each;
    struct layout *inner;
};

struct block {
    int64_t displacement;
    struct repeat repeat;
};

struct block_place {
    int64_t displacement;
    int64_t start; /* the packed bytes before this block */
};

struct layout {
    int64_t references;
    int64_t count, size;
    int64_t low, high;
    int depth;
    bool overflowed;
    struct block_place *places; /* and one more, whose start is `size` */
    struct repeat *repeats;     /* NULL if every block is one run */
    int64_t capacity;
    /* Many short runs are also listed as grains of one size, which can be copied without a branch
     * for each: the offset of each grain from `low`, in packed order. Otherwise NULL. */
    uint32_t *grains;
    int64_t grain_bytes;
    struct type_survey survey; /* it has no runs until datatype_survey() has been here */
};

/* A layout is made by appending, and may be used once layout_finish() has returned it. */
struct layout *layout_new(void);
void layout_append(struct layout *layout, struct block block);
struct layout *layout_finish(struct layout *layout);
void layout_release(struct layout *layout); /* accepts NULL */

static inline struct block layout_block(const struct layout *layout, int64_t index)
{
    const struct block_place *place = &layout->places[index];
    struct repeat run = {1, 0, place[1].start - place->start, NULL};
    return (struct block){place->displacement, layout->repeats ? layout->repeats[index] : run};
}

/* `count` elements of a type that has bytes, as the simplest block that borrows from it. The packed
 * size must not overflow. */
struct block block_of_elements(const struct datatype *type, int64_t count, int64_t stride);

/* Widens [*low, *high) to cover `count` copies of itself, moved by `displacement`. False if that
 * overflows. */
bool range_repeat(int64_t *low, int64_t *high, int64_t displacement, int64_t count, int64_t stride);
