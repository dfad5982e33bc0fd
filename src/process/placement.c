#include "process/placement.h"

#include "base/list.h"
#include "base/table.h"

#include <stdlib.h>

/* The ranks of one host, while they are being sorted out. */
struct host_ranks {
    struct link link;
    struct rank_map ranks;
};

static struct list hosts_sort(const struct group *group, int (*host_of)(int process))
{
    struct list hosts = {0};
    struct table by_number = {0};
    for (int rank = 0; rank < group->size; rank++) {
        int number = host_of(group_process(group, rank));
        struct host_ranks *host = table_get(&by_number, (uint64_t)number);
        if (!host) {
            host = memory_zeroed(1, sizeof *host);
            table_put(&by_number, (uint64_t)number, host);
            list_append(&hosts, &host->link);
        }
        rank_map_append(&host->ranks, rank);
    }
    table_clear(&by_number);
    return hosts;
}

static void placement_add_host(struct placement *placement, const struct rank_map *ranks, int own)
{
    rank_map_append(&placement->first, placement->order.size);
    rank_map_append(&placement->leaders, rank_map_at(ranks, 0));
    for (int seat = 0; seat < ranks->size; seat++) {
        int rank = rank_map_at(ranks, seat);
        rank_map_append(&placement->order, rank);
        if (rank == own) {
            placement->here = placement->count;
            placement->seat = seat;
        }
    }
    placement->largest = MAX(placement->largest, ranks->size);
    placement->count++;
}

struct placement *placement_new(const struct group *group, int (*host_of)(int process))
{
    struct placement *placement = memory_zeroed(1, sizeof *placement);
    for (int rank = 0; rank < group->size; rank++)
        if (!process_in_own_job(group_process(group, rank)))
            return placement;
    struct list hosts = hosts_sort(group, host_of);
    LIST_EACH_SAFE (link, &hosts) {
        struct host_ranks *host = CONTAINER_OF(link, struct host_ranks, link);
        placement_add_host(placement, &host->ranks, group->rank);
        rank_map_clear(&host->ranks);
        free(host);
    }
    rank_map_append(&placement->first, group->size);
    return placement;
}

struct placement *group_placement(struct group *group)
{
    if (!group->placement)
        group->placement = placement_new(group, boot_host_of);
    return group->placement;
}

void placement_free(struct placement *placement)
{
    if (!placement)
        return;
    rank_map_clear(&placement->order);
    rank_map_clear(&placement->first);
    rank_map_clear(&placement->leaders);
    free(placement);
}
