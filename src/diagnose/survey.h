/* What every rank of the job is waiting for, collected in one of them.
 *
 * Ranks in the same state, or with the same stack, are merged as they come. Invariant: a survey has
 * at most SURVEY_GROUPS_MOST states and as many stacks, and only counts the ranks that have others.
 */
#pragma once

#include "diagnose/gather.h"
#include "diagnose/rank_set.h"
#include "diagnose/state.h"

enum { SURVEY_GROUPS_MOST = 256, SURVEY_PROCESSES = 16 };

/* The ranks that gave the same bytes: a struct shared_state, or the lines of a stack. */
struct survey_group {
    void *key;
    size_t bytes;
    struct rank_set ranks;
};

struct survey_groups {
    struct survey_group *groups; /* in the order of their first ranks, once the survey has ended */
    int count, left_out;
};

struct survey {
    struct gather gather;
    struct survey_groups states, stacks;
    struct rank_set answered, silent;
    struct rank_set dead;       /* once the survey has ended; they are not among the silent */
    struct rank_set asked_past; /* silent ranks whose branches were asked again without them */
    bool whole;                 /* so the ranks that gave no answer have exited */
    int running;                /* ranks that are not blocked */
    int64_t early_bytes_most, early_budget_least;
    int pids[SURVEY_PROCESSES]; /* of the first ranks */
    int64_t began_at, asked_at;
};

/* Call these with the engine's lock held. `done` is optional, and is called if all answer. */
void survey_begin(struct survey *survey, enum ending ending, void (*done)(struct gather *gather));

/* Whether all have answered or the time is up. If not, it now and then asks again for the ranks
 * that a silent rank may be holding up. */
bool survey_is_over(struct survey *survey, int64_t time_allowed);

/* Gives up on the ranks that have not answered, and puts the rest in order. */
void survey_end(struct survey *survey);

void survey_free(struct survey *survey);
