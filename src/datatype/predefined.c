#include "datatype/predefined.h"

#include "base/error.h"
#include "base/handle.h"
#include "datatype/construct.h"
#include "datatype/signature.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

_Static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4,
               "the table below is for 64-bit Linux");
#define NUMBER_CHAR (CHAR_MIN < 0 ? NUMBER_INT8 : NUMBER_UINT8)

/* A code is a place in `named`. */
enum { NAMED_LIMIT = 96 };

struct predefined_type {
    struct datatype type;
    struct predefined facts;
};

static struct predefined_type named[NAMED_LIMIT];
static int named_count;

/* The types made for Fortran kinds, so that asking again gives the same handle. */
static struct datatype **made;
static int made_count;

static const int8_t number_sizes[NUMBERS] = {1, 2, 4, 8, 16, 1, 2, 4, 8, 2, 2, 4, 8, 16, 16};

struct datatype *pair_value(const struct datatype *pair)
{
    return pair->parts[0].type;
}

struct datatype *pair_index(const struct datatype *pair)
{
    return pair->parts[pair->part_count - 1].type;
}

static void named_bind(struct datatype *type, MPI_Datatype handle)
{
    type->handle = HANDLE_VALUE(handle);
    type->plain = type->dense && !settings.check;
    handle_predefine(HANDLE_DATATYPE, type->handle, type);
    named_count++;
}

struct basic_row {
    MPI_Datatype handle;
    struct predefined facts;
};
#define BASIC(handle, family, number, external_size)                                               \
    {                                                                                              \
        handle,                                                                                    \
        {                                                                                          \
#handle, FAMILY_##family, NUMBER_##number, external_size, 0                            \
        }                                                                                          \
    }

static void basics_bind(const struct basic_row *rows, size_t count)
{
    for (const struct basic_row *row = rows; row < rows + count; row++) {
        struct predefined_type *home = &named[named_count];
        bool marker = row->facts.external_size == 0;
        int part = marker ? 0 : number_sizes[row->facts.number];
        int size = row->facts.family == FAMILY_COMPLEX ? 2 * part : part;
        home->facts = row->facts;
        home->facts.code = named_count;
        home->type = (struct datatype){.size = size,
                                       .extent = size,
                                       .true_extent = size,
                                       .dense = true,
                                       .one_run = true,
                                       .committed = true,
                                       .predefined = true,
                                       .element = marker ? NULL : &home->type,
                                       .facts = &home->facts,
                                       .basic_count = !marker,
                                       .external_size = row->facts.external_size,
                                       .alignment = MAX(part, 1)};
        named_bind(&home->type, row->handle);
    }
}

static void standard_basics_bind(void)
{
    /* Fortran's sized types come before MPI_BYTE, so that datatype_of_size() finds them. */
    const struct basic_row rows[] = {
        BASIC(MPI_LOGICAL1, LOGICAL, INT8, 1),
        BASIC(MPI_LOGICAL2, LOGICAL, INT16, 2),
        BASIC(MPI_LOGICAL4, LOGICAL, INT32, 4),
        BASIC(MPI_LOGICAL8, LOGICAL, INT64, 8),
        BASIC(MPI_LOGICAL16, LOGICAL, INT128, 16),
        BASIC(MPI_INTEGER1, INTEGER, INT8, 1),
        BASIC(MPI_INTEGER2, INTEGER, INT16, 2),
        BASIC(MPI_INTEGER4, INTEGER, INT32, 4),
        BASIC(MPI_INTEGER8, INTEGER, INT64, 8),
        BASIC(MPI_INTEGER16, INTEGER, INT128, 16),
        BASIC(MPI_REAL2, REAL, HALF, 2),
        BASIC(MPI_REAL4, REAL, FLOAT, 4),
        BASIC(MPI_REAL8, REAL, DOUBLE, 8),
        BASIC(MPI_REAL16, REAL, QUAD, 16),
        BASIC(MPI_COMPLEX4, COMPLEX, HALF, 4),
        BASIC(MPI_COMPLEX8, COMPLEX, FLOAT, 8),
        BASIC(MPI_COMPLEX16, COMPLEX, DOUBLE, 16),
        BASIC(MPI_COMPLEX32, COMPLEX, QUAD, 32),
        BASIC(MPI_BYTE, BYTE, UINT8, 1),
        BASIC(MPI_PACKED, OPAQUE, UINT8, 1),
        BASIC(MPI_WCHAR, OPAQUE, UINT32, 2),
        BASIC(MPI_INT8_T, INTEGER, INT8, 1),
        BASIC(MPI_INT16_T, INTEGER, INT16, 2),
        BASIC(MPI_INT32_T, INTEGER, INT32, 4),
        BASIC(MPI_INT64_T, INTEGER, INT64, 8),
        BASIC(MPI_UINT8_T, INTEGER, UINT8, 1),
        BASIC(MPI_UINT16_T, INTEGER, UINT16, 2),
        BASIC(MPI_UINT32_T, INTEGER, UINT32, 4),
        BASIC(MPI_UINT64_T, INTEGER, UINT64, 8),
        BASIC(MPI_CHAR, INTEGER, CHAR, 1),
        BASIC(MPI_SIGNED_CHAR, INTEGER, INT8, 1),
        BASIC(MPI_UNSIGNED_CHAR, INTEGER, UINT8, 1),
        BASIC(MPI_SHORT, INTEGER, INT16, 2),
        BASIC(MPI_UNSIGNED_SHORT, INTEGER, UINT16, 2),
        BASIC(MPI_INT, INTEGER, INT32, 4),
        BASIC(MPI_UNSIGNED, INTEGER, UINT32, 4),
        BASIC(MPI_LONG, INTEGER, INT64, 4),
        BASIC(MPI_UNSIGNED_LONG, INTEGER, UINT64, 4),
        BASIC(MPI_LONG_LONG_INT, INTEGER, INT64, 8),
        BASIC(MPI_UNSIGNED_LONG_LONG, INTEGER, UINT64, 8),
        BASIC(MPI_AINT, INTEGER, INT64, 8),
        BASIC(MPI_OFFSET, INTEGER, INT64, 8),
        BASIC(MPI_COUNT, INTEGER, INT64, 8),
        BASIC(MPI_INTEGER, INTEGER, INT32, 4),
        BASIC(MPI_CHARACTER, INTEGER, CHAR, 1),
        BASIC(MPI_FLOAT, REAL, FLOAT, 4),
        BASIC(MPI_DOUBLE, REAL, DOUBLE, 8),
        BASIC(MPI_LONG_DOUBLE, REAL, LONG_DOUBLE, 16),
        BASIC(MPI_REAL, REAL, FLOAT, 4),
        BASIC(MPI_DOUBLE_PRECISION, REAL, DOUBLE, 8),
        BASIC(MPI_C_COMPLEX, COMPLEX, FLOAT, 8),
        BASIC(MPI_C_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
        BASIC(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
        BASIC(MPI_CXX_FLOAT_COMPLEX, COMPLEX, FLOAT, 8),
        BASIC(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
        BASIC(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
        BASIC(MPI_COMPLEX, COMPLEX, FLOAT, 8),
        BASIC(MPI_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
        BASIC(MPI_C_BOOL, LOGICAL, UINT8, 1),
        BASIC(MPI_CXX_BOOL, LOGICAL, UINT8, 1),
        BASIC(MPI_LOGICAL, LOGICAL, INT32, 4),
    };
    basics_bind(rows, COUNT_OF(rows));
}

static void pair_bind(MPI_Datatype handle, const char *name, MPI_Datatype value_handle,
                      MPI_Datatype index_handle)
{
    struct datatype *value = datatype_predefined(value_handle);
    struct datatype *index = datatype_predefined(index_handle);
    struct builder builder = builder_begin();
    builder_add(&builder, value, 0, 1, 0);
    builder_add(&builder, index, ROUND_UP(value->size, index->alignment), 1, 0);
    struct datatype *derived = builder_finish(&builder);
    struct predefined_type *home = &named[named_count];
    *home = (struct predefined_type){*derived,
                                     {name, FAMILY_PAIR, value->facts->number, 0, named_count}};
    free(derived);
    home->type.facts = &home->facts;
    home->type.element = &home->type;
    home->type.predefined = home->type.committed = true;
    named_bind(&home->type, handle);
}

/* What only some ABIs have comes last, so that the other codes are the same in all. */
static void extras_bind(void)
{
#ifdef MPIX_C_FLOAT16
    basics_bind(&(struct basic_row)BASIC(MPIX_C_FLOAT16, REAL, HALF, 2), 1);
#endif
#ifdef MPI_LB
    const struct basic_row markers[] = {BASIC(MPI_LB, OPAQUE, UINT8, 0),
                                        BASIC(MPI_UB, OPAQUE, UINT8, 0)};
    basics_bind(markers, COUNT_OF(markers));
    datatype_predefined(MPI_LB)->explicit_lower = true;
    datatype_predefined(MPI_UB)->explicit_upper = true;
#endif
#ifdef MPIX_BFLOAT16
    basics_bind(&(struct basic_row)BASIC(MPIX_BFLOAT16, REAL, BFLOAT, 2), 1);
#endif
#ifdef MPI_2COMPLEX /* MPI_MINLOC and MPI_MAXLOC order these by their real parts */
    pair_bind(MPI_2COMPLEX, "MPI_2COMPLEX", MPI_COMPLEX, MPI_COMPLEX);
    pair_bind(MPI_2DOUBLE_COMPLEX, "MPI_2DOUBLE_COMPLEX", MPI_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX);
#endif
}

void datatype_start(void)
{
    if (named_count > 0)
        return;
    standard_basics_bind();
#define PAIR(handle, value, index) pair_bind(handle, #handle, value, index)
    PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT);
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT);
    PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT);
    PAIR(MPI_2INT, MPI_INT, MPI_INT);
    PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT);
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT);
    PAIR(MPI_2REAL, MPI_REAL, MPI_REAL);
    PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION);
    PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER);
#undef PAIR
    extras_bind();
}

struct datatype *datatype_predefined(MPI_Datatype handle)
{
    return handle_find(HANDLE_DATATYPE, HANDLE_VALUE(handle));
}

struct datatype *datatype_of_pair(const struct datatype *value, const struct datatype *index)
{
    for (int i = 0; i < named_count; i++) {
        struct datatype *type = &named[i].type;
        if (type->facts->family == FAMILY_PAIR && pair_value(type) == value &&
            pair_index(type) == index)
            return type;
    }
    return NULL;
}

struct datatype *datatype_of_size(enum family family, int64_t size)
{
    for (int i = 0; named[i].type.handle != HANDLE_VALUE(MPI_BYTE); i++)
        if (named[i].facts.family == family && named[i].type.size == size)
            return &named[i].type;
    return NULL;
}

/* gfortran's kinds, narrowest first. */
static struct datatype *kind_select(int combiner, int precision, int range)
{
    const struct {
        int precision, range;
        MPI_Datatype real, complex;
    } reals[] = {
        {FLT_DIG, -FLT_MIN_10_EXP, MPI_REAL4, MPI_COMPLEX8},
        {DBL_DIG, -DBL_MIN_10_EXP, MPI_REAL8, MPI_COMPLEX16},
        {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
        {33, 4931, MPI_REAL16, MPI_COMPLEX32},
    };
    static const int integer_ranges[] = {2, 4, 9, 18, 38};
    if (combiner == MPI_COMBINER_F90_INTEGER) {
        for (size_t i = 0; i < COUNT_OF(integer_ranges); i++)
            if (range <= integer_ranges[i])
                return datatype_of_size(FAMILY_INTEGER, (int64_t)1 << i);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        if (precision <= reals[i].precision && range <= reals[i].range)
            return datatype_predefined(combiner == MPI_COMBINER_F90_REAL ? reals[i].real
                                                                         : reals[i].complex);
    return NULL;
}

int datatype_of_kind(int combiner, int precision, int range, struct datatype **type)
{
    bool integer = combiner == MPI_COMBINER_F90_INTEGER;
    for (int i = 0; i < made_count; i++) {
        const struct recipe *recipe = made[i]->recipe;
        if (recipe->combiner == combiner && recipe_number(recipe, !integer) == range &&
            (integer || recipe_number(recipe, 0) == precision)) {
            *type = made[i];
            return MPI_SUCCESS;
        }
    }
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "a Fortran kind needs a precision or a range, but has neither");
    struct datatype *same = kind_select(combiner, precision == MPI_UNDEFINED ? 0 : precision,
                                        range == MPI_UNDEFINED ? 0 : range);
    if (!same)
        return fail(MPI_ERR_ARG, "no Fortran kind is that wide: integers reach a range of 38, and "
                                 "reals a precision of 33 and a range of 4931");
    struct recipe *recipe = recipe_new(combiner, false, 0);
    if (!integer)
        recipe_add_number(recipe, ARGUMENT_INTEGER, precision);
    recipe_add_number(recipe, ARGUMENT_INTEGER, range);
    struct predefined_type *home = memory_copy_of(same, sizeof *home);
    home->facts.name = "";
    home->type.facts = &home->facts;
    home->type.name = NULL;
    home->type.attributes = (struct list){0};
    home->type.recipe = recipe;
    home->type.handle = handle_new(HANDLE_DATATYPE, &home->type);
    made = memory_resize(made, (size_t)(made_count + 1) * sizeof(struct datatype *));
    *type = made[made_count++] = &home->type;
    return MPI_SUCCESS;
}

int datatype_code(const struct datatype *predefined)
{
    return predefined->facts->code;
}

struct datatype *datatype_of_code(int64_t code)
{
    return code >= 0 && code < named_count ? &named[code].type : NULL;
}

const char *datatype_describe(const struct datatype *type)
{
    if (type->name && *type->name)
        return type->name;
    if (!type->facts)
        return "a derived datatype";
    return *type->facts->name ? type->facts->name : "an unnamed predefined datatype";
}
