/* The tags of a context's receives and probes from any source, by their order. Each holder walks
 * them at its own pace, so that a new one costs nothing for each holder. */
#pragma once

#include "base/base.h"

/* All zeroes is empty. */
struct wildcards {
    struct wildcard {
        uint64_t order;
        int tag;
        bool gone;
    } * each;
    size_t count, capacity;
    size_t first_live, live;
};

/* Orders must rise. */
void wildcards_add(struct wildcards *wildcards, uint64_t order, int tag);

/* Does nothing if that order was never added. */
void wildcards_remove(struct wildcards *wildcards, uint64_t order);

/* Sets `tag` to that of the first at or after `*cursor`, and moves the cursor past it. */
bool wildcards_next(const struct wildcards *wildcards, uint64_t *cursor, int *tag);
