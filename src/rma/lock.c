/* Every atomic here is sequentially consistent: a waiter announces itself and then tries the lock,
 * a holder releases and then looks for waiters, so one of the two always sees the other. */
#include "rma/lock.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "endpoint/outbox.h"
#include "rma/checked.h"
#include "rma/direct.h"
#include "rma/origin_queue.h"

#include <sched.h>

/* `holders` is the sum of the holders' marks, and has this bit too if there is an exclusive one.
 * Marks are 1, so that they only count. With fault tolerance each rank of the host has a bit of its
 * own instead, which tells what a dead rank held. All who ask in frames have one mark together. */
#define EXCLUSIVE_HOLDER ((uint64_t)1 << 63)
enum { ASKERS_MARK = 1, OWN_MARKS = 62 };

#define FIRST_PAUSE (2 * MILLISECOND)
/* Well below the time in which a job with every rank blocked is taken to be deadlocked. */
#define LONGEST_PAUSE (100 * MILLISECOND)

uint64_t window_lock_mark(int index)
{
    if (!settings.fault_tolerance)
        return 1;
    return index < OWN_MARKS ? (uint64_t)2 << index : 0;
}

ALWAYS_INLINE uint64_t weight_of(enum lock_type type, uint64_t mark)
{
    return type == LOCK_EXCLUSIVE ? EXCLUSIVE_HOLDER + mark : mark;
}

ALWAYS_INLINE bool try_take(struct window_control *control, enum lock_type type, uint64_t mark)
{
    uint64_t holders = atomic_load(&control->holders), weight = weight_of(type, mark);
    while (holders < (type == LOCK_EXCLUSIVE ? 1 : EXCLUSIVE_HOLDER))
        if (atomic_compare_exchange_weak(&control->holders, &holders, holders + weight))
            return true;
    return false;
}

ALWAYS_INLINE bool writers_wait(struct window_control *control)
{
    return atomic_load(&control->first_ticket) != atomic_load(&control->next_ticket) &&
           !atomic_load(&control->line_broken);
}

/* Writers that cannot have the lock at once take tickets, and get it in that order. */
static uint32_t ticket_take(struct window_control *control)
{
    uint32_t ticket = atomic_fetch_add(&control->next_ticket, 1);
    if (ticket == atomic_load(&control->first_ticket))
        atomic_store(&control->writers_since, clock_now());
    return ticket;
}

/* The next writer needs no waking when its turn comes: the release of the lock will do that. */
static bool writer_tries(struct window_control *control, uint32_t ticket, uint64_t mark)
{
    if ((atomic_load(&control->first_ticket) != ticket && !atomic_load(&control->line_broken)) ||
        !try_take(control, LOCK_EXCLUSIVE, mark))
        return false;
    atomic_store(&control->writers_since, clock_now());
    atomic_store(&control->first_ticket, ticket + 1);
    return true;
}

/* A reader lets one waiting writer go first, or a stream of readers would starve them. But readers
 * cannot simply queue: those that hold the lock may be waiting for this one, in a barrier say. So
 * they pause for the first half of each doubling of the writer's wait. The pauses grow until the
 * holders drain in one, and readers still have half of the time. */
static bool must_give_way(struct window_control *control, int64_t since)
{
    int64_t writers_since = atomic_load(&control->writers_since);
    if (!writers_wait(control) || writers_since > since)
        return false;
    int64_t now = clock_now(), waited = now - writers_since, doubling = FIRST_PAUSE;
    while (2 * doubling <= waited)
        doubling *= 2;
    return waited < doubling + doubling / 2 && now - since < LONGEST_PAUSE;
}

/* Returns whether the owner now has askers to serve. */
ALWAYS_INLINE bool give_back(struct window *window, struct window_control *control, uint64_t weight)
{
    if (atomic_fetch_sub(&control->holders, weight) != weight)
        return false;
    if (unlikely(atomic_load(&control->mappers_waiting) > 0))
        window_host_wake(&window->host, window->comm);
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

static struct list *askers_for(struct window *window, enum lock_type type)
{
    return type == LOCK_EXCLUSIVE ? &window->writers : &window->readers;
}

static struct target *first_asker(struct window *window, enum lock_type type)
{
    struct link *first = askers_for(window, type)->first;
    return first ? CONTAINER_OF(first, struct target, asker_link) : NULL;
}

/* Returns whether there are askers to serve. */
static bool take_back_from(struct window *window, struct target *asker)
{
    uint64_t weight = weight_of(asker->was_given, ASKERS_MARK);
    asker->was_given = LOCK_NONE;
    return --window->asking_holders == 0 && give_back(window, window->control, weight);
}

static void answer_asker(struct window *window, struct target *asker, bool granted)
{
    list_remove(askers_for(window, asker->asks_for), &asker->asker_link);
    atomic_fetch_sub(&window->control->askers_waiting, 1);
    asker->was_given = granted ? asker->asks_for : LOCK_NONE;
    asker->asks_for = LOCK_NONE;
    window->asking_holders += granted;
    struct endpoint *to = endpoint_of(asker->process);
    struct grant grant = {.kind = FRAME_GRANT, .denied = !granted, .window = window_id(window)};
    if (!endpoint_ended(to))
        frame_send(to, &grant, sizeof grant, NULL, 0);
    else if (granted)
        take_back_from(window, asker);
}

static bool asking_reader_tries(struct window *window)
{
    if (window->asking_holders > 0)
        return atomic_load(&window->control->holders) < EXCLUSIVE_HOLDER;
    return try_take(window->control, LOCK_SHARED, ASKERS_MARK);
}

/* After a revocation the holder may be in recovery, where it waits for these ranks. */
static COLD void deny_askers(struct window *window)
{
    struct target *asker;
    while ((asker = first_asker(window, LOCK_SHARED)) ||
           (asker = first_asker(window, LOCK_EXCLUSIVE)))
        answer_asker(window, asker, false);
}

/* Readers come first: they have given way to one writer, and would starve behind a line of them.
 * Whoever cannot be served holds up those behind it, so the cost follows the number of grants. */
void window_lock_serve_askers(struct window *window)
{
    struct window_control *control = window->control;
    struct target *reader, *writer;
    bool revoked = window_is_revoked(window);
    if (unlikely(revoked))
        atomic_store(&control->line_broken, true);
    while ((reader = first_asker(window, LOCK_SHARED)) &&
           !must_give_way(control, reader->asked_at) && asking_reader_tries(window))
        answer_asker(window, reader, true);
    while ((writer = first_asker(window, LOCK_EXCLUSIVE)) &&
           writer_tries(control, writer->ticket, ASKERS_MARK))
        answer_asker(window, writer, true);
    if (unlikely(revoked))
        deny_askers(window);
    set_retry(window, reader && !revoked && atomic_load(&control->holders) < EXCLUSIVE_HOLDER);
}

void window_lock_stop_serving(struct window *window)
{
    set_retry(window, false);
}

static void take_from_dead(struct window_control *control, uint64_t mark)
{
    uint64_t holders = atomic_load(&control->holders);
    while (holders & mark && !atomic_compare_exchange_weak(&control->holders, &holders,
                                                           holders & ~(mark | EXCLUSIVE_HOLDER)))
        continue;
    if (writers_wait(control))
        atomic_store(&control->line_broken, true);
}

/* Every survivor on the host does all of this, so none depends on another that may die too. */
void window_lock_recover(struct window *window, int rank)
{
    const struct window_control *dead = window_host_control(&window->host, rank);
    if (!dead)
        return;
    uint64_t mark = window_lock_mark((int)(dead - window->host.controls));
    for (int i = 0; i < window->host.count; i++)
        take_from_dead(&window->host.controls[i], mark);
    window_lock_serve_askers(window);
}

bool window_lock_serve_request(struct window *window, struct target *sender, enum lock_type type)
{
    if (sender->asks_for != LOCK_NONE || sender->was_given != LOCK_NONE)
        return false;
    sender->asks_for = type;
    sender->asked_at = clock_now();
    list_append(askers_for(window, type), &sender->asker_link);
    atomic_fetch_add(&window->control->askers_waiting, 1);
    if (type == LOCK_EXCLUSIVE)
        sender->ticket = ticket_take(window->control);
    window_lock_serve_askers(window);
    return true;
}

bool window_lock_serve_release(struct window *window, struct target *sender)
{
    if (sender->was_given == LOCK_NONE)
        return false;
    if (take_back_from(window, sender))
        window_lock_serve_askers(window);
    return true;
}

void window_lock_take_grant(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct grant *grant = frame;
    struct target *target = wire_sender(from, wire_window(from, grant->window));
    if (!target || target->gone)
        return;
    if (target->lock == LOCK_NONE || target->granted)
        frame_refuse(from, "the grant of a lock that was not asked for");
    target->granted = !grant->denied;
    if (grant->denied)
        target->lock = LOCK_NONE;
}

struct lock_attempt {
    struct target *target;
    int64_t since;   /* of a reader */
    uint32_t ticket; /* of a writer */
};

static bool attempt_is_over(void *argument)
{
    const struct lock_attempt *attempt = argument;
    struct target *target = attempt->target;
    struct window_control *control = target->lockable;
    uint64_t mark = target->window->lock_mark;
    bool hopeless = target->gone || window_is_revoked(target->window);
    if (unlikely(hopeless))
        atomic_store(&control->line_broken, true);
    if (target->lock == LOCK_EXCLUSIVE)
        target->granted = writer_tries(control, attempt->ticket, mark);
    else
        target->granted =
            !must_give_way(control, attempt->since) && try_take(control, LOCK_SHARED, mark);
    return target->granted || hopeless;
}

static COLD void wait_for_mapped(struct target *target)
{
    struct window_control *control = target->lockable;
    atomic_fetch_add(&control->mappers_waiting, 1);
    struct lock_attempt attempt = {target, clock_now(),
                                   target->lock == LOCK_EXCLUSIVE ? ticket_take(control) : 0};
    rma_wait_mapped(attempt_is_over, &attempt, NULL);
    atomic_fetch_sub(&control->mappers_waiting, 1);
    if (!target->granted)
        target->lock = LOCK_NONE;
}

static bool is_answered(void *argument)
{
    struct target *target = argument;
    /* A denial may overtake the revocation behind it, which the caller is to report. */
    if (target->lock == LOCK_NONE)
        return target->gone || window_is_revoked(target->window);
    return target->granted || (!target->lockable && target_is_lost(target));
}

static COLD bool acquire_slowly(struct target *target, enum lock_type type)
{
    bool first = target->lock == LOCK_NONE;
    target->lock = type;
    if (first && target->lockable)
        wait_for_mapped(target);
    else if (first)
        origin_queue_signal(target,
                            type == LOCK_SHARED ? ACTION_LOCK_SHARED : ACTION_LOCK_EXCLUSIVE);
    rma_wait(is_answered, target, CAUSE_STRAGGLER, ANY); /* for the holder, who may be anyone */
    if (!target->granted && target->gone)
        target->lock = LOCK_NONE;
    return target->lock != LOCK_NONE;
}

SHORT_PATH bool window_lock_acquire(struct target *target, enum lock_type type)
{
    struct window_control *control = target->lockable;
    if (unlikely(!control || target->lock != LOCK_NONE || writers_wait(control) ||
                 !try_take(control, type, target->window->lock_mark)))
        return acquire_slowly(target, type);
    target->lock = type;
    target->granted = true;
    return true;
}

/* An unlock in a frame follows our other frames by itself. */
static OUT_OF_LINE void finish_operations(struct target *target)
{
    if (settings.check)
        checked_complete(target, false);
    direct_access_flush(target);
    if (target->lockable && target->queue)
        origin_queue_flush(target);
}

static COLD void tell_owner_of_release(struct window *window, struct target *target)
{
    if (target->control == window->control)
        window_lock_serve_askers(window);
    else
        origin_queue_signal(target, ACTION_LOCK_FREED);
}

SHORT_PATH void window_lock_release(struct window *window, struct target *target)
{
    enum lock_type type = target->lock;
    if (type == LOCK_NONE)
        return;
    target->lock = LOCK_NONE;
    target->granted = false;
    if (unlikely(target->unsettled))
        finish_operations(target);
    if (unlikely(stamping) && target->control && atomic_load(&target->control->mappers_waiting))
        window_host_stamp(&window->host, window->comm);
    if (unlikely(!target->lockable))
        origin_queue_signal(target, ACTION_UNLOCK);
    else if (unlikely(give_back(window, target->lockable, weight_of(type, window->lock_mark))))
        tell_owner_of_release(window, target);
}
