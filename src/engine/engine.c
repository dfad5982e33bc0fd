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
}

void task_cancel(struct task *task)
{
    if (!task->posted)
        return;
    task->posted = false;
    list_remove(&engine.tasks, &task->link);
    engine.tasks_posted--;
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
    if (unlikely(engine_lock_state.on_release))
        sleepers_wake();
}

inline bool engine_take_in(void)
{
    uint64_t before = frames.handled + frames.sent;
    frames.enough = false;
    if (!transports_poll())
        return false;
    engine.activity += frames.handled + frames.sent - before;
    movement_note();
    return true;
}

bool engine_progress(void)
{
    if (thread_role != THREAD_HELPER) /* Relaxed: the helper only asks whether it changes. */
        atomic_store_explicit(&engine.rounds,
                              atomic_load_explicit(&engine.rounds, memory_order_relaxed) + 1,
                              memory_order_relaxed);
    /* If a task finishes what the caller waits for, the frames behind that can wait. */
    frames.enough = false;
    if (likely(!engine.tasks_posted) || !tasks_run())
        return engine_take_in();
    movement_note();
    if (!frames.enough)
        engine_take_in();
    return true;
}

static bool deferring_allowed(void)
{
    return settings.progress == PROGRESS_AUTO && helper_keep_ticking();
}

static void kept_output_note(void)
{
    if (thread_role != THREAD_HELPER && !sleep_watched())
        helper_keep_ticking();
}

void engine_start(void)
{
    static bool started;
    if (!started) {
        started = true;
        lock_favour_this_thread();
        transport_may_defer = deferring_allowed;
        outboxes.on_output_kept = kept_output_note;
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

void engine_stop(void)
{
    engine_wait(&(struct wait){.done = drained, .blocker = drain_blocker, .unannounced = true});
    helper_stop();
}
