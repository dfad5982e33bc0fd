/* The origin's side of one-sided frames: one queue for each peer, shared by all windows.
 *
 * Operations leave in order, as chunks. A position counts their bytes, plus a constant for each
 * operation. Invariant: acknowledged <= written <= issued, and written - acknowledged stays within
 * a fixed allowance, which is therefore all that a target can ever owe this origin in answers. */
#pragma once

#include "rma/access.h"

void origin_queue_access(struct target *target, const struct rma_access *access,
                         struct request *request);

/* Sends a copy of a note, which is short enough for one chunk. */
void origin_queue_note(struct target *target, const void *note, size_t bytes);

/* An action without data, behind all that was issued before. */
void origin_queue_signal(struct target *target, enum action action);

/* The endpoint has ended: fails the operations that are queued for it. */
void origin_queue_abandon(int process);

/* A target has been flushed, and is going away. The queue goes with the last of its targets. */
void origin_queue_release(struct origin_queue *queue);

/* The rest need `target->queue`. This one says whether a flush would return at once. */
bool origin_queue_is_flushed(const struct target *target);

/* Lets the flushes of several targets overlap. */
void origin_queue_begin_flush(struct target *target);

/* Waits until the target has applied what was issued. */
void origin_queue_flush(struct target *target);

/* Waits until our own buffers are done with. */
void origin_queue_flush_local(struct target *target);
