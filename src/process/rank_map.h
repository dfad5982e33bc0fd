/* A sequence of numbers, such as the processes of a group, kept as strided ranges.
 *
 * One range needs no memory at all. A sequence so irregular that ranges would save nothing is kept
 * as a plain list. All zeroes is an empty map. */
#pragma once

#include "base/base.h"

/* The values first, first + stride and so on, from index `start` up to the next range's. */
struct rank_range {
    int start, first, stride;
};

struct rank_map {
    int size;
    int first, stride; /* of the only range, unless `scattered` */
    bool scattered;    /* the values are in `ranges` or in `list` */
    bool unordered;    /* some value is below the one before it */
    int range_count, room;
    struct rank_range *ranges;
    int *list;
    int *by_value; /* the indexes of `list` in the order of their values, once it is searched */
};

static inline struct rank_map rank_map_of_range(int first, int size)
{
    return (struct rank_map){.size = size, .first = first, .stride = 1};
}

void rank_map_append(struct rank_map *map, int value);
void rank_map_clear(struct rank_map *map);

int rank_map_look_up(const struct rank_map *map, int index);

static inline int rank_map_at(const struct rank_map *map, int index)
{
    return likely(!map->scattered) ? (int)(map->first + (int64_t)index * map->stride)
                                   : rank_map_look_up(map, index);
}

/* The index of a value, or -1. The values must all differ. */
int rank_map_find(struct rank_map *map, int value);

/* In a map whose values rise: the index of the last one that is at most `value`, or -1. */
int rank_map_floor(const struct rank_map *map, int value);
