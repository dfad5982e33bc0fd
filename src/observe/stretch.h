/* Stretches: the time that a rank spends outside MPI, by the calls before and after it.
 *
 * A stretch is useful time, unless it lies between two polls and the thread only spun or slept in
 * it. A rank is outside MPI when none of its threads is in a call. Times are ticks. */
#pragma once

#include "observe/path.h"

/* Starts the first stretch, on the thread that has initialized MPI. */
void stretches_start(void);

/* The last call has returned; it was `fruitless` if it polled and found nothing. `after` is NULL if
 * its beginning was not seen. */
void stretch_begin(struct call_path *after, bool fruitless, int64_t now);

/* A call begins, or with NULL the account ends. Returns the length of the stretch if it was
 * waiting, and else 0. */
int64_t stretch_end(struct call_path *before, int64_t now);

/* Writes JSON: the rank's "cpus", "queued_ns" and "stretches". */
void stretches_write(FILE *out);
