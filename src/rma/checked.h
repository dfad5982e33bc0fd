/* One-sided operations under WEIR_CHECK: the origin's side. It watches the program's buffers until
 * the operations are complete, and tells targets which bytes they touch (conflict.h). */
#pragma once

#include "rma/access.h"

/* Instead of access_perform(). An operation that fetches is finished before this returns, so that
 * any later change to its buffer must be the program's. */
COLD void checked_access(struct target *target, const struct rma_access *access,
                         struct request *request);

/* The operations on a target are about to be completed, if `local` only at the origin. The caller
 * then flushes the target in full. */
COLD void checked_complete(struct target *target, bool local);

/* The program has learned from a request that it may use these buffers again. */
COLD void checked_release(struct watched_buffers *watched);

/* A window has been made over the program's memory, or is being freed. */
COLD void checked_window_made(struct window *window);
COLD void checked_window_freed(const struct window *window);
