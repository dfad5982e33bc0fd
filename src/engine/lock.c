#include "engine/lock.h"

#include "base/clock.h"
#include "base/processor.h"
#include "engine/hook.h"
#include "engine/sleep.h"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TURN (200 * MICROSECOND)
#define LONGEST_PAUSE (16 * MICROSECOND)
enum { STALLS_MOST = 6 }; /* failed tries, after which a thread sleeps on the mutex */

THREAD_LOCAL enum thread_role thread_role;
struct lock engine_lock_state;
void (*_Atomic race_hook)(enum hook_point point);

static struct lock *const state = &engine_lock_state;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned mutex_takings;
static bool biased; /* under the mutex */

void lock_favour_this_thread(void)
{
#ifndef __SANITIZE_THREAD__
    /* In a program that runs under ThreadSanitizer, that sees only the mutex of this library. */
    if (dlsym(RTLD_DEFAULT, "__tsan_init"))
        return;
#endif
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0)
        return;
    biased = true;
    thread_role = THREAD_FAVOURED;
}

/* After the barrier, either we see `inside` or the favoured thread sees `barred`. */
static void bias_suspend(void)
{
    atomic_store(&state->barred, true);
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
        /* Denied since we registered. Let stores drain by themselves, this once. */
        nanosleep(&(struct timespec){0, 20 * MILLISECOND}, NULL);
        biased = false;
    }
    atomic_fetch_add_explicit(&state->waiting, 1, memory_order_relaxed);
    hook_reach(HOOK_AFTER_BARRING);
    /* Acquire: pairs with the release in engine_unlock(). */
    while (atomic_load_explicit(&state->inside, memory_order_acquire))
        nanosleep(&(struct timespec){0, 10 * MICROSECOND}, NULL);
    atomic_fetch_sub_explicit(&state->waiting, 1, memory_order_relaxed);
}

/* All the library's state follows the lock from core to core, which costs as much as hundreds of
 * calls. So a thread that finds the lock taken leaves it alone for a turn, unless its holder steps
 * aside or stops making calls. The counts are relaxed, since they are only hints. */
OUT_OF_LINE static void mutex_contend(void)
{
    bool taken = false;
    int64_t began = clock_now(), now = began, pause = MICROSECOND / 2;
    int stalls = 0;
    atomic_fetch_add_explicit(&state->waiting, 1, memory_order_relaxed);
    while (!taken && stalls < STALLS_MOST) {
        unsigned offers = atomic_load_explicit(&state->offers, memory_order_relaxed);
        unsigned takings = atomic_load_explicit(&mutex_takings, memory_order_relaxed);
        bool offered = false;
        for (int64_t until = now + pause; !offered && now < until; now = clock_now()) {
            processor_pause();
            offered = atomic_load_explicit(&state->offers, memory_order_relaxed) != offers;
        }
        pause = MIN(4 * pause, LONGEST_PAUSE);
        if (offered || now - began >= TURN ||
            atomic_load_explicit(&mutex_takings, memory_order_relaxed) - takings <= 1) {
            taken = pthread_mutex_trylock(&mutex) == 0;
            stalls++;
        }
    }
    if (!taken) {
        atomic_fetch_add_explicit(&state->blocked, 1, memory_order_relaxed);
        pthread_mutex_lock(&mutex);
        atomic_fetch_sub_explicit(&state->blocked, 1, memory_order_relaxed);
    }
    atomic_fetch_sub_explicit(&state->waiting, 1, memory_order_relaxed);
}

void lock_take_slowly(void)
{
    if (thread_role == THREAD_FAVOURED) /* Release: as in engine_unlock(). */
        atomic_store_explicit(&state->inside, false, memory_order_release);
    if (pthread_mutex_trylock(&mutex) != 0)
        mutex_contend();
    /* Relaxed: it is written only under the mutex. */
    atomic_store_explicit(&mutex_takings,
                          atomic_load_explicit(&mutex_takings, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    if (thread_role == THREAD_FAVOURED) {
        if (!biased)
            thread_role = THREAD_OTHER;
    } else if (biased) {
        bias_suspend();
        /* The helper only borrows; a second thread of the program ends the bias for good. */
        biased &= thread_role == THREAD_HELPER;
    }
    state->by_mutex = true;
}

static void mutex_release(void)
{
    state->by_mutex = false;
    if (biased) /* Release: pairs with the acquire in engine_lock(). */
        atomic_store_explicit(&state->barred, false, memory_order_release);
    pthread_mutex_unlock(&mutex);
}

void lock_release_quietly(void)
{
    if (!state->by_mutex) {
        engine_unlock();
        return;
    }
    mutex_release();
    if (lock_wanted())
        atomic_fetch_add_explicit(&state->offers, 1, memory_order_relaxed);
}

void lock_release_slowly(void)
{
    if (state->sleepers)
        sleepers_wake();
    if (thread_role == THREAD_HELPER)
        lock_release_quietly();
    else
        mutex_release();
}
