#include "engine/helper.h"

#include "base/error.h"
#include "boot/boot.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "engine/engine.h"
#include "engine/hook.h"
#include "engine/sleep.h"
#include "observe/counters.h"
#include "transport/shm/shm.h"
#include "transport/transports.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#define SOON (100 * MICROSECOND) /* to ring a peer that does not take what was just sent */
#define TICK MILLISECOND
#define LONGEST_TICK (16 * MILLISECOND) /* within a host, where peers ring if they cannot wait */

static pthread_t thread;
static bool running;
static _Atomic bool stopping, summoned;

struct plan {
    int descriptor;
    int64_t timeout;
    bool parked;
};

static int64_t tick_after(int64_t timeout)
{
    return transports.network || timeout == FOREVER ? TICK : MIN(2 * timeout, LONGEST_TICK);
}

/* Makes all the progress that there is, unless the program comes back first. One round is made even
 * then: a program in a loop of calls that never poll is always back by now. */
static bool catch_up(void)
{
    bool worked = false;
    counters.helper_runs++;
    if (observing)
        event_helper_begin();
    shm_attend(+1);
    while ((!worked || !lock_wanted()) && engine_progress())
        worked = true;
    shm_attend(-1);
    if (observing)
        event_helper_end(worked);
    return worked;
}

static struct plan take_over(int64_t timeout, bool asked)
{
    engine_lock();
    bool worked = catch_up();
    bool frames_lie = shm_nudge(clock_now());
    bool pending = engine.operations || engine.tasks_posted || !list_empty(&outboxes.backlog);
    struct plan plan = {-1, !worked ? tick_after(timeout) : frames_lie ? SOON : TICK, false};
    /* A sleeping wait sees everything, and unparks us when it ends. */
    if (sleep_watched() || (!transports.network && !pending && !lock_wanted())) {
        plan = (struct plan){-1, FOREVER, true};
    } else if (transports.network && !lock_wanted()) {
        plan.timeout = !pending || job.local_size == 1 ? FOREVER : frames_lie ? TICK : LONGEST_TICK;
        plan.parked = transports_before_sleep(&plan.descriptor, &plan.timeout);
        if (!plan.parked)
            plan = (struct plan){-1, 0, false};
    }
    atomic_store_explicit(&engine.helper_parked, plan.parked, memory_order_relaxed);
    if (worked || asked)
        engine_unlock();
    else
        lock_release_quietly();
    if (plan.parked)
        hook_reach(HOOK_HELPER_PARKING);
    return plan;
}

/* A short slice lets the helper in ahead of a thread that computes. Older kernels ignore it. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *helper_main(void *unused)
{
    (void)unused;
    thread_role = THREAD_HELPER;
    pthread_setname_np(pthread_self(), "weir-helper");
    cpu_set_t cpus;
    boot_allowed_cpus(&cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    ask_for_short_slices();

    struct bell *bell = &segment.own->helper;
    struct plan plan = {-1, transports.network ? TICK : FOREVER, !transports.network};
    uint32_t seen_rounds = 0;
    for (;;) {
        bell_wait(bell, plan.descriptor, plan.timeout);
        bool rung = !bell_armed(bell);
        if (rung)
            bell_arm(bell);
        /* Both are set before the bell is rung, and read after it is armed again. */
        if (stopping)
            return NULL;
        bool asked = atomic_exchange(&summoned, false);
        bool unparked = plan.parked && !atomic_exchange(&engine.helper_parked, false);
        uint32_t rounds = atomic_load_explicit(&engine.rounds, memory_order_relaxed);
        bool program_polls = rounds != seen_rounds;
        seen_rounds = rounds;
        if (!asked && (unparked || (!rung && program_polls)))
            plan = (struct plan){-1, tick_after(plan.timeout), false};
        else
            plan = take_over(plan.timeout, asked);
    }
}

void helper_unpark(void)
{
    atomic_store(&engine.helper_parked, false);
    bell_ring(&segment.own->helper);
}

bool helper_keep_ticking(void)
{
    if (unlikely(atomic_load_explicit(&engine.helper_parked, memory_order_relaxed)))
        helper_unpark();
    return running;
}

void engine_summon_helper(void)
{
    summoned = true;
    bell_ring(&segment.own->helper);
}

void helper_start(void)
{
    stopping = false;
    engine.helper_parked = !transports.network;
    bell_arm(&segment.own->helper);
    /* The thread inherits this mask, so none of the program's signals ever reaches it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, helper_main, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        fatal("cannot start the helper thread: %s (see ulimit -u and -v; WEIR_PROGRESS=wait needs "
              "none)",
              strerror(error));
    running = true;
}

void helper_stop(void)
{
    if (!running)
        return;
    running = false;
    stopping = true;
    bell_ring(&segment.own->helper);
    UNLOCKED(pthread_join(thread, NULL));
    engine.helper_parked = false;
}
