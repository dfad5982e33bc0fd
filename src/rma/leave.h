/* Leaving a window whose closing barrier has failed, since a rank has died or it is revoked.
 *
 * The lowest living rank waits until each of the others is in MPI_Win_free, and they wait for it. A
 * revocation ends that wait. Then each rank withdraws: it tells those that know of it, and waits
 * until the ones that could reach its memory directly have stopped. A rank that does not have the
 * window answers every frame with that fact, so it may have passed the barrier, or never made the
 * window.
 *
 * Invariant: once leave_withdraw() has returned, no rank writes to memory that the program owns. */
#pragma once

#include "rma/window.h"

void leave_start(void);

/* This rank is in MPI_Win_free, and its own operations are complete. */
void leave_begin(struct window *window);

/* The barrier has succeeded here, though perhaps not everywhere. */
void leave_quietly(struct window *window);

void leave_meet_survivors(struct window *window);

/* It needs only answers to frames, and so nothing from the other ranks' programs. */
void leave_withdraw(struct window *window);

/* Answers a frame for a window that we do not have. */
COLD void leave_tell_gone(struct endpoint *to, uint64_t window);

/* Answers a rank that has withdrawn, unless direct accesses to it are still in flight. */
COLD void leave_confirm_stop(struct target *target);
