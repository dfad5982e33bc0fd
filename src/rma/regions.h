/* The memory attached to a dynamic window: ranges of addresses that never overlap. All zeroes is an
 * empty set. Adding, removing and looking up take a time logarithmic in their number. */
#pragma once

#include "base/table.h"

struct region {
    uintptr_t begin, end;
};

/* For trees of <search.h>. Regions that overlap compare equal. */
int region_compare(const void *left, const void *right);

struct regions {
    void *tree;
    struct table empty; /* how many regions of no bytes begin at each address */
};

/* False if it would overlap another. A region of no bytes overlaps nothing. */
bool regions_add(struct regions *regions, struct region region);

/* False if none begins there. If several do, one of no bytes is removed first. */
bool regions_remove(struct regions *regions, uintptr_t begin);

/* Whether every address of a range that is not empty lies in some region. */
bool regions_cover(const struct regions *regions, struct region range);

void regions_clear(struct regions *regions);
