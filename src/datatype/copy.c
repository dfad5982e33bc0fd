/* Walks a range of packed bytes through a layout. The start is found by a division or a binary
 * search at each level, so no cursor is kept between calls. */
#include "datatype/layout.h"
#include "datatype/listed.h"
#include "datatype/strided.h"
#include "datatype/survey.h"

/* Small structures are copied a member at a time, over a tile of them that stays in the cache. */
enum { TILE_BYTES = 4096, TILE_LEAST = 4 };

struct layout_walk {
    enum { WALK_PACK, WALK_UNPACK, WALK_VISIT } action;
    char *packed;
    void (*visit)(void *argument, struct stripe stripe);
    void *argument;
};

/* Items that lie evenly spaced both in the user's memory and in the packed stream. */
struct items {
    char *address;
    int64_t stride;
    char *packed;
    int64_t packed_stride;
    int64_t count;
};

static void items_copy(const struct layout_walk *walk, struct items items, int64_t each,
                       const struct layout *inner)
{
    if (!inner && walk->action == WALK_PACK)
        strided_copy(items.packed, items.packed_stride, items.address, items.stride, each,
                     items.count);
    else if (!inner)
        strided_copy(items.address, items.stride, items.packed, items.packed_stride, each,
                     items.count);
    for (int64_t index = 0; inner && index < inner->count; index++) {
        struct block block = layout_block(inner, index);
        struct items across = {address_add(items.address, block.displacement), items.stride,
                               items.packed + inner->places[index].start, items.packed_stride,
                               items.count};
        struct items along = {across.address, block.repeat.stride, across.packed, block.repeat.each,
                              block.repeat.count};
        /* The longer of the two loops goes inside. */
        struct items inside = along.count < across.count ? across : along;
        struct items outside = along.count < across.count ? along : across;
        for (int64_t i = 0; i < outside.count; i++) {
            inside.address = address_add(outside.address, i * outside.stride);
            inside.packed = outside.packed + i * outside.packed_stride;
            items_copy(walk, inside, block.repeat.each, block.repeat.inner);
        }
    }
}

ALWAYS_INLINE void walk_run(struct layout_walk *walk, char *address, int64_t bytes)
{
    if (walk->action == WALK_VISIT) {
        walk->visit(walk->argument, (struct stripe){(int64_t)(uintptr_t)address, bytes, 1, 0});
        return;
    }
    char *packed = walk->packed;
    walk->packed += bytes;
    if (walk->action == WALK_PACK)
        bytes_copy(packed, address, bytes);
    else
        bytes_copy(address, packed, bytes);
}

static void walk_layout(struct layout_walk *walk, const struct layout *layout, char *address,
                        int64_t offset, int64_t bytes);

static void walk_repeat(struct layout_walk *walk, const struct repeat *repeat, char *address,
                        int64_t offset, int64_t bytes)
{
    int64_t each = repeat->each, index = offset < each ? 0 : offset / each;
    bool visiting = walk->action == WALK_VISIT;
    bool in_bulk = !repeat->inner || (!visiting && each <= TILE_BYTES / TILE_LEAST);
    offset -= index * each;
    while (bytes > 0) {
        char *item = address_add(address, index * repeat->stride);
        int64_t count = 1, taken = MIN(bytes, each - offset);
        if (in_bulk && offset == 0 && bytes - each >= each) {
            count = (repeat->inner ? MIN(bytes, TILE_BYTES) : bytes) / each;
            taken = count * each;
            if (visiting) {
                walk->visit(walk->argument,
                            (struct stripe){(int64_t)(uintptr_t)item, each, count, repeat->stride});
            } else {
                items_copy(walk, (struct items){item, repeat->stride, walk->packed, each, count},
                           each, repeat->inner);
                walk->packed += taken;
            }
        } else if (repeat->inner) {
            walk_layout(walk, repeat->inner, item, offset, taken);
        } else {
            walk_run(walk, address_add(item, offset), taken);
        }
        index += count;
        bytes -= taken;
        offset = 0;
    }
}

static int64_t layout_find(const struct layout *layout, int64_t offset)
{
    int64_t low = 0, high = offset ? layout->count : 1;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (layout->places[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void walk_blocks(struct layout_walk *walk, const struct layout *layout, char *address,
                        int64_t offset, int64_t bytes)
{
    const struct repeat *repeats = layout->repeats;
    const struct block_place *places = layout->places;
    int64_t end = offset + bytes;
    for (int64_t index = layout_find(layout, offset); offset < end; index++) {
        char *block = address_add(address, places[index].displacement);
        int64_t inside = offset - places[index].start, next = MIN(end, places[index + 1].start);
        if (repeats && (repeats[index].count > 1 || repeats[index].inner))
            walk_repeat(walk, &repeats[index], block, inside, next - offset);
        else
            walk_run(walk, address_add(block, inside), next - offset);
        offset = next;
    }
}

static void walk_grains(struct layout_walk *walk, const struct layout *layout, char *address,
                        int64_t offset, int64_t bytes)
{
    char *base = address_add(address, layout->low);
    int64_t each = layout->grain_bytes, inside = offset % each;
    const uint32_t *grain = layout->grains + offset / each;
    if (inside > 0) {
        int64_t taken = MIN(bytes, each - inside);
        walk_run(walk, base + *grain++ + inside, taken);
        bytes -= taken;
    }
    int64_t count = bytes / each;
    (walk->action == WALK_PACK ? listed_pack : listed_unpack)(walk->packed, base, grain, each,
                                                              count);
    walk->packed += count * each;
    if (bytes > count * each)
        walk_run(walk, base + grain[count], bytes - count * each);
}

static void walk_layout(struct layout_walk *walk, const struct layout *layout, char *address,
                        int64_t offset, int64_t bytes)
{
    if (layout->grains && walk->action != WALK_VISIT)
        walk_grains(walk, layout, address, offset, bytes);
    else
        walk_blocks(walk, layout, address, offset, bytes);
}

static void walk_data(struct layout_walk *walk, const struct data *data, int64_t offset,
                      int64_t bytes)
{
    if (bytes <= 0)
        return;
    if (!data->type) {
        walk_run(walk, address_add(data->base, offset), bytes);
        return;
    }
    int64_t count = (offset + bytes - 1) / data->type->size + 1;
    struct block block = block_of_elements(data->type, count, data->type->extent);
    walk_repeat(walk, &block.repeat, address_add(data->base, block.displacement), offset, bytes);
}

void data_gather(const struct data *data, int64_t offset, void *to, int64_t bytes)
{
    walk_data(&(struct layout_walk){.action = WALK_PACK, .packed = to}, data, offset, bytes);
}

void data_scatter(const struct data *data, int64_t offset, const void *from, int64_t bytes)
{
    walk_data(&(struct layout_walk){.action = WALK_UNPACK, .packed = (char *)from}, data, offset,
              bytes);
}

void data_each_stripe(const struct data *data, int64_t offset, int64_t bytes,
                      void (*visit)(void *argument, struct stripe stripe), void *argument)
{
    walk_data(&(struct layout_walk){WALK_VISIT, NULL, visit, argument}, data, offset, bytes);
}

struct run_visitor {
    void (*visit)(void *argument, char *address, int64_t bytes);
    void *argument;
};

static void stripe_visit_runs(void *argument, struct stripe stripe)
{
    const struct run_visitor *visitor = argument;
    for (int64_t i = 0; i < stripe.count; i++)
        visitor->visit(visitor->argument, address_add(NULL, stripe.start + i * stripe.stride),
                       stripe.each);
}

void data_each_run(const struct data *data, int64_t offset, int64_t bytes,
                   void (*visit)(void *argument, char *address, int64_t bytes), void *argument)
{
    data_each_stripe(data, offset, bytes, stripe_visit_runs,
                     &(struct run_visitor){visit, argument});
}

void data_copy(const struct data *to, const struct data *from)
{
    int64_t bytes = MIN(to->bytes, from->bytes);
    if (!to->type) {
        data_pack(from, 0, to->base, bytes);
    } else if (!from->type) {
        data_scatter(to, 0, from->base, bytes);
    } else {
        _Alignas(CACHE_LINE) char piece[8192];
        for (int64_t offset = 0; offset < bytes; offset += (int64_t)sizeof piece) {
            int64_t taken = MIN(bytes - offset, (int64_t)sizeof piece);
            data_gather(from, offset, piece, taken);
            data_scatter(to, offset, piece, taken);
        }
    }
}
