/* Whether anyone in a process is looking for frames, and how to make someone look. The engine does
 * the sleeping and the looking; the layers below it, and the host's other processes, only ring. */
#pragma once

#include "base/bell.h"

/* The part that other processes of the host see. All zeroes is valid. */
struct presence {
    struct bell sleeper;              /* armed while a thread sleeps in a wait */
    struct bell helper;               /* armed while the helper thread sleeps */
    APART _Atomic uint32_t attentive; /* threads that will see a frame without being told */
    _Atomic uint32_t waits;           /* that the program has begun */
};

extern struct attention {
    struct presence *own;
    _Atomic bool helper_parked; /* it will not look again by itself */
    bool helper_running;
    bool watched; /* a thread sleeps on the transports, and sees all that the helper would */
} attention;

/* Relaxed: these counts are only hints, and are written under the engine's lock. */
static inline void presence_count(_Atomic uint32_t *count, int change)
{
    atomic_store_explicit(count,
                          atomic_load_explicit(count, memory_order_relaxed) + (uint32_t)change,
                          memory_order_relaxed);
}

/* Whether that process would see a frame soon without being woken. */
static inline bool presence_attentive(struct presence *presence)
{
    return atomic_load_explicit(&presence->attentive, memory_order_relaxed);
}

COLD void helper_unpark(void);

/* Has the helper look about once a millisecond from now on. False if there is no helper. */
static inline bool helper_keep_ticking(void)
{
    /* Relaxed: the helper parks only while it has the lock. */
    if (unlikely(atomic_load_explicit(&attention.helper_parked, memory_order_relaxed)))
        helper_unpark();
    return attention.helper_running;
}

/* There is output that only a later poll can move, even if the program now leaves MPI. */
static inline void attention_request(void)
{
    if (!attention.watched)
        helper_keep_ticking();
}
