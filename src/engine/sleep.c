#include "engine/sleep.h"

#include "endpoint/outbox.h"
#include "engine/helper.h"
#include "engine/hook.h"
#include "observe/counters.h"
#include "transport/shm/bell.h"
#include "transport/transports.h"

static struct wait *watcher;
static int followers;
static _Atomic uint32_t wakings; /* changes under the lock; the followers' futex */

bool sleep_watched(void)
{
    return watcher;
}

void sleepers_wake(void)
{
    if (!engine_lock_state.on_release)
        return;
    engine_lock_state.on_release = NULL;
    if (watcher)
        bell_ring(&segment.own->sleeper);
    if (followers) {
        atomic_fetch_add_explicit(&wakings, 1, memory_order_relaxed);
        futex_wake(&wakings);
    }
}

static bool follow(int64_t timeout)
{
    uint32_t seen = atomic_load_explicit(&wakings, memory_order_relaxed);
    followers++;
    engine_lock_state.on_release = sleepers_wake;
    lock_release_quietly();
    futex_wait(&wakings, seen, timeout);
    engine_lock();
    followers--;
    return atomic_load_explicit(&wakings, memory_order_relaxed) != seen;
}

static bool watch(struct wait *wait, int64_t timeout)
{
    struct bell *bell = &segment.own->sleeper;
    if (!bell_armed(bell)) {
        hook_reach(HOOK_BEFORE_ARMING);
        bell_arm(bell);
        timeout = MIN(timeout, FIRST_SLEEP);
    }
    int descriptor;
    if (engine_progress() || wait->done(wait) || !transports_before_sleep(&descriptor, &timeout))
        return true;
    engine_lock_state.on_release = sleepers_wake;
    lock_release_quietly();
    hook_reach(HOOK_BEFORE_SLEEP);
    bell_wait(bell, descriptor, timeout);
    engine_lock();
    return !bell_armed(bell);
}

bool sleep_once(struct wait *wait, int64_t timeout)
{
    struct call call = current_call;
    counters.sleeps++;
    if (!watcher)
        watcher = wait;
    bool stirred = watcher == wait ? watch(wait, timeout) : follow(timeout);
    current_call = call;
    return stirred;
}

void sleep_end(struct wait *wait)
{
    if (watcher != wait)
        return;
    watcher = NULL;
    bell_disarm(&segment.own->sleeper);
    sleepers_wake(); /* one of them watches next */
    if (engine.operations || transports.network || !list_empty(&outboxes.backlog))
        helper_keep_ticking();
}
