/* How the members of a group lie over hosts. Hosts are numbered in the order of their lowest ranks.
 * Listing the ranks host by host gives each a place, and each has a seat among those of its host.
 *
 * A block placement takes no memory, and a cyclic one takes one range a host. */
#pragma once

#include "process/group.h"

struct placement {
    int count;               /* of hosts; 0, with nothing else set, if the group spans jobs */
    int here, seat;          /* our host and our seat */
    int largest;             /* the most ranks on one host */
    struct rank_map order;   /* the rank in each place */
    struct rank_map first;   /* each host's first place, and then the end */
    struct rank_map leaders; /* each host's lowest rank */
};

/* Of a group that holds this process. It is worked out once, and lives as long as the group. */
struct placement *group_placement(struct group *group);

struct placement *placement_new(const struct group *group, int (*host_of)(int process));
void placement_free(struct placement *placement);

/* Whether the ranks of each host follow each other. */
static inline bool placement_consecutive(const struct placement *placement)
{
    return !placement->order.unordered;
}

static inline int placement_first(const struct placement *placement, int host)
{
    return rank_map_at(&placement->first, host);
}

static inline int placement_seats(const struct placement *placement, int host)
{
    return placement_first(placement, host + 1) - placement_first(placement, host);
}

static inline int placement_rank_at(const struct placement *placement, int place)
{
    return rank_map_at(&placement->order, place);
}
