/* One round of progress, and starting and stopping the machinery around it. */
#include "engine/engine.h"

#include "base/settings.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "engine/helper.h"
#include "engine/sleep.h"
#include "transport/transports.h"

struct engine engine;

void task_post(struct task *task)
{
    if (task->posted)
        return;
    task->posted = true;
    list_append(&engine.tasks, &task->link);
    engine.tasks_posted++;
    engine.posts++;
}

void task_cancel(struct task *task)
{
    if (!task->posted)
        return;
    task->posted = false;
    list_remove(&engine.tasks, &task->link);
    engine.tasks_posted--;
}

void late_task_post(struct late_task *late)
{
    if (late->due)
        return;
    late->due = clock_now() + MILLISECOND;
    list_append(&engine.late_tasks, &late->link);
}

void late_task_cancel(struct late_task *late)
{
    if (late->due)
        list_remove(&engine.late_tasks, &late->link);
    late->due = 0;
    task_cancel(&late->task);
}

bool engine_tick(int64_t now)
{
    while (!list_empty(&engine.late_tasks)) {
        struct late_task *late = CONTAINER_OF(engine.late_tasks.first, struct late_task, link);
        if (late->due > now)
            break;
        late_task_cancel(late);
        task_post(&late->task);
    }
    return transports_nudge(now) || !list_empty(&engine.late_tasks) || engine.tasks_posted;
}

static struct task *task_next(void)
{
    LIST_EACH (link, &engine.tasks) {
        struct task *task = CONTAINER_OF(link, struct task, link);
        if (!task->program_only || thread_role != THREAD_HELPER)
            return task;
    }
    return NULL;
}

bool tasks_run(void)
{
    bool any = false;
    /* No more than are here now, so that one that posts itself lets frames in between. */
    struct task *task;
    for (int64_t left = engine.tasks_posted; left > 0 && (task = task_next()); left--) {
        task_cancel(task);
        idleness_end();
        engine.tasks_running++;
        task->run(task);
        engine.tasks_running--;
        engine.activity++;
        any = true;
    }
    return any;
}

static void movement_note(void)
{
    if (unlikely(engine_lock_state.sleepers))
        sleepers_wake();
}

/* A task that a handler posts comes before further frames: it may post their receives. */
ALWAYS_INLINE bool take_in(const bool *flag)
{
    static const bool never = false;
    uint64_t before = frames.handled + frames.sent;
    if (!transports_poll(&(struct intake){flag ? flag : &never, &engine.posts, engine.posts}))
        return false;
    engine.activity += frames.handled + frames.sent - before;
    engine.last_to_take_in = &current_call;
    movement_note();
    return true;
}

bool engine_take_in(void)
{
    return take_in(NULL);
}

bool engine_progress(const bool *flag)
{
    if (thread_role != THREAD_HELPER) /* Relaxed: the helper only asks whether it changes. */
        atomic_store_explicit(&engine.rounds,
                              atomic_load_explicit(&engine.rounds, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    bool ran = unlikely(engine.tasks_posted) && tasks_run();
    if (ran)
        movement_note();
    return (ran && flag && *flag) || take_in(flag) || ran;
}

bool engine_has_work(void)
{
    return engine.operations || engine.tasks_posted || !list_empty(&outboxes.backlog);
}

void engine_start(void)
{
    static bool started;
    if (!started) {
        started = true;
        lock_favour_this_thread();
        transports_start();
    }
    transports_set_closing(false);
    if (settings.progress != PROGRESS_WAIT)
        helper_start();
}

void engine_begin_closing(void)
{
    transports_set_closing(true);
}

static bool flushed(struct wait *wait)
{
    (void)wait;
    return transports_flushed();
}

static bool drained(struct wait *wait)
{
    (void)wait;
    return transports_drained();
}

static void drain_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_TRANSPORT_FULL;
}

void engine_flush(void)
{
    engine_wait(&(struct wait){.done = flushed, .blocker = drain_blocker, .unannounced = true});
}

void engine_drain(void)
{
    engine_wait(&(struct wait){.done = drained, .blocker = drain_blocker, .unannounced = true});
}

void engine_stop(void)
{
    engine_drain();
    transports_stop_reading();
    helper_stop();
}
