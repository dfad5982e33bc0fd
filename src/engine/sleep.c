#include "engine/sleep.h"

#include "engine/hook.h"
#include "observe/counters.h"
#include "transport/transports.h"

/* A thread that sleeps until another thread of this process wakes it. */
struct follower {
    struct wait *wait;
    struct link link;
    _Atomic uint32_t woken; /* its futex. Relaxed: it is set, and acted on, under the lock */
};

static struct wait *guard;
static struct list with_flags, without_flags; /* of followers */
static struct table by_flag;

static void sleepers_count(int change)
{
    engine_lock_state.sleepers += change;
}

static void follower_wake(struct follower *follower)
{
    if (!atomic_exchange_explicit(&follower->woken, 1, memory_order_relaxed))
        futex_wake(&follower->woken);
}

void sleeper_wake_for(const bool *flag)
{
    struct follower *follower = table_get(&by_flag, (uintptr_t)flag);
    if (follower)
        follower_wake(follower);
}

void sleepers_wake(void)
{
    if (attention.watched && bell_armed(&attention.own->sleeper) && engine_lock_state.guard_sleeps)
        bell_ring(&attention.own->sleeper);
    LIST_EACH (link, &without_flags) {
        struct follower *follower = CONTAINER_OF(link, struct follower, link);
        if (!follower->wait->only_looks || wait_is_over(follower->wait))
            follower_wake(follower);
    }
}

void engine_interrupt(void)
{
    engine.interruptions++;
    engine.activity++;
    sleepers_wake();
    LIST_EACH (link, &with_flags)
        follower_wake(CONTAINER_OF(link, struct follower, link));
}

static bool follow(struct wait *wait, int64_t timeout)
{
    struct follower self = {.wait = wait};
    bool by_flag_alone = wait->flag && !table_get(&by_flag, (uintptr_t)wait->flag);
    struct list *list = by_flag_alone ? &with_flags : &without_flags;
    list_append(list, &self.link);
    if (by_flag_alone)
        table_put(&by_flag, (uintptr_t)wait->flag, &self);
    sleepers_count(+1);
    lock_release_quietly();
    futex_wait(&self.woken, 0, timeout);
    engine_lock();
    sleepers_count(-1);
    if (by_flag_alone)
        table_remove(&by_flag, (uintptr_t)wait->flag);
    list_remove(list, &self.link);
    return atomic_load_explicit(&self.woken, memory_order_relaxed);
}

/* engine_wake_peer() reaches only the guard, and only while its bell is armed. */
static void ring_pass_on(void)
{
    LIST_EACH (link, &without_flags) {
        struct follower *follower = CONTAINER_OF(link, struct follower, link);
        if (follower->wait->unannounced)
            follower_wake(follower);
    }
}

static bool watch(struct wait *wait, int64_t timeout)
{
    struct bell *bell = &attention.own->sleeper;
    attention.watched = true;
    if (!bell_armed(bell)) {
        hook_reach(HOOK_BEFORE_ARMING);
        bell_arm(bell);
        ring_pass_on();
        timeout = MIN(timeout, FIRST_SLEEP);
    }
    int descriptor;
    if (engine_progress(wait->flag) || wait_is_over(wait) ||
        !transports_before_sleep(&descriptor, &timeout))
        return true;
    sleepers_count(+1);
    engine_lock_state.guard_sleeps = true;
    lock_release_quietly();
    hook_reach(HOOK_BEFORE_SLEEP);
    bell_wait(bell, descriptor, timeout);
    hook_reach(HOOK_AFTER_SLEEP);
    engine_lock();
    engine_lock_state.guard_sleeps = false;
    sleepers_count(-1);
    return !bell_armed(bell);
}

static void watch_end(void)
{
    if (!attention.watched)
        return;
    attention.watched = false;
    bell_disarm(&attention.own->sleeper);
    if (engine_has_work() || transports.network)
        helper_keep_ticking();
}

bool sleep_once(struct wait *wait, int64_t timeout, bool in_company)
{
    struct call call = current_call;
    bool stirred;
    counters.sleeps++;
    if (!guard)
        guard = wait;
    if (guard != wait) {
        stirred = follow(wait, timeout);
    } else if (in_company) {
        watch_end();
        stirred = follow(wait, MIN(timeout, FIRST_SLEEP));
    } else {
        stirred = watch(wait, timeout);
    }
    current_call = call;
    return stirred;
}

void sleep_end(struct wait *wait)
{
    if (guard == wait) {
        guard = NULL;
        watch_end();
    }
    /* Also if this thread was woken to become the guard, and now need not. */
    struct link *next = without_flags.first ? without_flags.first : with_flags.first;
    if (!guard && next)
        follower_wake(CONTAINER_OF(next, struct follower, link));
}
