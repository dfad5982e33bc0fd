/* Many ranks of the real protocol code in one process, over a transport that delays, refuses and
 * interleaves as a seed dictates. The clock is simulated and there is one thread, so a seed replays
 * exactly.
 *
 * The library's globals are those of one rank at a time: the one last given to world_enter(). */
#pragma once

#include "p2p/p2p.h"

struct world_plan {
    int ranks;
    int64_t budget, eager_limit;
    enum progress_mode progress;
    bool moody; /* links are slow and narrow, and the transport's optional parts come and go */
    int ranks_a_host; /* those of one host use the real shared-memory transport */
};

/* Runs `story` in a child process with the random numbers of `seed`. If that fails, crashes or
 * hangs, says how to replay it and returns false. */
bool world_run(void (*story)(void), uint64_t seed, int seconds);

/* Runs `story` for each seed that the arguments [FIRST_SEED [COUNT]] name, or with no arguments for
 * the first `usual_count` seeds. Stops at the first failure, and returns the exit status. */
int world_run_seeds(void (*story)(void), int argc, char **argv, uint64_t usual_count);

/* From 0 to `limit` - 1. */
int world_random(int limit);

void world_open(const struct world_plan *plan);
void world_enter(int rank);

/* Gives each rank its `comm_job`, and lets communicators agree, be revoked and lose members. */
void world_start_communicators(void);

/* A round of progress on some rank that has something to do; false if none has. */
bool world_step(void);

/* The rank does nothing more, and every other rank ends its endpoint in this state once it has
 * taken in what the rank sent, as a transport would. */
void world_remove(int rank, enum endpoint_state state);

/* The rank does nothing more. Each other rank knows that only once it is given death_note(). */
void world_kill(int rank);

/* Until this rank has taken all that was sent to it. */
void world_drain(int rank);

/* Until no rank has anything to do. */
void world_settle(void);

extern struct world {
    uint64_t frames;       /* delivered so far */
    int64_t bytes_on_wire; /* of the heap that the transport itself holds */
    /* Optional. Called after each round of progress, still in that rank. */
    void (*after_progress)(int rank);
    /* Optional. Called while a rank polls or waits within a call, to let the others act. */
    void (*meanwhile)(int waiting_rank);
} world;

#define REQUIRE(condition, ...) ((condition) ? (void)0 : world_fail(__VA_ARGS__))
_Noreturn void world_fail(const char *format, ...) PRINTF_LIKE(1, 2);
