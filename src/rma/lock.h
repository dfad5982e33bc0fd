/* The shared-or-exclusive lock on each rank of a window.
 *
 * The lock is one word in the rank's control block. Ranks that map the block take it themselves;
 * the others ask in a frame, and the owner takes it for them. A rank has at most one request
 * waiting, kept in its `struct target`, so the line needs no memory of its own.
 *
 * Invariant: exclusive locks are granted in the order in which they were asked for, on either path.
 */
#pragma once

#include "rma/window.h"

/* Returns with the lock held. A second thread that asks for the same lock waits with the first. */
void window_lock_acquire(struct target *target, enum lock_type type);

/* Lets go once our operations have been applied. The caller then flushes the target. */
void window_lock_release(struct window *window, struct target *target);

/* For frames. They return false if the sender is out of turn. */
bool window_lock_serve_request(struct window *window, struct target *sender, enum lock_type type);
bool window_lock_serve_release(struct window *window, struct target *sender);
void window_lock_serve_askers(struct window *window);
