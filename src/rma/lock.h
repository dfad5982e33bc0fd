/* The shared-or-exclusive lock on each rank of a window.
 *
 * The lock is one word in the rank's control block. Ranks that map the block take it themselves;
 * the others ask in a frame, and the owner takes it for them. A rank has at most one request
 * waiting, kept in its `struct target`, so the line needs no memory of its own.
 *
 * Invariant: exclusive locks are granted in the order in which they were asked for, on either path,
 * until a rank that may have been waiting dies or the window is revoked. */
#pragma once

#include "rma/window.h"

/* What the rank with this index on the host adds to a lock that it takes; 0 if it must ask. */
uint64_t window_lock_mark(int index);

/* Returns with the lock held, or false if the target is gone or the window has been revoked. A
 * second thread that asks for the same lock waits with the first. */
bool window_lock_acquire(struct target *target, enum lock_type type);

/* Lets go once our operations have been applied. The caller then flushes the target. */
void window_lock_release(struct window *window, struct target *target);

/* For frames. They return false if the sender is out of turn. */
bool window_lock_serve_request(struct window *window, struct target *sender, enum lock_type type);
bool window_lock_serve_release(struct window *window, struct target *sender);
void window_lock_serve_askers(struct window *window);
void window_lock_stop_serving(struct window *window);

/* That rank has died: frees the locks that it took itself, and lets nobody wait behind it. */
void window_lock_recover(struct window *window, int rank);
