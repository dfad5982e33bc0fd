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
    uint64_t bits;
    uint64_t host;  /* a hash of what makes ranks share a host */
    char socket[8]; /* where the rank hands over the host's memory, if it is the host's first */
    char host_name[HOST_NAME_MAX + 1];
};

struct job_summary {
    uint64_t bits;
    uint64_t id;                      /* at the top only */
    uint8_t secret[JOB_SECRET_BYTES]; /* likewise */
    uint64_t host_count;              /* except at the top */
    uint64_t hosts[];                 /* and after them the segments of a host map */
};

struct summary_tree {
    enum {
        SUM_CHECKS,    /* the exclusive or of the bits */
        SUM_AGREEMENT, /* the bits that all have set */
        SUM_HOSTS,     /* the host map */
    } sum;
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

/* Makes a map that points into a SUM_HOSTS summary. */
void summary_read_map(struct job_summary *summary, size_t bytes, struct host_map *map);

/* The launcher's own map is much smaller than a list of hosts, but it cannot see namespaces. These
 * bits cancel under SUM_CHECKS only if the ranks that `claimed` puts together do share a host. */
uint64_t discovery_check(const struct host_map *claimed, int rank, uint64_t host);

/* The same for processes whose boot id, host name and network namespace all agree. */
uint64_t discovery_own_host(void);
