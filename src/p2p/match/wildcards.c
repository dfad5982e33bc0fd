#include "p2p/match/wildcards.h"

/* The index of the first with this order or a later one. */
static size_t wildcards_seek(const struct wildcards *wildcards, uint64_t order)
{
    size_t low = wildcards->first_live, high = wildcards->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (wildcards->each[middle].order < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wildcards_add(struct wildcards *wildcards, uint64_t order, int tag)
{
    if (wildcards->count == wildcards->capacity) {
        wildcards->capacity = MAX(2 * wildcards->capacity, 4);
        wildcards->each =
            memory_resize(wildcards->each, wildcards->capacity * sizeof *wildcards->each);
    }
    wildcards->each[wildcards->count++] = (struct wildcard){order, tag, false};
    wildcards->live++;
}

void wildcards_remove(struct wildcards *wildcards, uint64_t order)
{
    size_t at = wildcards_seek(wildcards, order);
    if (at == wildcards->count || wildcards->each[at].order != order)
        return;
    wildcards->each[at].gone = true;
    while (wildcards->first_live < wildcards->count && wildcards->each[wildcards->first_live].gone)
        wildcards->first_live++;
    if (2 * --wildcards->live > wildcards->count)
        return;
    size_t kept = 0;
    for (size_t i = wildcards->first_live; i < wildcards->count; i++)
        if (!wildcards->each[i].gone)
            wildcards->each[kept++] = wildcards->each[i];
    wildcards->count = kept;
    wildcards->first_live = 0;
}

bool wildcards_next(const struct wildcards *wildcards, uint64_t *cursor, int *tag)
{
    for (size_t at = wildcards_seek(wildcards, *cursor); at < wildcards->count; at++) {
        *cursor = wildcards->each[at].order + 1;
        *tag = wildcards->each[at].tag;
        if (!wildcards->each[at].gone)
            return true;
    }
    return false;
}
