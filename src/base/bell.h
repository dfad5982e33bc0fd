/* Sleeping until another thread or process of this host rings.
 *
 * The sleeper arms its bell, looks for work once more, then waits. Ringing disarms the bell, so
 * one ring costs one system call however many processes try. A bell is a futex. For a sleeper that
 * also watches a descriptor it is a datagram socket, so that the two can be polled together. */
#pragma once

#include "base/base.h"
#include "base/futex.h"

/* All zeroes is a valid bell. It may lie in shared memory. */
struct bell {
    APART _Atomic uint32_t armed;
    _Atomic uint32_t address; /* of a socket to ring instead of the futex, or 0 */
    _Atomic int socket;       /* the owner's descriptor of it */
};

/* For the bell's owner, even while one of its threads waits. */
void bell_use_socket(struct bell *bell);

static inline void bell_arm(struct bell *bell)
{
    /* Sequentially consistent: the look that follows must not be made before this is visible. */
    atomic_store(&bell->armed, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

static inline void bell_disarm(struct bell *bell)
{
    atomic_store_explicit(&bell->armed, 0, memory_order_relaxed);
}

static inline bool bell_armed(struct bell *bell)
{
    return atomic_load_explicit(&bell->armed, memory_order_relaxed);
}

/* Returns when the bell is rung, `descriptor` (unless -1) is readable, or `timeout` has passed. */
void bell_wait(struct bell *bell, int descriptor, int64_t timeout);

void bell_ring(struct bell *bell);
