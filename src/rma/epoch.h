/* Epochs: when an origin may touch a target, and when what it did is complete. Each call refuses,
 * with MPI_ERR_RMA_SYNC and no effect, what the window's present epoch does not allow. */
#pragma once

#include "base/error.h"
#include "boot/boot.h"
#include "rma/window.h"

int epoch_fence(struct window *window, bool last);

/* `checks` is false under MPI_MODE_NOCHECK. */
int epoch_post(struct window *window, const struct group *origins, bool checks);
int epoch_start(struct window *window, struct group *targets, bool checks);
int epoch_complete(struct window *window);

static inline void epoch_expect_completions(struct target *origin, int change)
{
    origin->completions_due += change;
    origin->window->completions_due += change;
}

/* That origin is away, and will complete no more epochs. */
void epoch_excuse(struct target *origin);

/* Waits if `done` is NULL. */
int epoch_end_exposure(struct window *window, int *done);

int epoch_lock(struct window *window, int rank, enum lock_type type, bool checks);
int epoch_unlock(struct window *window, int rank);
int epoch_lock_all(struct window *window, bool checks);
int epoch_unlock_all(struct window *window);

/* `rank` may be ANY. */
int epoch_flush(struct window *window, int rank, bool local);

ALWAYS_INLINE void epoch_sync(struct window *window)
{
    /* Orders our stores to mapped memory before our later loads, as the peer's own fence does. */
    atomic_thread_fence(memory_order_seq_cst);
    /* Programs wait for one another by spinning on flushes and locks that never need to wait. So
     * make progress now and then, and give the core to whoever the program is waiting for. */
    if (unlikely(--window->syncs_until_poll < 0)) {
        window->syncs_until_poll = job.oversubscribed || !window->all_mapped ? 8 : 256;
        engine_poll();
    }
}

/* The short path of epoch_flush(), for a rank that we have only loaded from and stored to. */
ALWAYS_INLINE bool epoch_try_flush(struct window *window, int rank)
{
    const struct target *target = window_known_target(window, rank);
    if (unlikely(!target || !target->open || !target->mapped_bytes || window->epoch < EPOCH_LOCK))
        return false;
    epoch_sync(window);
    return true;
}

int epoch_require_closed(const struct window *window);

/* Closes whatever epochs are open, and gives back their locks. */
void epoch_abandon(struct window *window);

/* Waits until every operation that we issued has been applied. */
void epoch_settle(struct window *window);

int epoch_admit_slowly(struct window *window, struct target *target);

/* Before each operation. */
ALWAYS_INLINE int epoch_admit(struct window *window, struct target *target)
{
    if (likely(target->open || window->epoch == EPOCH_FENCE))
        return MPI_SUCCESS;
    return epoch_admit_slowly(window, target);
}
