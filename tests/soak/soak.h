/* The episodes of the soak. Each is collective over `comm`, does what its seed says, checks the
 * results, and leaves nothing behind. */
#pragma once

#include "../coll/trial.h"

#include <stdio.h>
#include <stdlib.h>

void episode_messages(MPI_Comm comm, uint64_t seed);
void episode_one_sided(MPI_Comm comm, uint64_t seed);
void episode_probes(MPI_Comm comm, uint64_t seed);

/* Only the main thread runs the rest, while no other works. */
void episode_session(MPI_Comm comm, uint64_t seed);

/* Spawns visitors, which call visit() with their parent. Under fault tolerance one may die. */
void episode_spawn(MPI_Comm comm, uint64_t seed, const char *program);
void visit(MPI_Comm inter, uint64_t seed, bool is_visitor);

/* Rank `victim` dies at a random instant of random work. Frees `comm` and returns the survivors. */
MPI_Comm episode_death(MPI_Comm comm, uint64_t seed, int victim);

/* The next of a sequence of numbers below `choices`. */
static inline int draw(uint64_t *state, int choices)
{
    *state = trial_mix(*state, 0);
    return (int)(*state % (uint64_t)choices);
}

/* Up to 2 to the power of `bits`, as often small as large. */
static inline int draw_size(uint64_t *state, int bits)
{
    return draw(state, (1 << draw(state, bits + 1)) + 1);
}

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);                \
            MPI_Abort(MPI_COMM_WORLD, 1);                                                          \
        }                                                                                          \
    } while (0)
