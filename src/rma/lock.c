/* Every atomic here is sequentially consistent: a waiter announces itself and then tries the lock,
 * a holder releases and then looks for waiters, so one of the two always sees the other. */
#include "rma/lock.h"

#include "base/clock.h"
#include "endpoint/outbox.h"
#include "rma/courier.h"

/* `holders` is this, or the number of shared holders. */
enum { EXCLUSIVE_HOLDER = 1 << 30 };

#define FIRST_PAUSE (2 * MILLISECOND)
/* Well below the time in which a job with every rank blocked is taken to be deadlocked. */
#define LONGEST_PAUSE (100 * MILLISECOND)

static uint32_t weight_of(enum lock_type type)
{
    return type == LOCK_EXCLUSIVE ? EXCLUSIVE_HOLDER : 1;
}

static bool try_take(struct control *control, enum lock_type type)
{
    uint32_t holders = atomic_load(&control->holders);
    while (holders < (type == LOCK_EXCLUSIVE ? 1 : EXCLUSIVE_HOLDER))
        if (atomic_compare_exchange_weak(&control->holders, &holders, holders + weight_of(type)))
            return true;
    return false;
}

static bool writers_go_first(struct control *control, enum lock_type type)
{
    return type == LOCK_SHARED && atomic_load(&control->writers_waiting) > 0;
}

/* A reader lets one waiting writer go first, or a stream of readers would starve them. But readers
 * cannot simply queue: those that hold the lock may be waiting for this one, in a barrier say. So
 * they pause for the first half of each doubling of the writer's wait. The pauses grow until the
 * holders drain in one, and readers still have half of the time. */
static bool must_give_way(struct control *control, enum lock_type type, int64_t since)
{
    int64_t writers_since = atomic_load(&control->writers_since);
    if (!writers_go_first(control, type) || writers_since > since)
        return false;
    int64_t now = clock_now(), waited = now - writers_since, doubling = FIRST_PAUSE;
    while (2 * doubling <= waited)
        doubling *= 2;
    return waited < doubling + doubling / 2 && now - since < LONGEST_PAUSE;
}

static void count_waiter(struct control *control, _Atomic uint32_t *waiting, enum lock_type type,
                         int change)
{
    atomic_fetch_add(waiting, (uint32_t)change);
    if (type == LOCK_EXCLUSIVE &&
        (atomic_fetch_add(&control->writers_waiting, (uint32_t)change) == 0 || change < 0))
        atomic_store(&control->writers_since, clock_now());
}

/* Returns whether the owner now has askers to serve. */
static bool give_back(struct window *window, struct control *control, enum lock_type type)
{
    if (atomic_fetch_sub(&control->holders, weight_of(type)) != weight_of(type))
        return false;
    if (atomic_load(&control->mappers_waiting) > 0)
        window_wake_host(window);
    return atomic_load(&control->askers_waiting) > 0;
}

static void retry_askers(struct task *task)
{
    if (job.oversubscribed) /* for the holders, since a wait that runs tasks keeps its core */
        sched_yield();
    window_lock_serve_askers(CONTAINER_OF(task, struct window, retry_askers));
}

/* No frame tells that a reader's pause is over, so look again in each round until then. */
static void set_retry(struct window *window, bool due)
{
    window->retry_askers.run = retry_askers;
    if (due)
        task_post(&window->retry_askers);
    else
        task_cancel(&window->retry_askers);
    if (due && !window->retry_due)
        engine_operation_begin();
    else if (!due && window->retry_due)
        engine_operation_end();
    window->retry_due = due;
}

void window_lock_serve_askers(struct window *window)
{
    struct control *control = window->control;
    bool retry = false;
    LIST_EACH_SAFE (link, &window->askers) {
        struct target *asker = CONTAINER_OF(link, struct target, asker_link);
        if (must_give_way(control, asker->asks_for, asker->asked_at)) {
            retry = atomic_load(&control->holders) < EXCLUSIVE_HOLDER;
        } else if (try_take(control, asker->asks_for)) {
            list_remove(&window->askers, link);
            count_waiter(control, &control->askers_waiting, asker->asks_for, -1);
            asker->was_given = asker->asks_for;
            asker->asks_for = LOCK_NONE;
            struct grant grant = {.kind = FRAME_GRANT, .window = asker->member.handle};
            frame_send(endpoint_of(asker->job_rank), &grant, sizeof grant, NULL, 0);
        }
    }
    set_retry(window, retry);
}

bool window_lock_serve_request(struct window *window, struct target *sender, enum lock_type type)
{
    if (sender->asks_for != LOCK_NONE || sender->was_given != LOCK_NONE)
        return false;
    sender->asks_for = type;
    sender->asked_at = clock_now();
    list_append(&window->askers, &sender->asker_link);
    count_waiter(window->control, &window->control->askers_waiting, type, 1);
    window_lock_serve_askers(window);
    return true;
}

bool window_lock_serve_release(struct window *window, struct target *sender)
{
    enum lock_type type = sender->was_given;
    if (type == LOCK_NONE)
        return false;
    sender->was_given = LOCK_NONE;
    if (give_back(window, window->control, type))
        window_lock_serve_askers(window);
    return true;
}

void window_lock_take_grant(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct grant *grant = frame;
    struct target *target = wire_sender(from, wire_window(from, grant->window));
    if (target->lock == LOCK_NONE || target->granted)
        frame_refuse(from, "the grant of a lock that was not asked for");
    target->granted = true;
}

struct attempt {
    struct target *target;
    int64_t since;
};

static bool attempt_succeeds(void *argument)
{
    const struct attempt *attempt = argument;
    struct target *target = attempt->target;
    return !must_give_way(target->control, target->lock, attempt->since) &&
           try_take(target->control, target->lock);
}

static void take_mapped(struct target *target)
{
    struct control *control = target->control;
    if (writers_go_first(control, target->lock) || !try_take(control, target->lock)) {
        struct attempt attempt = {target, clock_now()};
        count_waiter(control, &control->mappers_waiting, target->lock, 1);
        rma_wait(attempt_succeeds, &attempt, CAUSE_STRAGGLER, ANY, true);
        count_waiter(control, &control->mappers_waiting, target->lock, -1);
    }
    target->granted = true;
}

static bool is_granted(void *target)
{
    return ((struct target *)target)->granted;
}

void window_lock_acquire(struct target *target, enum lock_type type)
{
    if (target->lock == LOCK_NONE) {
        target->lock = type;
        if (target->control)
            take_mapped(target);
        else
            courier_signal(target,
                           type == LOCK_SHARED ? ACTION_LOCK_SHARED : ACTION_LOCK_EXCLUSIVE);
    }
    rma_wait(is_granted, target, CAUSE_STRAGGLER, target->job_rank, false);
}

void window_lock_release(struct window *window, struct target *target)
{
    enum lock_type type = target->lock;
    if (type == LOCK_NONE)
        return;
    target->lock = LOCK_NONE;
    target->granted = false;
    if (!target->control) {
        courier_signal(target, ACTION_UNLOCK);
        return;
    }
    if (target->courier)
        courier_flush(target);
    if (!give_back(window, target->control, type))
        return;
    if (target->control == window->control)
        window_lock_serve_askers(window);
    else
        courier_signal(target, ACTION_LOCK_FREED);
}
