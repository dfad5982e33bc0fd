/* Waiting: spin while an answer is likely at once, then share the core, then sleep. */
#include "boot/boot.h"
#include "endpoint/frame.h"
#include "engine/sleep.h"
#include "transport/shm/shm.h"
#include "transport/transports.h"

#define SPIN_TIME (30 * MICROSECOND)
#define YIELD_TIME MILLISECOND
#define SLICE_LEAST MILLISECOND
#define NUDGE_PERIOD (5 * MICROSECOND)
#define LONG_WAIT (250 * MILLISECOND)
#define LONGEST_SLEEP_IF_FRAMES_LIE (32 * MILLISECOND)
enum { ROUNDS_A_CLOCK_READING = 64, SLICES_WITHOUT_YIELDING_MOST = 32 };

/* A stretch of a wait in which nothing has moved. */
struct lull {
    unsigned rounds;
    int64_t since, nudged_at;
    int64_t sleep; /* the next one's length, or 0 before the first */
    bool listed;   /* in engine.waits, for the rest of the wait */
};

static void core_hand_over(void)
{
    struct call call = current_call;
    lock_release_quietly();
    sched_yield();
    engine_lock();
    current_call = call;
}

/* Yielding is the quickest way to share a core with ranks that are waiting too. But a process that
 * computes keeps the core for a whole slice, whereas a sleeper that is woken gets in ahead of it.
 * So after a yield that took that long, waits go straight from spinning to sleeping for a while,
 * which grows if it happens again. Once may have been only another rank starting up. */
static int64_t yielding_resumes_at;

static void core_share(int64_t now)
{
    static int64_t slices;
    core_hand_over();
    int64_t away = clock_now() - now;
    if (away < SLICE_LEAST)
        return;
    bool again = now - yielding_resumes_at < 4 * away;
    slices = again ? MIN(4 * MAX(slices, 1), SLICES_WITHOUT_YIELDING_MOST) : 1;
    yielding_resumes_at = now + MIN(slices * away, SECOND);
}

static void lull_sleep(struct lull *lull, struct wait *wait, int64_t now)
{
    static int64_t long_wait_at;
    if (!lull->listed) {
        lull->listed = true;
        wait->call = current_call;
        list_append(&engine.waits, &wait->link);
    }
    if (engine.on_long_wait && now - lull->since >= LONG_WAIT / 2 &&
        now - long_wait_at >= LONG_WAIT / 2) {
        long_wait_at = now;
        engine.on_long_wait();
    }
    bool frames_lie = shm_nudge(now);
    int64_t longest = frames_lie || wait->unannounced ? LONGEST_SLEEP_IF_FRAMES_LIE : LONG_WAIT;
    if (wait->unannounced && engine.waits.first != engine.waits.last)
        longest = FIRST_SLEEP; /* engine_wake_peer() reaches only the watcher */
    lull->sleep = lull->sleep ? MIN(2 * lull->sleep, longest) : FIRST_SLEEP;
    if (frames_lie && now - lull->since < YIELD_TIME) /* a helper may soon need ringing */
        lull->sleep = MAX(now - lull->since, 2 * SPIN_TIME);
    if (sleep_once(wait, lull->sleep))
        lull->sleep = FIRST_SLEEP / 2;
}

OUT_OF_LINE static void lull_pass(struct lull *lull, struct wait *wait)
{
    int64_t now = clock_now();
    if (!lull->since)
        lull->since = lull->nudged_at = now;
    bool spinning = !job.oversubscribed && now - lull->since < SPIN_TIME;
    if (now - lull->since >= YIELD_TIME || (!spinning && now < yielding_resumes_at)) {
        lull_sleep(lull, wait, now);
        return;
    }
    if (now - lull->nudged_at >= (job.oversubscribed ? 8 : 1) * NUDGE_PERIOD) {
        lull->nudged_at = now;
        shm_nudge(now);
    }
    if (!spinning)
        core_share(now);
    else if (lock_wanted())
        core_hand_over();
}

COLD static void idleness_begin(struct wait *wait)
{
    struct blocker blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
    wait->blocker(wait, &blocker);
    thread_idle = true;
    event_idle_begin(&blocker);
}

void engine_wait(struct wait *wait)
{
    if (wait->done(wait))
        return;
    if (unlikely(engine_lock_state.on_release)) /* this call may have done what they wait for */
        sleepers_wake();
    struct lull lull = {0};
    uint64_t activity = engine.activity;
    shm_attend(+1);
    shm_note_wait();
    rest_take();
    for (;;) {
        bool moved = engine_progress();
        if (wait->done(wait))
            break;
        if (engine.activity != activity) {
            activity = engine.activity;
            if (lull.sleep)
                sleep_end(wait);
            lull = (struct lull){.listed = lull.listed};
        }
        if (moved) {
            if (unlikely(lock_wanted()))
                core_hand_over();
            continue;
        }
        processor_pause();
        if (unlikely(observing) && !thread_idle)
            idleness_begin(wait);
        if (++lull.rounds % ROUNDS_A_CLOCK_READING == 0 || job.oversubscribed ||
            transports.network || (lull.since && lull.nudged_at - lull.since >= SPIN_TIME) ||
            lull.sleep)
            lull_pass(&lull, wait);
    }
    idleness_end();
    shm_attend(-1);
    if (unlikely(lull.listed)) {
        sleep_end(wait);
        list_remove(&engine.waits, &wait->link);
        engine.activity++;
    }
}

bool engine_poll(void)
{
    static int64_t nudged_at;
    /* Take in all that has arrived, but do not follow a sender that never stops. */
    enum { ROUNDS = 2 * RING_SLOTS / 64 };
    int rounds = 0;
    while (rounds < ROUNDS && engine_progress())
        rounds++;
    if (rounds)
        return true;
    int64_t now = clock_now();
    if (now - nudged_at >= NUDGE_PERIOD) {
        nudged_at = now;
        shm_nudge(now);
    }
    if (job.oversubscribed || lock_wanted())
        core_hand_over();
    return false;
}

void engine_wake_peer(int rank)
{
    struct bell *bell = &segment_area(boot_local_rank_of(rank))->sleeper;
    if (bell_armed(bell))
        bell_ring(bell);
}

void engine_summon_peer(int rank)
{
    bell_ring(&segment_area(boot_local_rank_of(rank))->helper);
}
