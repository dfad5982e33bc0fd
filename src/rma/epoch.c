#include "rma/epoch.h"

#include "rma/checked.h"
#include "rma/conflict.h"
#include "rma/direct.h"
#include "rma/lock.h"
#include "rma/origin_queue.h"

/* After a revocation, the call that should have opened an epoch may have failed. */
static int require_unrevoked(const struct window *window)
{
    return unlikely(window_is_revoked(window)) ? window_trouble(window) : MPI_SUCCESS;
}

static COLD int refuse(const struct window *window, const char *need)
{
    TRY(require_unrevoked(window));
    static const char *const states[] = {
        [EPOCH_NONE] = "no access epoch is open",
        [EPOCH_AFTER_FENCE] = "the window was last synchronized by MPI_Win_fence",
        [EPOCH_FENCE] = "operations since the last MPI_Win_fence still wait for the next one",
        [EPOCH_START] = "MPI_Win_start has opened an epoch that MPI_Win_complete has not closed",
        [EPOCH_LOCK] = "MPI_Win_lock has opened an epoch that MPI_Win_unlock has not closed",
        [EPOCH_LOCK_ALL] =
            "MPI_Win_lock_all has opened an epoch that MPI_Win_unlock_all has not closed",
    };
    return fail(MPI_ERR_RMA_SYNC, "this call needs %s, but %s", need, states[window->epoch]);
}

ALWAYS_INLINE int require_no_access(const struct window *window)
{
    return window->epoch <= EPOCH_AFTER_FENCE ? MPI_SUCCESS
                                              : refuse(window, "earlier epochs to be closed");
}

static int require_no_exposure(const struct window *window)
{
    if (window->exposed)
        return fail(MPI_ERR_RMA_SYNC,
                    "MPI_Win_post has exposed the window, and MPI_Win_wait has not ended that");
    return MPI_SUCCESS;
}

int epoch_require_closed(const struct window *window)
{
    TRY(require_no_access(window));
    return require_no_exposure(window);
}

static COLD int raise_late_error(struct window *window)
{
    int lost = window->lost, refused_by = window->refused_by;
    window->lost = window->refused_by = -1;
    if (lost >= 0)
        return window_loss_error(window, lost);
    return fail(MPI_ERR_RMA_RANGE,
                "an earlier operation named memory that rank %d has not attached to the window",
                refused_by);
}

/* Some errors show only after the call that caused them: that the target has left, or that it has
 * not attached the memory to a dynamic window. */
ALWAYS_INLINE int take_late_error(struct window *window)
{
    return likely(window->refused_by < 0 && window->lost < 0) ? MPI_SUCCESS
                                                              : raise_late_error(window);
}

static COLD int raise_late_error_at(struct window *window, const struct target *target)
{
    bool concerned = target->gone || window->lost == target->rank;
    int elsewhere = settings.fault_tolerance && window->lost != target->rank ? window->lost : -1;
    if (settings.fault_tolerance)
        window->lost = concerned ? target->rank : -1;
    int error = take_late_error(window);
    window->lost = window->epoch == EPOCH_NONE ? -1 : elsewhere;
    return error;
}

/* The same for a call that names one target. The death of another is no concern of it. */
ALWAYS_INLINE int take_late_error_at(struct window *window, const struct target *target)
{
    return likely(window->refused_by < 0 && window->lost < 0 && !target->gone)
               ? MPI_SUCCESS
               : raise_late_error_at(window, target);
}

static OUT_OF_LINE void flush_unsettled(struct target *target, bool local)
{
    target->small_copies = 0;
    if (unlikely(settings.check)) {
        checked_complete(target, local);
        local = false;
    }
    if (target->queue)
        (local ? origin_queue_flush_local : origin_queue_flush)(target);
    direct_access_flush(target);
}

ALWAYS_INLINE void flush_target(struct target *target, bool local)
{
    if (target->unsettled)
        flush_unsettled(target, local);
}

static struct target *unsettled_at(struct link *link)
{
    return CONTAINER_OF(link, struct target, unsettled_link);
}

static void forget_settled(struct window *window)
{
    LIST_EACH_SAFE (link, &window->unsettled) {
        struct target *target = unsettled_at(link);
        if (list_empty(&target->in_flight) && list_empty(&target->watched) && !target->announced &&
            (!target->queue || origin_queue_is_flushed(target))) {
            list_remove(&window->unsettled, link);
            target->unsettled = false;
        }
    }
}

/* Other threads run while this one waits, so only the last to finish takes targets off the list. */
static void settle(struct window *window, bool local)
{
    window->settling++;
    LIST_EACH (link, &window->unsettled)
        if (!local && unsettled_at(link)->queue)
            origin_queue_begin_flush(unsettled_at(link));
    LIST_EACH (link, &window->unsettled)
        flush_unsettled(unsettled_at(link), local);
    if (--window->settling == 0)
        forget_settled(window);
}

void epoch_settle(struct window *window)
{
    settle(window, false);
}

static bool all_arrived(void *argument)
{
    const struct window *window = argument;
    /* Acquire: pairs with the others' additions in meet_on_host(), which follow their stores. */
    return atomic_load_explicit(&window->host.controls[0].arrivals, memory_order_acquire) >=
           window->fences * (uint64_t)window->host.count;
}

/* Relaxed, here and where it is stored: the count only serves to name a rank. */
static int first_absent(void *argument)
{
    const struct window *window = argument;
    for (int rank = 0; rank < window->host.count; rank++)
        if (atomic_load_explicit(&window->host.controls[rank].fences, memory_order_relaxed) <
            window->fences)
            return group_process(window->comm->group, rank);
    return ANY;
}

static bool meeting_is_over(void *window)
{
    return all_arrived(window) || window_trouble(window) != MPI_SUCCESS;
}

/* A rank that has given up on one fence never adds to the count again, since trouble lasts. */
static int meet_on_host(struct window *window)
{
    TRY(window_trouble(window));
    atomic_store_explicit(&window->control->fences, window->fences, memory_order_relaxed);
    if (unlikely(stamping) && atomic_load(&window->host.controls[0].arrivals) + 1 ==
                                  window->fences * (uint64_t)window->host.count)
        window_host_stamp(&window->host, window->comm);
    uint64_t arrivals = atomic_fetch_add(&window->host.controls[0].arrivals, 1) + 1;
    if (arrivals == window->fences * (uint64_t)window->host.count) {
        window_host_wake(&window->host, window->comm);
        return MPI_SUCCESS;
    }
    bool may_fail = settings.fault_tolerance;
    rma_wait_mapped(may_fail ? meeting_is_over : all_arrived, window, first_absent);
    return !may_fail || all_arrived(window) ? MPI_SUCCESS : window_trouble(window);
}

int epoch_fence(struct window *window, bool last)
{
    if (window->epoch != EPOCH_FENCE)
        TRY(require_no_access(window));
    TRY(require_no_exposure(window));
    if (!window->all_mapped)
        epoch_settle(window);
    window->fences++;
    int error = window->one_host ? meet_on_host(window) : window_barrier(window);
    window->epoch = last ? EPOCH_NONE : EPOCH_AFTER_FENCE;
    if (likely(error == MPI_SUCCESS))
        return take_late_error(window);
    window->lost = -1;
    return error;
}

static int require_members(struct window *window, const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group_rank_of(window->comm->group, group_process(group, rank)) < 0)
            return fail(MPI_ERR_GROUP, "rank %d of the group is not in the window's group", rank);
    return MPI_SUCCESS;
}

static struct target *target_in(struct window *window, const struct group *group, int rank)
{
    return window_target(window, group_rank_of(window->comm->group, group_process(group, rank)));
}

void epoch_excuse(struct target *origin)
{
    if (origin->completions_due <= 0)
        return;
    origin->window->lost_origin = origin->rank;
    epoch_expect_completions(origin, -origin->completions_due);
}

int epoch_post(struct window *window, const struct group *origins, bool checks)
{
    TRY(require_unrevoked(window));
    TRY(require_no_exposure(window));
    if (window->epoch == EPOCH_FENCE)
        return refuse(window, "earlier epochs to be closed");
    TRY(require_members(window, origins));
    window->exposed = true;
    for (int rank = 0; rank < origins->size; rank++) {
        struct target *origin = target_in(window, origins, rank);
        bool away = target_is_away(origin);
        epoch_expect_completions(origin, 1);
        if (away)
            epoch_excuse(origin);
        if (away || !checks)
            continue;
        if (origin->rank == window->comm->rank)
            origin->posts++;
        else
            origin_queue_signal(origin, ACTION_POST);
    }
    return MPI_SUCCESS;
}

static bool has_posted(void *argument)
{
    struct target *target = argument;
    return target->posts > 0 || target_is_lost(target) || window_is_revoked(target->window);
}

static void close_started(struct window *window)
{
    for (int rank = 0; rank < window->started->size; rank++)
        target_in(window, window->started, rank)->open = false;
    group_release(window->started);
    window->epoch = EPOCH_NONE;
}

/* A dead target does not fail this call but the closing one, which the living targets wait for. */
int epoch_start(struct window *window, struct group *targets, bool checks)
{
    TRY(require_no_access(window));
    TRY(require_members(window, targets));
    window->epoch = EPOCH_START;
    window->started = targets;
    group_retain(targets);
    for (int rank = 0; rank < targets->size; rank++) {
        struct target *target = target_in(window, targets, rank);
        if (checks) {
            rma_wait(has_posted, target, CAUSE_STRAGGLER, target->process);
            target->posts--;
        }
        target->open = true;
    }
    if (unlikely(window_is_revoked(window)))
        close_started(window);
    return require_unrevoked(window);
}

static void signal_completion(struct target *target)
{
    direct_access_flush(target); /* frames keep their order, but may overtake a direct access */
    origin_queue_signal(target, ACTION_COMPLETE);
}

int epoch_complete(struct window *window)
{
    if (window->epoch != EPOCH_START)
        return refuse(window, "an epoch opened by MPI_Win_start");
    for (int rank = 0; rank < window->started->size; rank++) {
        struct target *target = target_in(window, window->started, rank);
        target->open = false;
        if (target->rank == window->comm->rank)
            epoch_expect_completions(target, -1);
        else if (unlikely(target->gone))
            window->lost = target->rank;
        else
            signal_completion(target);
    }
    if (window->flavor == FLAVOR_DYNAMIC)
        epoch_settle(window);
    else
        settle(window, true);
    group_release(window->started);
    window->epoch = EPOCH_NONE;
    return take_late_error(window);
}

static bool exposure_is_over(void *argument)
{
    const struct window *window = argument;
    return window->completions_due <= 0 || window_is_revoked(window);
}

static int exposure_outcome(struct window *window)
{
    int lost = window->lost_origin;
    window->lost_origin = -1;
    if (lost >= 0)
        return window_loss_error(window, lost);
    return window->completions_due > 0 ? window_trouble(window) : MPI_SUCCESS;
}

int epoch_end_exposure(struct window *window, int *done)
{
    if (!window->exposed) {
        TRY(require_unrevoked(window));
        return fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has not exposed the window");
    }
    if (done) {
        engine_poll();
        *done = exposure_is_over(window);
        if (unlikely(observing) && !*done)
            event_poll_failed(&(struct blocker){.cause = CAUSE_STRAGGLER, .peer = ANY, .tag = ANY});
    } else {
        rma_wait(exposure_is_over, window, CAUSE_STRAGGLER, ANY);
    }
    window->exposed = !exposure_is_over(window);
    if (!window->exposed)
        conflicts_forget_all(window);
    return window->exposed ? MPI_SUCCESS : exposure_outcome(window);
}

ALWAYS_INLINE void note_unlocked(struct window *window, struct target *target)
{
    target->locked = false;
    if (--window->locks == 0)
        window->epoch = EPOCH_NONE;
}

static COLD int lock_undo(struct window *window, struct target *target)
{
    window_lock_release(window, target);
    note_unlocked(window, target);
    return target->gone ? raise_late_error_at(window, target) : window_trouble(window);
}

SHORT_PATH int epoch_lock(struct window *window, int rank, enum lock_type type, bool checks)
{
    if (window->epoch != EPOCH_LOCK)
        TRY(require_no_access(window));
    struct target *target = window_target(window, rank);
    if (target->locked)
        return fail(MPI_ERR_RMA_SYNC, "this process has already locked rank %d", rank);
    window->epoch = EPOCH_LOCK;
    window->locks++;
    target->locked = true;
    if (unlikely((checks && !window_lock_acquire(target, type)) || target->gone))
        return lock_undo(window, target);
    target->open = true;
    return take_late_error_at(window, target);
}

static COLD int refuse_unlocked(const struct target *target)
{
    if (target->gone)
        return window_loss_error(target->window, target->rank);
    TRY(require_unrevoked(target->window));
    return fail(MPI_ERR_RMA_SYNC, "this process has not locked rank %d with MPI_Win_lock",
                target->rank);
}

ALWAYS_INLINE int require_locked(const struct target *target)
{
    return likely(target->locked) ? MPI_SUCCESS : refuse_unlocked(target);
}

SHORT_PATH int epoch_unlock(struct window *window, int rank)
{
    struct target *target = window_target(window, rank);
    TRY(require_locked(target));
    target->open = false;
    window_lock_release(window, target);
    flush_target(target, false);
    note_unlocked(window, target);
    epoch_sync(window);
    return take_late_error_at(window, target);
}

/* A target that is gone is left out, and its operations fail. */
static int admit_to_lock_all(struct window *window, struct target *target)
{
    if (unlikely(target->gone ||
                 (window->lock_all_checks && !window_lock_acquire(target, LOCK_SHARED))))
        return target->gone ? MPI_SUCCESS : window_trouble(window);
    if (!target->open) /* another thread may have been waiting for the same lock */
        list_append(&window->admitted, &target->admitted_link);
    target->open = true;
    return MPI_SUCCESS;
}

int epoch_lock_all(struct window *window, bool checks)
{
    TRY(require_no_access(window));
    window->epoch = EPOCH_LOCK_ALL;
    window->lock_all_checks = checks;
    /* The program may load and store within the host. Other ranks are locked when first used. */
    for (int i = 0; checks && i < window->host.count; i++)
        if (admit_to_lock_all(window, window_target(window, window->host.ranks[i]))) {
            epoch_unlock_all(window);
            return window_trouble(window);
        }
    return MPI_SUCCESS;
}

int epoch_unlock_all(struct window *window)
{
    if (window->epoch != EPOCH_LOCK_ALL)
        return refuse(window, "an epoch opened by MPI_Win_lock_all");
    for (struct link *link; (link = list_pop(&window->admitted));) {
        struct target *target = CONTAINER_OF(link, struct target, admitted_link);
        target->open = false;
        window_lock_release(window, target);
    }
    epoch_settle(window);
    window->epoch = EPOCH_NONE;
    epoch_sync(window);
    return take_late_error(window);
}

int epoch_admit_slowly(struct window *window, struct target *target)
{
    switch (window->epoch) {
    case EPOCH_AFTER_FENCE:
        window->epoch = EPOCH_FENCE;
        return MPI_SUCCESS;
    case EPOCH_LOCK_ALL:
        return admit_to_lock_all(window, target);
    case EPOCH_NONE:
        return refuse(window, "MPI_Win_fence, MPI_Win_start or a lock first");
    default:
        TRY(require_unrevoked(window));
        return fail(MPI_ERR_RMA_SYNC, "target_rank is %d, but the open epoch does not include it",
                    target->rank);
    }
}

OUT_OF_LINE int epoch_flush(struct window *window, int rank, bool local)
{
    struct target *target = rank == ANY ? NULL : window_target(window, rank);
    if (unlikely(window->epoch < EPOCH_LOCK && !(target && target->gone)))
        return refuse(window, "an epoch opened by MPI_Win_lock or MPI_Win_lock_all");
    if (target && window->epoch == EPOCH_LOCK)
        TRY(require_locked(target));
    if (target)
        flush_target(target, local);
    else if (!window->all_mapped)
        settle(window, local);
    epoch_sync(window);
    return target ? take_late_error_at(window, target) : take_late_error(window);
}

static struct target *any_locked(const struct window *window)
{
    TABLE_EACH (entry, &window->targets)
        if (((struct target *)entry->value)->locked)
            return entry->value;
    return NULL;
}

/* The errors of these calls say nothing that the program does not know. */
void epoch_abandon(struct window *window)
{
    if (window->epoch == EPOCH_START)
        epoch_complete(window);
    if (window->epoch == EPOCH_LOCK_ALL)
        epoch_unlock_all(window);
    for (const struct target *target; (target = any_locked(window));)
        epoch_unlock(window, target->rank);
    window->epoch = EPOCH_NONE;
    window->exposed = false;
}
