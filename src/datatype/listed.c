#include "datatype/listed.h"

#include <string.h>

struct listed_items {
    char *packed, *base;
    const uint32_t *offsets;
    int64_t count;
    bool packing;
};

/* An item is one move of `part` bytes, or two that overlap if it is up to twice as long. */
ALWAYS_INLINE void copy_in_parts(struct listed_items items, int64_t each, int64_t part, bool twice)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < items.count; i++) {
        char *packed = items.packed + i * each, *spread = items.base + items.offsets[i];
        char *to = items.packing ? packed : spread;
        const char *from = items.packing ? spread : packed;
        memcpy(to, from, (size_t)part);
        if (twice)
            memcpy(to + each - part, from + each - part, (size_t)part);
    }
}

ALWAYS_INLINE void copy_by_size(struct listed_items items, int64_t each)
{
    if (each == 8)
        copy_in_parts(items, 8, 8, false);
    else if (each == 4)
        copy_in_parts(items, 4, 4, false);
    else if (each == 1)
        copy_in_parts(items, 1, 1, false);
    else if (each < 4)
        copy_in_parts(items, each, 2, true);
    else if (each < 8)
        copy_in_parts(items, each, 4, true);
    else if (each <= 16)
        copy_in_parts(items, each, 8, true);
    else if (each <= 32)
        copy_in_parts(items, each, 16, true);
    else if (each <= 64)
        copy_in_parts(items, each, 32, true);
    else
        copy_in_parts(items, each, each, false);
}

void listed_pack(char *packed, char *base, const uint32_t *offsets, int64_t each, int64_t count)
{
    copy_by_size((struct listed_items){packed, base, offsets, count, true}, each);
}

void listed_unpack(char *packed, char *base, const uint32_t *offsets, int64_t each, int64_t count)
{
    copy_by_size((struct listed_items){packed, base, offsets, count, false}, each);
}
