/* Whether this rank can move by itself. Call with the engine's lock held. */
#pragma once

#include "engine/engine.h"

/* Lists the engine's own sources of progress. */
void stuck_start(void);

/* Whether every thread that may call MPI is blocked in it and no source of progress is busy, so
 * that only another rank can move this one. A connected job is such a source if `other_jobs_count`.
 */
bool rank_is_stuck(bool other_jobs_count);

/* Changes whenever this rank does anything but diagnosis. */
uint64_t rank_activity(void);

struct blocker blocker_of_wait(struct wait *wait);

/* Visits what each of the program's unfinished requests waits for. */
void pending_requests_each(void (*visit)(const struct blocker *blocker, void *argument),
                           void *argument);
