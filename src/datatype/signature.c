#include "datatype/signature.h"

#include "datatype/predefined.h"

#include <stdlib.h>

static int64_t measure_of(const struct datatype *type, enum measure measure)
{
    if (measure == MEASURE_BYTES)
        return type->size;
    return measure == MEASURE_BASICS ? type->basic_count : type->external_size;
}

int64_t signature_convert(const struct datatype *type, int64_t amount, enum measure from,
                          enum measure to, int64_t *rest)
{
    int64_t result = 0, more;
    *rest = amount;
    while (type->size > 0) {
        if (__builtin_mul_overflow(*rest / measure_of(type, from), measure_of(type, to), &more) ||
            __builtin_add_overflow(result, more, &result))
            return -1;
        *rest %= measure_of(type, from);
        if (*rest == 0 || type->part_count == 0)
            break;
        const struct signature_part *part = type->parts;
        for (; part->count * measure_of(part->type, from) <= *rest; part++) {
            *rest -= part->count * measure_of(part->type, from);
            if (__builtin_add_overflow(result, part->count * measure_of(part->type, to), &result))
                return -1;
        }
        type = part->type;
    }
    return result;
}

/* A type whose parts are being visited, round and round until its bytes are used up. */
struct signature_level {
    const struct datatype *type;
    int64_t next_part, bytes;
};

/* The levels are kept in an array, not on the call stack, since there may be any number. */
void signature_each(const struct datatype *type, int64_t bytes,
                    void (*visit)(void *argument, const struct datatype *basic, int64_t count),
                    void *argument)
{
    struct signature_level few[16], *levels = few;
    if (type->part_depth >= (int64_t)COUNT_OF(few))
        levels = memory_allocate((size_t)(type->part_depth + 1) * sizeof *levels);
    for (int64_t depth = 0;;) {
        while (type->part_count == 1)
            type = type->parts[0].type;
        if (type->part_count > 0)
            levels[depth++] = (struct signature_level){type, 0, bytes};
        else if (type->size > 0 && bytes >= type->size)
            visit(argument, type, bytes / type->size);
        while (depth > 0 && levels[depth - 1].bytes <= 0)
            depth--;
        if (depth == 0)
            break;
        struct signature_level *level = &levels[depth - 1];
        const struct signature_part *part = &level->type->parts[level->next_part];
        level->next_part = (level->next_part + 1) % level->type->part_count;
        type = part->type;
        bytes = MIN(level->bytes, part->count * type->size);
        level->bytes -= bytes;
    }
    if (levels != few)
        free(levels);
}

/* Hashes runs of equal types, joined first, so that it does not matter how they were grouped. */
struct signature_hash {
    uint64_t value;
    int code;
    int64_t count;
    bool untyped;
};

static void hash_end_run(struct signature_hash *hash)
{
    hash->value =
        (hash->value ^ ((uint64_t)hash->count << 8 | (uint64_t)hash->code)) * 0x9e3779b97f4a7c15U;
    hash->value ^= hash->value >> 29;
    hash->count = 0;
}

static void hash_add(void *argument, const struct datatype *basic, int64_t count)
{
    struct signature_hash *hash = argument;
    if (hash->count > 0 && hash->code != basic->facts->code)
        hash_end_run(hash);
    hash->code = basic->facts->code;
    hash->count += count;
    hash->untyped |=
        basic == datatype_predefined(MPI_BYTE) || basic == datatype_predefined(MPI_PACKED);
}

uint64_t data_signature(const struct data *data, int64_t bytes)
{
    if (!data->type || bytes == 0)
        return 0;
    struct signature_hash hash = {0};
    signature_each(data->type, bytes, hash_add, &hash);
    hash_end_run(&hash);
    return hash.untyped ? 0 : hash.value | 1;
}
