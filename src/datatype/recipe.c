/* What each of the standard's constructors means. */
#include "datatype/construct.h"

#include <stdlib.h>

struct recipe *recipe_new(int combiner, bool wide, int64_t type_count)
{
    struct recipe *recipe = memory_allocate(sizeof *recipe);
    *recipe = (struct recipe){.combiner = combiner, .wide = wide};
    recipe->types = memory_zeroed((size_t)type_count, sizeof(struct datatype *));
    return recipe;
}

void recipe_free(struct recipe *recipe)
{
    if (!recipe)
        return;
    for (int64_t i = 0; i < recipe->type_count; i++)
        datatype_release(recipe->types[i]);
    free(recipe->types);
    free(recipe->numbers);
    free(recipe);
}

void recipe_add_type(struct recipe *recipe, struct datatype *type)
{
    datatype_retain(type);
    recipe->types[recipe->type_count++] = type;
}

int64_t *recipe_add_array(struct recipe *recipe, enum argument_kind kind, int64_t count)
{
    struct argument *next = &recipe->arguments[recipe->argument_count];
    int64_t first = recipe->argument_count++ ? next[-1].first + next[-1].count : 0;
    *next = (struct argument){kind, first, count};
    recipe->numbers = memory_resize(recipe->numbers, (size_t)(first + count) * sizeof(int64_t));
    return recipe->numbers + first;
}

void recipe_add_number(struct recipe *recipe, enum argument_kind kind, int64_t number)
{
    *recipe_add_array(recipe, kind, 1) = number;
}

static int64_t product(struct builder *builder, int64_t one, int64_t other)
{
    int64_t result;
    builder->failed |= __builtin_mul_overflow(one, other, &result);
    return result;
}

/* An argument in bytes, whether it was given in bytes or in extents. */
static int64_t bytes_at(struct builder *builder, const struct recipe *recipe, int argument,
                        int64_t index, const struct datatype *type)
{
    int64_t given = recipe_array(recipe, argument)[index];
    bool in_bytes = recipe->arguments[argument].kind == ARGUMENT_ADDRESS;
    return in_bytes ? given : product(builder, given, type->extent);
}

/* `count` blocks, `stride` apart, of `length` elements that are `step` apart. */
static void add_blocks(struct builder *builder, struct datatype *type, int64_t displacement,
                       int64_t count, int64_t stride, int64_t length, int64_t step)
{
    struct builder inner = builder_begin();
    builder_add(&inner, type, 0, count ? length : 0, step);
    struct datatype *block = builder_finish(&inner);
    builder_add(builder, block, displacement, count, stride);
    datatype_release(block);
}

/* The indexed constructors and the structure. */
static void add_list(struct builder *builder, const struct recipe *recipe,
                     struct datatype *const *types)
{
    bool one_length = recipe->combiner == MPI_COMBINER_INDEXED_BLOCK ||
                      recipe->combiner == MPI_COMBINER_HINDEXED_BLOCK;
    for (int64_t i = 0; i < recipe_number(recipe, 0); i++) {
        struct datatype *type = types[recipe->combiner == MPI_COMBINER_STRUCT ? i : 0];
        builder_add(builder, type, bytes_at(builder, recipe, 2, i, type),
                    recipe_array(recipe, 1)[one_length ? 0 : i], type->extent);
    }
}

/* The indices chosen in one dimension of an array: blocks of `length` every `period` from `first`,
 * of which the last is cut short at `size`. */
struct selection {
    int64_t size, first, length, period;
};

static struct selection subarray_selection(const struct recipe *recipe, int64_t dimension)
{
    int64_t size = recipe_array(recipe, 1)[dimension];
    return (struct selection){size, recipe_array(recipe, 3)[dimension],
                              recipe_array(recipe, 2)[dimension], size};
}

/* `later` is the product of the grid's later dimensions. */
static struct selection darray_selection(const struct recipe *recipe, int64_t dimension,
                                         int64_t later)
{
    const int64_t *grid = recipe_array(recipe, 6);
    int64_t size = recipe_array(recipe, 3)[dimension];
    int64_t distribution = recipe_array(recipe, 4)[dimension];
    int64_t length = recipe_array(recipe, 5)[dimension];
    if (distribution == MPI_DISTRIBUTE_NONE)
        return (struct selection){size, 0, size, size};
    if (length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (size - 1) / grid[dimension] + 1;
    /* The grid of processes is row-major, whatever the array's order. */
    int64_t coordinate = recipe_number(recipe, 1) / later, period, first;
    if (__builtin_mul_overflow(coordinate % grid[dimension], length, &first))
        first = size;
    if (__builtin_mul_overflow(grid[dimension], length, &period))
        period = size;
    return (struct selection){size, MIN(first, size), MIN(length, size), MIN(period, size)};
}

/* Gives up the reference to `type`. */
static struct datatype *array_dimension(struct datatype *type, struct selection chosen)
{
    struct builder builder = builder_begin();
    int64_t step = type->extent, extent = product(&builder, chosen.size, step);
    int64_t room = chosen.size - chosen.first;
    if (!builder.failed && chosen.length > 0) {
        int64_t whole = room / chosen.period, rest = room % chosen.period;
        if (rest >= chosen.length) {
            whole++;
            rest = 0;
        }
        add_blocks(&builder, type, chosen.first * step, whole, chosen.period * step, chosen.length,
                   step);
        builder_add(&builder, type, (chosen.size - rest) * step, rest, step);
    }
    builder_resize(&builder, 0, extent);
    datatype_release(type);
    return builder_finish(&builder);
}

static struct datatype *array_follow(const struct recipe *recipe, struct datatype *type)
{
    bool distributed = recipe->combiner == MPI_COMBINER_DARRAY;
    bool fortran = recipe_number(recipe, recipe->argument_count - 1) == MPI_ORDER_FORTRAN;
    int64_t dimensions = recipe_number(recipe, distributed ? 2 : 0);
    int64_t passed = 1; /* the product of the grid's dimensions so far */
    datatype_retain(type);
    for (int64_t i = 0; i < dimensions && type; i++) {
        int64_t dimension = fortran ? i : dimensions - 1 - i;
        int64_t before = passed;
        passed *= distributed ? recipe_array(recipe, 6)[dimension] : 1;
        int64_t later = fortran ? recipe_number(recipe, 0) / passed : before;
        type = array_dimension(type, distributed ? darray_selection(recipe, dimension, later)
                                                 : subarray_selection(recipe, dimension));
    }
    return type;
}

struct datatype *recipe_follow(const struct recipe *recipe, struct datatype *const *types)
{
    if (recipe->combiner == MPI_COMBINER_SUBARRAY || recipe->combiner == MPI_COMBINER_DARRAY)
        return array_follow(recipe, types[0]);
    struct builder builder = builder_begin();
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
        builder_add(&builder, types[0], 0, 1, 0);
        break;
    case MPI_COMBINER_RESIZED:
        builder_add(&builder, types[0], 0, 1, 0);
        builder_resize(&builder, recipe_number(recipe, 0), recipe_number(recipe, 1));
        break;
    case MPI_COMBINER_CONTIGUOUS:
        builder_add(&builder, types[0], 0, recipe_number(recipe, 0), types[0]->extent);
        break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
        add_blocks(&builder, types[0], 0, recipe_number(recipe, 0),
                   bytes_at(&builder, recipe, 2, 0, types[0]), recipe_number(recipe, 1),
                   types[0]->extent);
        break;
    default:
        add_list(&builder, recipe, types);
    }
    return builder_finish(&builder);
}
