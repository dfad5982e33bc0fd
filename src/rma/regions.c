#include "rma/regions.h"

#include <search.h>
#include <stdlib.h>

int region_compare(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return a->end <= b->begin ? -1 : b->end <= a->begin;
}

static struct region *region_overlapping(const struct regions *regions, struct region range)
{
    struct region **found = tfind(&range, &regions->tree, region_compare);
    return found ? *found : NULL;
}

static struct region *region_at(const struct regions *regions, uintptr_t address)
{
    return region_overlapping(regions, (struct region){address, address + 1});
}

bool regions_add(struct regions *regions, struct region region)
{
    if (region.begin == region.end) {
        uintptr_t count = (uintptr_t)table_get(&regions->empty, region.begin);
        table_put(&regions->empty, region.begin, (void *)(count + 1));
        return true;
    }
    if (region_overlapping(regions, region))
        return false;
    tsearch(memory_copy_of(&region, sizeof region), &regions->tree, region_compare);
    return true;
}

bool regions_remove(struct regions *regions, uintptr_t begin)
{
    uintptr_t count = (uintptr_t)table_remove(&regions->empty, begin);
    if (count > 1)
        table_put(&regions->empty, begin, (void *)(count - 1));
    if (count > 0)
        return true;
    struct region *region = region_at(regions, begin);
    if (!region || region->begin != begin)
        return false;
    tdelete(region, &regions->tree, region_compare);
    free(region);
    return true;
}

bool regions_cover(const struct regions *regions, struct region range)
{
    while (range.begin < range.end) {
        const struct region *region = region_at(regions, range.begin);
        if (!region)
            return false;
        range.begin = region->end;
    }
    return true;
}

void regions_clear(struct regions *regions)
{
    tdestroy(regions->tree, free);
    regions->tree = NULL;
    table_clear(&regions->empty);
}
