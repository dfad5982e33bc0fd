/* Progress: polling the transports, running tasks, and waiting until something is so.
 * Call everything here with the lock held. */
#pragma once

#include "base/list.h"
#include "endpoint/presence.h"
#include "engine/lock.h"

/* Work for the next round of progress, on whichever thread makes it. A task may start sends and
 * receives and post tasks, itself included; it must not wait. */
struct task {
    struct link link;
    void (*run)(struct task *task);
    bool posted;
    bool program_only; /* never run by the helper */
};

/* Posting a task that is already posted does nothing. */
void task_post(struct task *task);
void task_cancel(struct task *task);

/* A task that is posted after about a millisecond, if progress is being made then. */
struct late_task {
    struct task task;
    struct link link;
    int64_t due; /* 0 unless it is waiting */
};

void late_task_post(struct late_task *late);
void late_task_cancel(struct late_task *late);

struct wait {
    /* The wait is over when `flag`, the `done` of a request, is set; without one, when done(). */
    const bool *flag;
    bool (*done)(struct wait *wait);
    void (*blocker)(struct wait *wait, struct blocker *blocker);
    /* done() reads memory that a peer changes without sending a frame, so sleeps stay short. */
    bool unannounced;
    /* The call has more to wait for, so frames behind the one that sets `flag` are wanted too. */
    bool more_awaited;
    /* Any thread may call done(), so this one need not be woken just to look. */
    bool only_looks;
    /* It is also over once `engine.interruptions` differs from `interruptions`. */
    bool interruptible;
    uint64_t interruptions;
    /* Set by the engine. */
    struct link link;
    struct call call;
    uint64_t serial; /* among the waits that have been listed, from 1 */
    int64_t listed_at;
    struct thread_stack *stack; /* NULL until on_long_wait() allocates one; the engine frees it */
};

/* Makes progress until the wait is over: spins, then yields, then sleeps. Other threads get the
 * lock meanwhile. */
void engine_wait(struct wait *wait);

/* Progress for the test and probe calls, which stops early if `flag` is given and gets set. Returns
 * whether anything moved. */
bool engine_poll_until(const bool *flag);

static inline bool engine_poll(void)
{
    return engine_poll_until(NULL);
}

/* Tells the observers that this thread has run out of work, until idleness_end(). */
void idleness_begin(const struct blocker *blocker);

/* Wakes a process of this host, if it sleeps, after a change to memory that it may be waiting on.
 */
void engine_wake_peer(int process);

/* Brackets an operation that must go on while the program is outside MPI. Requests do this
 * themselves. Frames are answered in any case. */
static inline void engine_operation_begin(void);
static inline void engine_operation_end(void);

extern struct engine {
    struct list tasks;
    struct list late_tasks;
    int64_t tasks_posted, tasks_running;
    uint64_t posts;    /* of tasks, ever */
    struct list waits; /* one for each thread that has been blocked for a while */
    int64_t operations;
    int64_t generalized_pending; /* of those, the ones that only the program can complete */
    uint64_t activity;           /* changes whenever progress does anything but diagnosis */
    uint64_t interruptions;      /* by deaths and revocations */
    uint64_t fruitless_polls;    /* by the program */
    bool threads_multiple;       /* MPI_THREAD_MULTIPLE was granted */
    /* Optional. Called about four times a second while a thread is blocked; may send frames. */
    void (*on_long_wait)(struct wait *wait);
    _Atomic uint32_t rounds; /* of progress by the program's threads; the helper reads it */
    uint64_t frames_taken_by_helper;
    const void *last_to_take_in; /* a thread, by the address of its `current_call` */
} engine;

static inline bool wait_is_over(struct wait *wait)
{
    return (wait->flag ? *wait->flag : wait->done(wait)) ||
           (wait->interruptible && unlikely(wait->interruptions != engine.interruptions));
}

/* Ends the interruptible waits, and has the others look again. */
COLD void engine_interrupt(void);

static inline void engine_operation_begin(void)
{
    engine.operations++;
    helper_keep_ticking();
}

static inline void engine_operation_end(void)
{
    engine.operations--;
}

/* Runs the tasks that are posted now; returns whether there were any. */
bool tasks_run(void);

/* The transports alone, so a task may call it. */
bool engine_take_in(void);

/* Tasks and transports, once each. Frames stay unread once `flag`, if it is given, is set. */
bool engine_progress(const bool *flag);

/* What is due by the clock: late tasks, and transports_nudge(). Returns whether to come again soon.
 */
bool engine_tick(int64_t now);

/* Whether an operation, a task or output is pending. */
bool engine_has_work(void);

/* Waits until no frame is left in an outbox, unless its peer reads no more. */
void engine_flush(void);

/* Opens the transports and starts the helper. May follow an engine_stop(). */
void engine_start(void);

/* Before the last barrier: from now on, peers that go away have finished, not failed. */
void engine_begin_closing(void);

/* After it: both wait until all frames have left, and the second ends the helper. */
void engine_drain(void);
void engine_stop(void);

/* Has the helper thread run a round of progress soon. Any thread may call it, without the lock. */
void engine_summon_helper(void);
