/* The one lock around the library. It is biased to the thread that first called MPI, which takes
 * it with a plain store and load; any other thread pays with a mutex and a membarrier. */
#pragma once

#include "observe/event.h"

#include <stdatomic.h>

enum thread_role { THREAD_OTHER, THREAD_FAVOURED, THREAD_HELPER };
extern THREAD_LOCAL enum thread_role thread_role;

extern struct lock {
    _Atomic bool inside; /* the favoured thread has the lock, or is about to look at `barred` */
    _Atomic bool barred; /* the favoured thread must use the mutex */
    bool by_mutex;       /* how the lock's holder took it */
    bool guard_sleeps;   /* see sleep.h */
    int sleepers;        /* threads that sleep on what the holder may change */
    APART _Atomic int waiting; /* threads that want the lock */
    _Atomic int blocked;       /* those of them that have given up spinning */
    _Atomic unsigned offers;   /* changes when the holder steps aside for them */
} engine_lock_state;

void lock_take_slowly(void);
void lock_release_slowly(void);

ALWAYS_INLINE void engine_lock(void)
{
    if (likely(thread_role == THREAD_FAVOURED)) {
        /* The membarrier in bias_suspend() orders this store before the load, when it matters. */
        atomic_store_explicit(&engine_lock_state.inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        /* Acquire: pairs with the release in lock_release_quietly(). */
        if (likely(!atomic_load_explicit(&engine_lock_state.barred, memory_order_acquire)))
            return;
    }
    lock_take_slowly();
}

ALWAYS_INLINE void engine_unlock(void)
{
    if (unlikely(engine_lock_state.by_mutex))
        lock_release_slowly();
    else /* Release: pairs with the acquire in bias_suspend(). */
        atomic_store_explicit(&engine_lock_state.inside, false, memory_order_release);
}

/* Unlocks, having changed nothing that another thread waits for. */
void lock_release_quietly(void);

static inline bool lock_wanted(void)
{
    return atomic_load_explicit(&engine_lock_state.waiting, memory_order_relaxed);
}

/* A holder that has work to do steps aside only for this, so that threads take long turns. */
static inline bool lock_wanted_badly(void)
{
    return atomic_load_explicit(&engine_lock_state.blocked, memory_order_relaxed);
}

/* Biases the lock to this thread, which holds it, if the kernel allows membarrier. */
void lock_favour_this_thread(void);

/* Runs a user's callback, or a system call that may block, without the lock. Anything not held by
 * a reference may have changed afterwards. */
#define UNLOCKED(statement)                                                                        \
    do {                                                                                           \
        struct call call_ = current_call;                                                          \
        engine_unlock();                                                                           \
        statement;                                                                                 \
        engine_lock();                                                                             \
        current_call = call_;                                                                      \
    } while (0)
