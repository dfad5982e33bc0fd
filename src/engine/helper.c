#include "engine/helper.h"

#include "base/error.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "endpoint/frame.h"
#include "engine/engine.h"
#include "engine/hook.h"
#include "observe/counters.h"
#include "transport/transports.h"

#include <string.h>

#define SOON (100 * MICROSECOND) /* to ring a peer that does not take what was just sent */
#define TICK MILLISECOND
#define LONGEST_TICK (16 * MILLISECOND) /* within a host, where peers ring if they cannot wait */

static pthread_t thread;
static _Atomic bool stopping, summoned;

struct nap {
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
    uint64_t handled = frames.handled;
    presence_count(&attention.own->attentive, +1);
    while ((!worked || !lock_wanted()) && engine_progress(NULL))
        worked = true;
    presence_count(&attention.own->attentive, -1);
    engine.frames_taken_by_helper += frames.handled - handled;
    if (observing)
        event_helper_end(worked);
    return worked;
}

static struct nap take_over(int64_t timeout, bool asked)
{
    engine_lock();
    bool worked = catch_up();
    bool unread = engine_tick(clock_now());
    bool pending = engine_has_work();
    struct nap nap = {-1, !worked ? tick_after(timeout) : unread ? SOON : TICK, false};
    /* A sleeping wait sees everything, and unparks us when it ends. */
    if (attention.watched || (!transports.network && !pending && !lock_wanted())) {
        nap = (struct nap){-1, FOREVER, true};
    } else if (transports.network && !lock_wanted()) {
        nap.timeout = !pending || job.local_size == 1 ? FOREVER : unread ? TICK : LONGEST_TICK;
        nap.parked = transports_before_sleep(&nap.descriptor, &nap.timeout);
        if (!nap.parked)
            nap = (struct nap){-1, 0, false};
    }
    atomic_store_explicit(&attention.helper_parked, nap.parked, memory_order_relaxed);
    if (worked || asked)
        engine_unlock();
    else
        lock_release_quietly();
    if (nap.parked)
        hook_reach(HOOK_HELPER_PARKING);
    return nap;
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

void helper_take_role(void)
{
    thread_role = THREAD_HELPER;
    cpus_bind_this_thread(boot_allowed_cpus());
    ask_for_short_slices();
}

static void *helper_main(void *unused)
{
    (void)unused;
    helper_take_role();

    struct bell *bell = &attention.own->helper;
    struct nap nap = {-1, transports.network ? TICK : FOREVER, !transports.network};
    uint32_t seen_rounds = 0;
    for (;;) {
        bell_wait(bell, nap.descriptor, nap.timeout);
        bool rung = !bell_armed(bell);
        if (rung)
            bell_arm(bell);
        /* Both are set before the bell is rung, and read after it is armed again. */
        if (stopping)
            return NULL;
        bool asked = atomic_exchange(&summoned, false);
        bool unparked = nap.parked && !atomic_exchange(&attention.helper_parked, false);
        uint32_t rounds = atomic_load_explicit(&engine.rounds, memory_order_relaxed);
        bool program_polls = rounds != seen_rounds;
        seen_rounds = rounds;
        if (!asked && (unparked || (!rung && program_polls)))
            nap = (struct nap){-1, tick_after(nap.timeout), false};
        else
            nap = take_over(nap.timeout, asked);
    }
}

void engine_summon_helper(void)
{
    summoned = true;
    bell_ring(&attention.own->helper);
}

void helper_start(void)
{
    stopping = false;
    attention.helper_parked = !transports.network;
    bell_arm(&attention.own->helper);
    int error = thread_start(&thread, "weir-helper", helper_main, NULL);
    if (error)
        fatal("cannot start the helper thread: %s (see ulimit -u and -v; WEIR_PROGRESS=wait needs "
              "none)",
              strerror(error));
    attention.helper_running = true;
}

void helper_stop(void)
{
    if (!attention.helper_running)
        return;
    attention.helper_running = false;
    stopping = true;
    bell_ring(&attention.own->helper);
    UNLOCKED(pthread_join(thread, NULL));
    attention.helper_parked = false;
}
