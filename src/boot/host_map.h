/* Which rank of a job runs on which host, as ranges.
 *
 * A regular placement, whether block, cyclic or both, is one segment at any size. Hosts are
 * numbered in the order of their first ranks. All zeroes is an empty map. */
#pragma once

#include "base/table.h"

/* From `first_rank` on, `ranks` ranks are dealt round `hosts` hosts, `width` at a time. */
struct host_segment {
    int first_rank, ranks;
    int first_host, hosts;
    int width;
};

struct host_map {
    struct host_segment *segments;
    int segment_count;
    int ranks, hosts;
};

/* Places the next rank, on a host from 0 to map->hosts. */
void host_map_append(struct host_map *map, int host);

/* Numbers hosts in the order in which their keys are first given. */
int host_map_number(struct table *numbers, uint64_t key);

/* Makes a map of segments that came from elsewhere, without copying them. False if they are not
 * what host_map_append() could have made. */
bool host_map_adopt(struct host_map *map, void *segments, size_t bytes);

int host_map_host_of(const struct host_map *map, int rank);

struct strided_ranks {
    int first, count, stride;
};

/* Walks the ranks of one host in ascending order:
 *
 *     struct host_walk walk = {.map = map, .host = host};
 *     for (struct strided_ranks ranks; host_walk_next(&walk, &ranks);)
 *
 * A block or cyclic placement gives one step. */
struct host_walk {
    const struct host_map *map;
    int host;
    int segment, round; /* start at 0 */
};

bool host_walk_next(struct host_walk *walk, struct strided_ranks *ranks);

int host_map_first_rank(const struct host_map *map, int host);

/* How many of a host's ranks are below `rank`. Given map->ranks, that is all of them. */
int host_map_count_below(const struct host_map *map, int host, int rank);
