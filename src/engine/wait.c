/* Waiting until something is so, and polling for the calls that must not wait. */
#include "base/processor.h"
#include "boot/boot.h"
#include "engine/hook.h"
#include "engine/patience.h"
#include "engine/sleep.h"
#include "transport/short.h"
#include "transport/transports.h"

#include <stdlib.h>
#include <sys/resource.h>

#define NUDGE_PERIOD (5 * MICROSECOND)
#define LONG_WAIT (250 * MILLISECOND)
#define LONGEST_SLEEP_WITH_UNREAD_FRAMES (32 * MILLISECOND)
enum { ROUNDS_A_CLOCK_READING = 64 };

/* A stretch of a wait in which nothing has moved, or only for other threads. */
struct lull {
    unsigned rounds;
    int64_t since, nudged_at, passed_at;
    int64_t sleep;   /* the next one's length, or 0 before the first */
    bool listed;     /* in engine.waits, for the rest of the wait */
    bool in_company; /* other threads took in frames while this one last gave up the lock */
};

static struct patience patience;

static uint64_t frames_taken_by_program(void)
{
    return frames.handled - engine.frames_taken_by_helper;
}

static void core_hand_over(void)
{
    struct call call = current_call;
    lock_release_quietly();
    sched_yield();
    hook_reach(HOOK_YIELDING);
    engine_lock();
    current_call = call;
}

/* A hypervisor that takes the core for a while makes a yield long too, but switches no thread. */
static bool core_was_taken(void)
{
    static THREAD_LOCAL long switches;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    bool taken = usage.ru_nivcsw != switches;
    switches = usage.ru_nivcsw;
    return taken;
}

static void core_share(int64_t now)
{
    core_hand_over();
    int64_t took = clock_now() - now;
    if (yield_was_long(took) && core_was_taken())
        patience_note_lost_core(&patience, now, took);
}

static void lull_sleep(struct lull *lull, struct wait *wait, int64_t now)
{
    static int64_t long_wait_at;
    static uint64_t waits_listed;
    if (!lull->listed) {
        lull->listed = true;
        wait->call = current_call;
        wait->serial = ++waits_listed;
        wait->listed_at = now;
        wait->stack = NULL;
        list_append(&engine.waits, &wait->link);
    }
    if (engine.on_long_wait && now - wait->listed_at >= LONG_WAIT / 2 &&
        (!wait->stack || now - long_wait_at >= LONG_WAIT / 2)) {
        long_wait_at = now;
        engine.on_long_wait(wait);
    }
    bool unread = engine_tick(now);
    int64_t longest = unread || wait->unannounced ? LONGEST_SLEEP_WITH_UNREAD_FRAMES : LONG_WAIT;
    lull->sleep = lull->sleep ? MIN(2 * lull->sleep, longest) : FIRST_SLEEP;
    if (unread && now - lull->since < AWAKE_TIME) /* a helper may soon need ringing */
        lull->sleep = MAX(now - lull->since, 2 * SPIN_TIME);
    if (!wait_is_over(wait) && sleep_once(wait, lull->sleep, lull->in_company))
        lull->sleep = FIRST_SLEEP / 2;
}

OUT_OF_LINE static void lull_pass(struct lull *lull, struct wait *wait)
{
    int64_t now = lull->passed_at = clock_now();
    uint64_t taken = frames_taken_by_program();
    if (!lull->since)
        lull->since = lull->nudged_at = now;
    enum lull_manner manner =
        lull->sleep ? LULL_SLEEP : patience_manner(&patience, lull->since, now, job.oversubscribed);
    if (manner == LULL_SLEEP) {
        lull_sleep(lull, wait, now);
    } else {
        if (now - lull->nudged_at >= (job.oversubscribed ? 8 : 1) * NUDGE_PERIOD) {
            lull->nudged_at = now;
            engine_tick(now);
        }
        if (manner == LULL_YIELD)
            core_share(now);
        else if (lock_wanted())
            core_hand_over();
    }
    lull->in_company = engine.threads_multiple && frames_taken_by_program() != taken &&
                       engine.last_to_take_in != &current_call;
}

OUT_OF_LINE static void lull_end(struct lull *lull, struct wait *wait)
{
    if (lull->sleep)
        sleep_end(wait);
    if (lull->sleep || lull->passed_at - lull->since >= AWAKE_TIME)
        patience_note_long_lull(&patience, lull->since, clock_now(), lull->sleep,
                                atomic_load_explicit(&attention.own->waits, memory_order_relaxed));
}

OUT_OF_LINE void idleness_begin(const struct blocker *blocker)
{
    thread_idle = true;
    event_idle_begin(blocker);
}

COLD static void wait_note_idle(struct wait *wait)
{
    struct blocker blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
    wait->blocker(wait, &blocker);
    idleness_begin(&blocker);
}

static bool lull_pass_is_due(struct lull *lull)
{
    return ++lull->rounds % ROUNDS_A_CLOCK_READING == 0 || job.oversubscribed ||
           transports.network || lull->passed_at - lull->since >= SPIN_TIME || lull->sleep;
}

void engine_wait(struct wait *wait)
{
    if (wait_is_over(wait))
        return;
    if (unlikely(engine_lock_state.sleepers)) /* this call may have done what they wait for */
        sleepers_wake();
    struct lull lull = {0};
    uint64_t activity = engine.activity;
    presence_count(&attention.own->attentive, +1);
    presence_count(&attention.own->waits, +1);
    short_back_off();
    for (;;) {
        bool moved = engine_progress(wait->more_awaited ? NULL : wait->flag);
        if (wait_is_over(wait))
            break;
        if (engine.activity != activity && !lull.in_company) {
            if (lull.since)
                lull_end(&lull, wait);
            lull = (struct lull){.listed = lull.listed};
        }
        activity = engine.activity;
        if (moved) {
            if (unlikely(lock_wanted_badly()))
                core_hand_over();
            continue;
        }
        processor_pause();
        if (unlikely(observing) && !thread_idle)
            wait_note_idle(wait);
        if (lull_pass_is_due(&lull))
            lull_pass(&lull, wait);
    }
    idleness_end();
    presence_count(&attention.own->attentive, -1);
    if (unlikely(lull.since))
        lull_end(&lull, wait);
    if (unlikely(lull.listed)) {
        list_remove(&engine.waits, &wait->link);
        free(wait->stack);
        engine.activity++;
    }
}

bool engine_poll_until(const bool *flag)
{
    /* Take in all that has arrived, but do not follow a sender that never stops. */
    enum { ROUNDS = 16 };
    static int64_t nudged_at;
    int rounds = 0;
    while (rounds < ROUNDS && !(flag && *flag) && engine_progress(flag))
        rounds++;
    if (rounds)
        return true;
    engine.fruitless_polls += thread_role != THREAD_HELPER;
    int64_t now = clock_now();
    if (now - nudged_at >= NUDGE_PERIOD) {
        nudged_at = now;
        engine_tick(now);
    }
    if (job.oversubscribed || lock_wanted()) {
        if (unlikely(observing))
            event_poll_yields();
        core_hand_over();
    }
    return false;
}

void engine_wake_peer(int process)
{
    struct presence *presence = transports_presence_of(process);
    if (presence && bell_armed(&presence->sleeper))
        bell_ring(&presence->sleeper);
}
