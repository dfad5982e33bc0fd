/* The life of a derived datatype: gathering its layout, signature and bounds, and ending it. */
#include "base/handle.h"
#include "datatype/construct.h"
#include "datatype/layout.h"
#include "datatype/signature.h"

#include <stdlib.h>

struct builder builder_begin(void)
{
    struct datatype *type = memory_zeroed(1, sizeof *type);
    type->references = 1;
    type->alignment = 1;
    type->layout = layout_new();
    return (struct builder){.type = type};
}

static void bound_include(struct bound *bound, int64_t value, bool explicit, bool upper)
{
    if (bound->explicit && !explicit)
        return;
    bool beyond = upper ? value > bound->value : value < bound->value;
    if (!bound->known || explicit != bound->explicit || beyond)
        *bound = (struct bound){value, true, explicit};
}

static void builder_add_signature(struct builder *builder, struct datatype *type, int64_t count)
{
    struct datatype *whole = builder->type;
    whole->element =
        whole->part_count == 0 || whole->element == type->element ? type->element : NULL;
    whole->basic_count += count * type->basic_count;
    whole->external_size += count * type->external_size;
    if (type->part_count == 1) {
        count *= type->parts[0].count;
        type = type->parts[0].type;
    }
    if (whole->part_count > 0 && whole->parts[whole->part_count - 1].type == type) {
        whole->parts[whole->part_count - 1].count += count;
        return;
    }
    if (whole->part_count == builder->part_capacity) {
        builder->part_capacity = 2 * builder->part_capacity + 1;
        whole->parts =
            memory_resize(whole->parts, (size_t)builder->part_capacity * sizeof *whole->parts);
    }
    whole->parts[whole->part_count++] = (struct signature_part){type, count};
    whole->part_depth = MAX(whole->part_depth, type->part_depth + 1);
    datatype_retain(type);
}

static bool builder_add_bytes(struct builder *builder, struct datatype *type, int64_t displacement,
                              int64_t count, int64_t stride)
{
    int64_t bytes;
    if (__builtin_mul_overflow(count, type->size, &bytes))
        return false;
    struct block block = block_of_elements(type, count, stride);
    if (__builtin_add_overflow(block.displacement, displacement, &block.displacement))
        return false;
    layout_append(builder->type->layout, block);
    if (builder->type->layout->overflowed)
        return false;
    builder_add_signature(builder, type, count);
    builder->type->alignment = MAX(builder->type->alignment, type->alignment);
    return true;
}

void builder_add(struct builder *builder, struct datatype *type, int64_t displacement,
                 int64_t count, int64_t stride)
{
    builder->failed |= !type;
    if (!type || builder->failed || count == 0)
        return;
    int64_t lower = type->lower_bound, upper = lower + type->extent;
    builder->failed =
        !range_repeat(&lower, &upper, displacement, count, stride) ||
        (type->size > 0 && !builder_add_bytes(builder, type, displacement, count, stride));
    if (type->size > 0 || type->explicit_lower)
        bound_include(&builder->lower, lower, type->explicit_lower, false);
    if (type->size > 0 || type->explicit_upper)
        bound_include(&builder->upper, upper, type->explicit_upper, true);
}

void builder_resize(struct builder *builder, int64_t lower_bound, int64_t extent)
{
    builder->lower = builder->upper = (struct bound){lower_bound, true, true};
    builder->failed |= __builtin_add_overflow(lower_bound, extent, &builder->upper.value);
}

static bool builder_settle_bounds(const struct builder *builder)
{
    struct datatype *type = builder->type;
    type->lower_bound = builder->lower.value;
    type->explicit_lower = builder->lower.explicit;
    type->explicit_upper = builder->upper.explicit;
    if (__builtin_sub_overflow(builder->upper.value, builder->lower.value, &type->extent))
        return false;
    int64_t excess = type->explicit_upper ? 0 : type->extent % type->alignment, upper;
    return excess <= 0 ||
           (!__builtin_add_overflow(type->extent, type->alignment - excess, &type->extent) &&
            !__builtin_add_overflow(type->lower_bound, type->extent, &upper));
}

struct datatype *builder_finish(struct builder *builder)
{
    struct datatype *type = builder->type;
    struct layout *layout = type->layout = layout_finish(type->layout);
    if (builder->failed || layout->overflowed || layout->depth > LAYOUT_DEPTH_LIMIT ||
        !builder_settle_bounds(builder)) {
        datatype_release(type);
        return NULL;
    }
    type->size = layout->size;
    type->true_lower_bound = layout->low;
    type->true_extent = layout->high - layout->low;
    type->one_run = layout->count <= 1 && !layout->repeats;
    type->dense = type->one_run && type->extent == type->size;
    if (type->one_run) {
        layout_release(layout);
        type->layout = NULL;
    }
    return type;
}

MPI_Datatype datatype_publish(struct datatype *type)
{
    datatype_retain(type);
    type->program_references++;
    return HANDLE_AS(MPI_Datatype, type->handle);
}

/* Types are ended from a list, not by recursion, since a chain of them may be of any length. */
void datatype_destroy(struct datatype *type)
{
    static struct datatype *doomed;
    static bool destroying;
    type->element = doomed;
    doomed = type;
    if (destroying)
        return;
    destroying = true;
    while (doomed) {
        type = doomed;
        doomed = type->element;
        if (type->handle)
            handle_free(type->handle);
        for (int64_t i = 0; i < type->part_count; i++)
            datatype_release(type->parts[i].type);
        recipe_free(type->recipe);
        layout_release(type->layout);
        free(type->parts);
        free(type->name);
        free(type);
    }
    destroying = false;
}

bool datatype_span(const struct datatype *type, int64_t count, int64_t *low, int64_t *high)
{
    int64_t bytes;
    *low = *high = 0;
    if (count < 0 || __builtin_mul_overflow(count, type->size, &bytes))
        return false;
    if (bytes == 0)
        return true;
    *low = type->true_lower_bound;
    *high = *low + type->true_extent;
    return range_repeat(low, high, 0, count, type->extent);
}
