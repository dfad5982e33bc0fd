/* A set of ranks, each with the peer that it waits for, kept as runs. A run is of consecutive ranks
 * that have the same peer or consecutive peers, so a regular pattern is small at any size. All
 * zeroes is an empty set. */
#pragma once

#include "observe/words.h"

struct rank_run {
    int first, count;
    int peer; /* of the first, or -1 */
    int step; /* from one rank's peer to the next's: 0 or 1 */
};

struct rank_set {
    struct rank_run *runs;
    int count, capacity;
};

void rank_set_add(struct rank_set *set, struct rank_run run);

/* Sorts the runs, joins those that fit together, and drops repeats. The functions below need it. */
void rank_set_tidy(struct rank_set *set);

/* The run that has this rank, or NULL. */
const struct rank_run *rank_set_find(const struct rank_set *set, int rank);

/* "ranks 0-2, 7", whatever their peers. */
struct words rank_set_words(const struct rank_set *set);

void rank_set_free(struct rank_set *set);
