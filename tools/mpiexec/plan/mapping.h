/* What --map-by, --rank-by, --bind-to and their kin add up to, and where that puts each rank. */
#pragma once

#include "binding.h"
#include "hosts.h"

struct mapping {
    bool deals_by_host;   /* one rank to each host in turn, not one host's slots after another's */
    bool numbers_by_host; /* and the ranks are numbered in that way */
    bool follows_lines;   /* one rank for each entry of the list, in its order */
    bool fills_machine;   /* with no list of hosts and no -n, this host's cores are the slots */
    int slots_per_host;   /* overrides the lists, unless it is 0 */
    int cores_per_rank;
    struct binding_policy binding;
};

/* Interprets `command_line`, or ends the process with a message. */
struct mapping mapping_choose(void);

/* Fills in plan.hosts, plan.placement and the numbers of ranks. `pool` serves every program that
 * has no hosts of its own. */
void placement_make(const struct mapping *mapping, const struct host_list *pool);

struct rank_line {
    struct known_host *host; /* NULL if the file has no line for this rank */
    const char *slots;       /* a list for BIND_SLOTS */
};

/* Returns the lines by rank, and how many there are. A host such as +n2 is an entry of `pool`. */
struct rank_line *rank_file_read(const char *path, const struct host_list *pool, int *count);
