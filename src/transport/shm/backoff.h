/* Leaving a turn alone while the peer writes its answer there.
 *
 * Looking at a turn takes its cache line back from the peer, which must then fetch it again, so one
 * look too early doubles the time of a hop. When two ranks exchange messages back to back, each
 * therefore waits a few dozen nanoseconds before it first looks for the answer. The best delay
 * depends on the cores and on the program, and must be the same in both ranks: one of them times a
 * few lengths now and then, and tells the other. A pair that is slower than about one exchange a
 * microsecond never backs off. */
#pragma once

#include "base/processor.h"

#include <stdint.h>

struct backoff {
    uint16_t length; /* in pauses of the processor */
    uint16_t best_length;
    uint32_t sends_left; /* before backoff_tune() is due */
    unsigned trial;      /* how many lengths this sweep has begun to time */
    int64_t began, best_time;
};

/* The pauses that the latest send has left to be taken. */
extern unsigned backoff_due;

void backoff_tune(struct backoff *backoff);

static inline void backoff_take(void)
{
    unsigned left = backoff_due;
    for (backoff_due = 0; left; left--)
        processor_pause();
}
