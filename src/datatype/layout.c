#include "datatype/layout.h"

#include <stdlib.h>

/* A layout this short is copied into its parent, where its runs may join their neighbours. */
enum { SPLICE_LIMIT = 8 };

/* Grains are listed for at least this many runs, if the list is no larger than `places`. */
enum { GRAINED_RUNS_LEAST = 16, GRAINS_A_RUN = sizeof(struct block_place) / sizeof(uint32_t) };

bool range_repeat(int64_t *low, int64_t *high, int64_t displacement, int64_t count, int64_t stride)
{
    int64_t reach;
    return !__builtin_mul_overflow(count - 1, stride, &reach) &&
           !__builtin_add_overflow(*low, displacement, low) &&
           !__builtin_add_overflow(*high, displacement, high) &&
           !__builtin_add_overflow(*low, MIN(reach, 0), low) &&
           !__builtin_add_overflow(*high, MAX(reach, 0), high);
}

static bool repeat_is_run(const struct repeat *repeat)
{
    return !repeat->inner && (repeat->count == 1 || repeat->stride == repeat->each);
}

struct block block_of_elements(const struct datatype *type, int64_t count, int64_t stride)
{
    struct block block = {0, {count, stride, type->size, type->layout}};
    if (!type->layout) {
        block.displacement = type->true_lower_bound;
    } else if (type->layout->count == 1) {
        struct block only = layout_block(type->layout, 0);
        int64_t period;
        if (count == 1 ||
            (!__builtin_mul_overflow(only.repeat.count, only.repeat.stride, &period) &&
             period == stride)) {
            block = only;
            block.repeat.count *= count;
        }
    }
    if (repeat_is_run(&block.repeat))
        block.repeat = (struct repeat){1, 0, count * type->size, NULL};
    return block;
}

struct layout *layout_new(void)
{
    struct layout *layout = memory_zeroed(1, sizeof *layout);
    layout->references = 1;
    layout->places = memory_zeroed(1, sizeof *layout->places);
    return layout;
}

static void layout_resize(struct layout *layout, int64_t capacity)
{
    layout->capacity = capacity;
    layout->places =
        memory_resize(layout->places, (size_t)(capacity + 1) * sizeof(struct block_place));
    if (layout->repeats)
        layout->repeats = memory_resize(layout->repeats, (size_t)capacity * sizeof(struct repeat));
}

static void layout_spell_out_repeats(struct layout *layout)
{
    struct repeat *repeats = memory_allocate((size_t)layout->capacity * sizeof *repeats);
    for (int64_t i = 0; i < layout->count; i++)
        repeats[i] = layout_block(layout, i).repeat;
    layout->repeats = repeats;
}

static bool layout_ends_with_run_before(const struct layout *layout, int64_t displacement)
{
    if (layout->count == 0)
        return false;
    struct block last = layout_block(layout, layout->count - 1);
    return repeat_is_run(&last.repeat) && last.displacement + last.repeat.each == displacement;
}

static void layout_push(struct layout *layout, struct block block)
{
    int64_t bytes = block.repeat.count * block.repeat.each;
    bool run = repeat_is_run(&block.repeat);
    if (run && layout_ends_with_run_before(layout, block.displacement)) {
        if (layout->repeats)
            layout->repeats[layout->count - 1].each += bytes;
    } else {
        if (layout->count == layout->capacity)
            layout_resize(layout, 2 * layout->capacity + 1);
        if (!run && !layout->repeats)
            layout_spell_out_repeats(layout);
        if (layout->repeats)
            layout->repeats[layout->count] =
                run ? (struct repeat){1, 0, bytes, NULL} : block.repeat;
        layout->places[layout->count++].displacement = block.displacement;
    }
    layout->size += bytes;
    layout->places[layout->count].start = layout->size;
    if (block.repeat.inner) {
        block.repeat.inner->references++;
        layout->depth = MAX(layout->depth, block.repeat.inner->depth + 1);
    }
}

void layout_append(struct layout *layout, struct block block)
{
    const struct layout *inner = block.repeat.inner;
    int64_t low = inner ? inner->low : 0, high = inner ? inner->high : block.repeat.each, size;
    if (!range_repeat(&low, &high, block.displacement, block.repeat.count, block.repeat.stride) ||
        __builtin_mul_overflow(block.repeat.count, block.repeat.each, &size) ||
        __builtin_add_overflow(size, layout->size, &size)) {
        layout->overflowed = true;
        return;
    }
    layout->low = layout->count ? MIN(layout->low, low) : low;
    layout->high = layout->count ? MAX(layout->high, high) : high;
    layout->overflowed |= __builtin_sub_overflow(layout->high, layout->low, &size);
    if (!inner || block.repeat.count > 1 || inner->count > SPLICE_LIMIT) {
        layout_push(layout, block);
        return;
    }
    for (int64_t i = 0; i < inner->count; i++) {
        struct block part = layout_block(inner, i);
        if (__builtin_add_overflow(part.displacement, block.displacement, &part.displacement))
            layout->overflowed = true;
        else
            layout_push(layout, part);
    }
}

/* Whether the blocks are single items of one shape, evenly spaced: a vector made the long way. */
static bool layout_is_regular(const struct layout *layout, int64_t *stride)
{
    struct repeat first = layout_block(layout, 0).repeat;
    for (int64_t i = 1; i < layout->count; i++) {
        struct block block = layout_block(layout, i);
        int64_t step;
        if (block.repeat.count != 1 || block.repeat.each != first.each ||
            block.repeat.inner != first.inner ||
            __builtin_sub_overflow(block.displacement, layout->places[i - 1].displacement, &step) ||
            (i > 1 && step != *stride))
            return false;
        *stride = step;
    }
    return first.count == 1;
}

/* The greatest common divisor of the runs' lengths. */
static int64_t layout_grain_bytes(const struct layout *layout)
{
    int64_t grain = layout->places[1].start;
    for (int64_t i = 1; i < layout->count; i++) {
        int64_t bytes = layout->places[i + 1].start - layout->places[i].start;
        while (bytes != 0 && bytes != grain) {
            int64_t rest = grain % bytes;
            grain = bytes;
            bytes = rest;
        }
    }
    return grain;
}

static void layout_list_grains(struct layout *layout)
{
    if (layout->repeats || layout->overflowed || layout->count < GRAINED_RUNS_LEAST ||
        layout->high - layout->low > UINT32_MAX)
        return;
    int64_t grain = layout_grain_bytes(layout), count = layout->size / grain;
    if (count > GRAINS_A_RUN * layout->count)
        return;
    uint32_t *next = layout->grains = memory_allocate((size_t)count * sizeof *next);
    layout->grain_bytes = grain;
    for (const struct block_place *run = layout->places; run < layout->places + layout->count;
         run++)
        for (int64_t at = 0; at < run[1].start - run->start; at += grain)
            *next++ = (uint32_t)(run->displacement - layout->low + at);
}

struct layout *layout_finish(struct layout *layout)
{
    int64_t stride = 0;
    if (layout->count < 2 || layout->overflowed || !layout_is_regular(layout, &stride)) {
        if (layout->capacity > layout->count)
            layout_resize(layout, layout->count);
        layout_list_grains(layout);
        return layout;
    }
    struct block block = layout_block(layout, 0);
    block.repeat.count = layout->count;
    block.repeat.stride = stride;
    struct layout *regular = layout_new();
    layout_append(regular, block);
    layout_release(layout);
    return regular;
}

void layout_release(struct layout *layout)
{
    if (!layout || --layout->references > 0)
        return;
    for (int64_t i = 0; layout->repeats && i < layout->count; i++)
        layout_release(layout->repeats[i].inner);
    free(layout->places);
    free(layout->repeats);
    free(layout->grains);
    free(layout);
}
