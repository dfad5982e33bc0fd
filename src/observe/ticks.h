/* The clock of the time account, which reads it twice a call: the time-stamp counter where there
 * is one, at a third of the cost of clock_now(). Ticks become nanoseconds when they leave the rank.
 */
#pragma once

#include "base/clock.h"

static inline int64_t ticks_now(void)
{
#ifdef __x86_64__
    return (int64_t)__builtin_ia32_rdtsc();
#else
    return clock_now();
#endif
}

/* Measures the rate, from the first call of this to the latest. */
void ticks_calibrate(void);

/* A number of ticks, in nanoseconds. */
int64_t ticks_span(int64_t ticks);

/* The reverse. */
int64_t ticks_of_span(int64_t nanoseconds);

/* What clock_now() was when ticks_now() gave `ticks`. */
int64_t ticks_instant(int64_t ticks);
