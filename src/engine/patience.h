/* How a thread passes a lull, which is a stretch of a wait in which nothing moves: it spins while
 * an answer is likely at once, then shares its core, and then sleeps. This is only the policy. It
 * reads no clock and makes no system call, so tests can give it any history. */
#pragma once

#include "base/base.h"
#include "base/clock.h"

#define SPIN_TIME (30 * MICROSECOND)
#define AWAKE_TIME MILLISECOND

enum lull_manner { LULL_SPIN, LULL_YIELD, LULL_SLEEP };

/* All zeroes is the state at the start. */
struct patience {
    int64_t yielding_resumes_at, slices;
    int64_t extension, extension_ends_at; /* of the time awake */
    int sleeps_to_skip, sleeps_between_trials;
    uint32_t waits_at_last_sleep;
};

enum lull_manner patience_manner(const struct patience *patience, int64_t lull_began, int64_t now,
                                 bool oversubscribed);

/* Whether a yield took so long that patience_note_lost_core() may be due. */
static inline bool yield_was_long(int64_t took)
{
    return took >= MILLISECOND;
}

/* Another thread kept the core for all of a long yield. */
void patience_note_lost_core(struct patience *patience, int64_t yield_began, int64_t took);

/* A lull of AWAKE_TIME or more, or one with a sleep in it, has ended. `waits` counts all waits. */
void patience_note_long_lull(struct patience *patience, int64_t lull_began, int64_t now, bool slept,
                             uint32_t waits);
