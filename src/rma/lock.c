/* Every atomic here is sequentially consistent: a waiter announces itself and then tries the lock,
 * a holder releases and then looks for waiters, so one of the two always sees the other. */
#include "rma/lock.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "endpoint/outbox.h"
#include "rma/checked.h"
#include "rma/direct.h"
#include "rma/origin_queue.h"

/* `holders` is this, or the number of shared holders. */
enum { EXCLUSIVE_HOLDER = 1 << 30 };

#define FIRST_PAUSE (2 * MILLISECOND)
/* Well below the time in which a job with every rank blocked is taken to be deadlocked. */
#define LONGEST_PAUSE (100 * MILLISECOND)

ALWAYS_INLINE uint32_t weight_of(enum lock_type type)
{
    return type == LOCK_EXCLUSIVE ? EXCLUSIVE_HOLDER : 1;
}

ALWAYS_INLINE bool try_take(struct window_control *control, enum lock_type type)
{
    uint32_t holders = atomic_load(&control->holders);
    while (holders < (type == LOCK_EXCLUSIVE ? 1 : EXCLUSIVE_HOLDER))
        if (atomic_compare_exchange_weak(&control->holders, &holders, holders + weight_of(type)))
            return true;
    return false;
}

ALWAYS_INLINE bool writers_wait(struct window_control *control)
{
    return atomic_load(&control->first_ticket) != atomic_load(&control->next_ticket);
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
static bool writer_tries(struct window_control *control, uint32_t ticket)
{
    if (atomic_load(&control->first_ticket) != ticket || !try_take(control, LOCK_EXCLUSIVE))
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
ALWAYS_INLINE bool give_back(struct window *window, struct window_control *control,
                             enum lock_type type)
{
    if (atomic_fetch_sub(&control->holders, weight_of(type)) != weight_of(type))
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

static void grant_to(struct window *window, struct target *asker)
{
    list_remove(askers_for(window, asker->asks_for), &asker->asker_link);
    atomic_fetch_sub(&window->control->askers_waiting, 1);
    asker->was_given = asker->asks_for;
    asker->asks_for = LOCK_NONE;
    if (endpoint_ended(endpoint_of(asker->process))) {
        give_back(window, window->control, asker->was_given);
        asker->was_given = LOCK_NONE;
        return;
    }
    struct grant grant = {.kind = FRAME_GRANT, .window = window_id(window)};
    frame_send(endpoint_of(asker->process), &grant, sizeof grant, NULL, 0);
}

/* Readers come first: they have given way to one writer, and would starve behind a line of them.
 * Whoever cannot be served holds up those behind it, so the cost follows the number of grants. */
void window_lock_serve_askers(struct window *window)
{
    struct window_control *control = window->control;
    struct target *reader, *writer;
    while ((reader = first_asker(window, LOCK_SHARED)) &&
           !must_give_way(control, reader->asked_at) && try_take(control, LOCK_SHARED))
        grant_to(window, reader);
    while ((writer = first_asker(window, LOCK_EXCLUSIVE)) && writer_tries(control, writer->ticket))
        grant_to(window, writer);
    set_retry(window, reader && atomic_load(&control->holders) < EXCLUSIVE_HOLDER);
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

struct lock_attempt {
    struct window_control *control;
    int64_t since;   /* of a reader */
    uint32_t ticket; /* of a writer */
};

static bool reader_succeeds(void *argument)
{
    const struct lock_attempt *attempt = argument;
    return !must_give_way(attempt->control, attempt->since) &&
           try_take(attempt->control, LOCK_SHARED);
}

static bool writer_succeeds(void *argument)
{
    const struct lock_attempt *attempt = argument;
    return writer_tries(attempt->control, attempt->ticket);
}

static COLD void wait_for_mapped(struct window_control *control, enum lock_type type)
{
    bool writes = type == LOCK_EXCLUSIVE;
    atomic_fetch_add(&control->mappers_waiting, 1);
    struct lock_attempt attempt = {control, clock_now(), writes ? ticket_take(control) : 0};
    rma_wait_mapped(writes ? writer_succeeds : reader_succeeds, &attempt, NULL);
    atomic_fetch_sub(&control->mappers_waiting, 1);
}

static bool is_granted(void *target)
{
    return ((struct target *)target)->granted || target_is_lost(target);
}

static COLD void acquire_slowly(struct target *target, enum lock_type type)
{
    bool first = target->lock == LOCK_NONE;
    target->lock = type;
    if (first && target->control) {
        wait_for_mapped(target->control, type);
        target->granted = true;
    } else if (first) {
        origin_queue_signal(target,
                            type == LOCK_SHARED ? ACTION_LOCK_SHARED : ACTION_LOCK_EXCLUSIVE);
    }
    rma_wait(is_granted, target, CAUSE_STRAGGLER, ANY); /* for the holder, who may be anyone */
}

SHORT_PATH void window_lock_acquire(struct target *target, enum lock_type type)
{
    struct window_control *control = target->control;
    if (unlikely(!control || target->lock != LOCK_NONE || writers_wait(control) ||
                 !try_take(control, type))) {
        acquire_slowly(target, type);
        return;
    }
    target->lock = type;
    target->granted = true;
}

/* An unlock in a frame follows our other frames by itself. */
static OUT_OF_LINE void finish_operations(struct target *target)
{
    if (settings.check)
        checked_complete(target, false);
    direct_access_flush(target);
    if (target->control && target->queue)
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
    if (unlikely(!target->control))
        origin_queue_signal(target, ACTION_UNLOCK);
    else if (unlikely(give_back(window, target->control, type)))
        tell_owner_of_release(window, target);
}
