/* How ranks under a foreign launcher learn about the whole job, when all they have is a store of
 * values and a fence.
 *
 * Each rank puts a description of itself. The descriptions are summed up a tree, one level between
 * two fences, and everyone gets the top. Each node of the tree is another rank's work, so no rank
 * gets more than TREE_FAN_IN values, however large the job is.
 *
 * Nothing here reads `job`, so that a test can play every rank of a large job in turn. */
#pragma once

#include "boot/launcher.h"

#include <limits.h>

enum { TREE_FAN_IN = 10 };

struct rank_description {
    uint64_t check; /* see discovery_check() */
    uint64_t host;  /* a hash of what makes ranks share a host */
    char socket[8]; /* where the rank hands over the host's memory, if it is the host's first */
    char host_name[HOST_NAME_MAX + 1];
};

struct job_summary {
    uint64_t check;
    uint64_t word_count;
    /* The hashes of the hosts, or at the top a job_identity. The segments of a host map follow. */
    uint64_t words[];
};

struct job_identity {
    uint64_t id;
    uint8_t secret[JOB_SECRET_BYTES];
};

struct summary_tree {
    bool maps_hosts; /* otherwise it takes only the exclusive or of the checks */
    void *(*get)(int round, int rank, size_t *bytes);
    void (*put)(int round, const void *value, size_t bytes);
    int ranks;
    int described;   /* the round that has the descriptions */
    int first_round; /* that of level 0; the others follow */
};

int tree_levels(int ranks);

/* Does a rank's part of one level, which for most ranks is nothing. */
void tree_step(const struct summary_tree *tree, int level, int rank);

/* The caller frees it. */
struct job_summary *tree_top(const struct summary_tree *tree, size_t *bytes);

void tree_read_description(const struct summary_tree *tree, int rank,
                           struct rank_description *description);

/* Makes a map that points into a summary of hosts. */
void summary_read_map(struct job_summary *summary, size_t bytes, struct host_map *map);

/* The launcher's own map is much smaller than a list of hosts, but it cannot see namespaces. These
 * checks cancel only if the ranks that `claimed` puts together do share a host. */
uint64_t discovery_check(const struct host_map *claimed, int rank, uint64_t host);

/* The same for processes whose boot id, host name and network namespace all agree. */
uint64_t discovery_own_host(void);
