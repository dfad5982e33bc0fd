/* Passes events to the observers, and divides each call's time among its uses. */
#include "base/list.h"
#include "observe/account.h"
#include "observe/blame.h"
#include "observe/check.h"
#include "observe/observers.h"
#include "observe/stretch.h"
#include "observe/ticks.h"
#include "observe/trace.h"

#define BIT(kind) ((uint32_t)1 << (kind))

bool observing, stamping;
uint32_t events_wanted;
THREAD_LOCAL struct call current_call;
struct observers observers = {.region = 1};
struct totals totals;

/* A thread's outermost call, or a run of the helper. */
struct timer {
    struct link link; /* in `running` */
    struct call call;
    struct call_path *path; /* NULL unless the report saw the call begin */
    int64_t begin, mark;    /* everything before `mark` has been charged */
    int64_t matching;
    int64_t unnamed; /* waiting in a wildcard receive, whose sender is not known yet */
    struct blocker blocker;
    int depth, work_depth;
    enum work work;
    int work_peer;
    int thread; /* numbered from 1 */
    bool running, idle, fruitless;
};

static THREAD_LOCAL struct timer own_timer;
static struct list running;
static int calls_running; /* of those, the ones that have a path */

/* The latest call of any thread, if it was a poll that found nothing. */
static struct {
    struct call_path *path;
    struct blocker blocker;
} latest_poll;

void observers_update(void)
{
    uint32_t messages = BIT(EVENT_MESSAGE_SENT) | BIT(EVENT_TRANSFER_BEGIN);
    uint32_t requests = BIT(EVENT_REQUEST_ACTIVATE) | BIT(EVENT_REQUEST_COMPLETE);
    events_wanted = (observers.report ? messages : 0) |
                    (observers.trace ? messages | requests : 0) |
                    (observers.check ? requests | BIT(EVENT_MESSAGE_DISCARDED) : 0) |
                    (observers.tool ? UINT32_MAX : 0);
    stamping = observers.report;
    /* A call that was seen to begin must be seen to end. */
    observing = events_wanted || !list_empty(&running);
    if (observing)
        ticks_calibrate();
}

static void charge_blocker(struct timer *timer, int64_t ticks)
{
    totals.ticks[WORKS + timer->blocker.cause] += ticks;
    if (timer->path)
        account_wait(timer->path, &timer->blocker, ticks);
}

static void note_for_blame(const struct call_path *path, const struct blocker *blocker,
                           int64_t ticks)
{
    if (path && cause_is_lateness(blocker->cause))
        blame_note_wait(path, (int)blocker->cause, blocker->one_of_several ? -1 : blocker->peer,
                        ticks);
}

static bool waits_for_any_sender(const struct timer *timer)
{
    return timer->blocker.cause == CAUSE_LATE_SENDER && timer->blocker.peer < 0;
}

static void charge_unnamed(struct timer *timer)
{
    if (timer->unnamed)
        charge_blocker(timer, timer->unnamed);
    timer->unnamed = 0;
}

/* Charges the time since the mark to what the thread has been doing. */
static void advance(struct timer *timer)
{
    if (!timer->running || !timer->call.name)
        return;
    int64_t now = MAX(ticks_now(), timer->mark), ticks = now - timer->mark;
    int use = WORK_MATCHING, peer = -1;
    if (timer->work_depth) {
        use = (int)timer->work;
        peer = timer->work_peer;
        totals.ticks[use] += ticks;
        if (timer->path)
            account_work(timer->path, timer->work, peer, ticks);
    } else if (timer->idle) {
        use = WORKS + (int)timer->blocker.cause;
        peer = timer->blocker.peer;
        note_for_blame(timer->path, &timer->blocker, ticks);
        if (waits_for_any_sender(timer))
            timer->unnamed += ticks;
        else
            charge_blocker(timer, ticks);
    } else {
        timer->matching += ticks;
    }
    if (observers.trace)
        trace_part(timer->thread, use, peer, timer->mark, now);
    timer->mark = now;
}

static void timer_start(struct timer *timer)
{
    static int threads;
    if (unlikely(!timer->thread))
        timer->thread = ++threads;
    timer->call = current_call;
    timer->matching = 0;
    timer->work_depth = 0;
    timer->idle = timer->fruitless = false;
    timer->path = NULL;
    timer->running = true;
    list_append(&running, &timer->link);
    timer->begin = timer->mark = ticks_now();
}

static void timer_stop(struct timer *timer)
{
    timer->running = false;
    list_remove(&running, &timer->link);
    observing = events_wanted || !list_empty(&running);
}

static void close_call(struct timer *timer)
{
    if (likely(timer->mark == timer->begin && !timer->idle && !timer->work_depth)) {
        timer->mark = ticks_now();
        timer->matching = timer->mark - timer->begin;
    } else {
        advance(timer);
        charge_unnamed(timer);
    }
    totals.ticks[WORK_MATCHING] += timer->matching;
    totals.call_ticks += timer->mark - timer->begin;
    if (timer->path)
        account_call(timer->path, timer->matching);
    if (unlikely(timer->fruitless)) {
        timer->idle = false;
        latest_poll.path = timer->path;
        latest_poll.blocker = timer->blocker;
    } else if (timer->path && calls_running == 1) {
        blame_end_wait_for_any();
    }
    if (timer->path && --calls_running == 0)
        stretch_begin(timer->path, timer->fruitless, timer->mark);
    timer->path = NULL;
    if (unlikely(observers.trace))
        trace_call(timer->thread, &timer->call, timer->begin, timer->mark);
    timer_stop(timer);
}

/* The time between two polls was waiting, for whatever the first of them was. */
static void charge_gap(int64_t ticks)
{
    totals.ticks[WORKS + latest_poll.blocker.cause] += ticks;
    totals.call_ticks += ticks;
    account_wait(latest_poll.path, &latest_poll.blocker, ticks);
    note_for_blame(latest_poll.path, &latest_poll.blocker, ticks);
}

void event_call_begin(const struct script_stack *script)
{
    struct timer *timer = &own_timer;
    if (timer->depth++)
        return;
    timer_start(timer);
    if (!observers.report || !timer->call.name)
        return;
    timer->path = path_find(&timer->call, script, observers.region);
    int64_t gap = calls_running++ ? 0 : stretch_end(timer->path, timer->begin);
    if (unlikely(gap))
        charge_gap(gap);
    blame_read_kept_stamps();
}

/* A thread that holds the interpreter's lock may be blocked in MPI for this one. */
bool observers_want_script(void)
{
    return observers.report && python_is_present() && !own_timer.depth && !calls_running;
}

/* The helper sends none, since it acts for a program that has been ready all along. */
bool observers_stamp_is_due(int peer)
{
    return own_timer.path && blame_stamp_is_due(peer, own_timer.mark);
}

void observers_take_stamp(int peer, const struct stamp *stamp)
{
    LIST_EACH (link, &running) {
        struct timer *timer = CONTAINER_OF(link, struct timer, link);
        if (timer->idle)
            advance(timer);
    }
    blame_read_stamp(peer, stamp, !calls_running);
}

void event_call_end(void)
{
    struct timer *timer = &own_timer;
    if (timer->depth == 1) {
        if (timer->running)
            close_call(timer);
        if (unlikely(observers.tool))
            observers.tool_deliver();
    }
    /* At depth 0, observing began during this call. */
    timer->depth -= timer->depth > 0;
}

void observers_close_calls(void)
{
    LIST_EACH_SAFE (link, &running) {
        struct timer *timer = CONTAINER_OF(link, struct timer, link);
        if (timer->call.name)
            close_call(timer);
    }
}

bool observers_thread_inside(void)
{
    return own_timer.depth > 0;
}

static void tell_tool_of_wait(int kind, const struct blocker *blocker)
{
    struct event event = {.context = blocker->context,
                          .peer = blocker->peer,
                          .tag = blocker->tag,
                          .bytes = blocker->bytes,
                          .sending = blocker->sending};
    observers.tool_event(kind, &event, (int)blocker->cause);
}

void event_idle_begin(const struct blocker *blocker)
{
    struct timer *timer = &own_timer;
    if (!timer->running)
        return;
    event_idle_end();
    advance(timer);
    if (blocker->cause != CAUSE_LATE_SENDER || blocker->peer >= 0)
        charge_unnamed(timer);
    timer->blocker = *blocker;
    timer->idle = true;
    if (observers.tool)
        tell_tool_of_wait(EVENT_WAIT_BEGIN, blocker);
}

void event_idle_end(void)
{
    struct timer *timer = &own_timer;
    if (!timer->idle)
        return;
    advance(timer);
    timer->idle = false;
    if (observers.tool)
        tell_tool_of_wait(EVENT_WAIT_END, &timer->blocker);
}

void event_poll_failed(const struct blocker *blocker)
{
    struct timer *timer = &own_timer;
    if (!timer->running || timer->depth > 1)
        return;
    timer->blocker = *blocker;
    timer->idle = timer->fruitless = true;
}

void event_poll_yields(void)
{
    struct timer *timer = &own_timer;
    if (!timer->path || timer->depth > 1 || !timer->path->polling.failures)
        return;
    timer->blocker = latest_poll.blocker;
    if (timer->path != latest_poll.path)
        timer->blocker.peer = -1;
    timer->idle = true;
}

void event_work_begin(enum work work, int peer)
{
    struct timer *timer = &own_timer;
    if (timer->work_depth == 0) {
        advance(timer);
        timer->work = work;
        timer->work_peer = peer;
    }
    timer->work_depth++;
}

void event_work_end(void)
{
    struct timer *timer = &own_timer;
    if (timer->work_depth == 1)
        advance(timer);
    timer->work_depth -= timer->work_depth > 0;
}

void event_helper_begin(void)
{
    event_call_begin(NULL);
}

void event_helper_end(bool worked)
{
    struct timer *timer = &own_timer;
    if (!timer->running)
        return;
    timer->depth = 0;
    if (worked) {
        int64_t now = ticks_now();
        totals.helper_ticks += now - timer->begin;
        if (observers.trace)
            trace_call(timer->thread, &timer->call, timer->begin, now);
    }
    timer_stop(timer);
}

/* The sender whose message ends a wildcard wait is the one that was late. */
static void name_late_sender(struct timer *timer, const struct event *message)
{
    if (!(timer->idle || timer->unnamed) || !waits_for_any_sender(timer) ||
        timer->blocker.context != message->context)
        return;
    timer->blocker.peer = message->peer;
    charge_unnamed(timer);
}

static void count_bytes_moved(enum event_kind kind, const struct event *event)
{
    if (kind == EVENT_TRANSFER_CONTINUE)
        *(current_call.name ? &totals.bytes_moved_in_calls : &totals.bytes_moved_by_helper) +=
            event->bytes;
}

void event_raise(enum event_kind kind, const struct event *event)
{
    if (kind == EVENT_MESSAGE_SENT && observers.report)
        account_message(event);
    if (kind == EVENT_TRANSFER_BEGIN && !event->sending)
        name_late_sender(&own_timer, event);
    if (observers.trace)
        trace_event(own_timer.thread, kind, event);
    if (observers.check)
        check_event(kind, event);
    if (observers.tool) {
        count_bytes_moved(kind, event);
        observers.tool_event((int)kind, event, (int)event->protocol);
    }
}
