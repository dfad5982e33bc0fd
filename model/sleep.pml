/* Sleeping and waking: src/engine/wait.c and sleep.c, and the sender's side in shm_commit().
 *
 * Two threads of a rank each wait for one frame, while a third passes through the library. A frame
 * comes through shared memory from a sender that does not fence, or from the network. Checked: both
 * waits end. Only a first sleep, or that of a guard which stands by, may time out here,
 * so a wake-up that the code would make up for with
 * a longer time-out counts as lost.
 *
 * Assumed: no store stays in its buffer for the whole millisecond of a first sleep.
 *
 * NO_SHORT_SLEEP makes the first sleep a long one. NO_WAKE_AFTER_PROGRESS lets a thread take another
 * one's frame without waking it. NO_NEXT_GUARD lets the guard leave without waking a follower.
 * Each must fail. */

#define THREADS 1 /* the others store only under the lock, or with locked instructions */
#define SENDER 0

#define CELLS 3
#define FRAME(waiter) (waiter)
#define ARMED 2

#include "store_buffers.pml"

#define NOBODY 2

bool locked, guard_sleeps, watched;
bool on_network[2], done[2], returned[2];
bool following[2], woken[2];
byte guard = NOBODY, activity;

#define readable (on_network[0] || on_network[1])

inline engine_lock()
{
    atomic { !locked -> locked = true }
}

inline sleepers_wake()
{
    if
    :: guard_sleeps -> memory[ARMED] = false
    :: else
    fi
}

inline engine_unlock()
{
    sleepers_wake();
    locked = false
}

inline take(waiter)
{
    atomic {
        if
        :: !done[waiter] && (memory[FRAME(waiter)] || on_network[waiter]) ->
            on_network[waiter] = false;
            done[waiter] = true;
            activity++;
#ifndef NO_WAKE_AFTER_PROGRESS
            woken[waiter] = following[waiter]; /* sleeper_wake_for() */
#endif
            moved = true
        :: else
        fi
    }
}

inline engine_progress()
{
    moved = false;
    take(0);
    take(1);
#ifndef NO_WAKE_AFTER_PROGRESS
    if
    :: moved -> sleepers_wake()
    :: else
    fi
#endif
}

#ifdef NO_SHORT_SLEEP
#define times_out false
#else
#define times_out (brief && drained(SENDER))
#endif

inline watch()
{
    watched = true;
    if
    :: !memory[ARMED] -> memory[ARMED] = true; brief = true
    :: else
    fi;
    engine_progress();
    if
    :: moved || done[me] || readable -> brief = true
    :: else ->
        atomic { guard_sleeps = true; locked = false };
        !memory[ARMED] || readable || times_out;
        atomic { engine_lock(); guard_sleeps = false };
        brief = !memory[ARMED]
    fi
}

inline follow(may_time_out)
{
    atomic { following[me] = true; locked = false };
    woken[me] || may_time_out;
    atomic { engine_lock(); following[me] = false; brief = woken[me]; woken[me] = false }
}

inline watch_end()
{
    if
    :: watched -> watched = false; memory[ARMED] = false
    :: else
    fi
}

inline sleep_end()
{
    if
    :: guard == me -> guard = NOBODY; watch_end()
    :: else
    fi;
#ifndef NO_NEXT_GUARD
    woken[1 - me] = woken[1 - me] || (guard == NOBODY && following[1 - me])
#endif
}

active [2] proctype thread()
{
    byte me = _pid - THREADS, seen_activity;
    bool moved, has_slept, brief = true;
    engine_lock();
    sleepers_wake();
    seen_activity = activity;
    do
    :: engine_progress();
       if
       :: done[me] -> break
       :: else
       fi;
       if
       :: activity != seen_activity ->
           if
           :: has_slept -> sleep_end()
           :: else
           fi;
           atomic { seen_activity = activity; has_slept = false; brief = true }
       :: else
       fi;
       if
       :: moved
       :: !moved && !has_slept -> locked = false; engine_lock() /* core_hand_over() */
       :: !moved ->
           atomic { has_slept = true; guard = (guard == NOBODY -> me : guard) };
           if
           :: guard == me -> watch()
           :: guard == me -> watch_end(); follow(true) /* it stands by */
           :: else -> follow(times_out)
           fi
       fi
    od;
    if
    :: has_slept -> sleep_end()
    :: else
    fi;
    engine_unlock();
    returned[me] = true
}

/* The helper, or a thread of the program in a test call. */
active proctype visitor()
{
    bool moved;
    if
    :: engine_lock(); engine_progress(); engine_unlock()
    :: skip
    fi
}

inline send(waiter)
{
    if
    :: on_network[waiter] = true
    :: store(SENDER, FRAME(waiter), true);
       if
       :: load(SENDER, ARMED) -> store_now(SENDER, ARMED, false)
       :: else
       fi
    fi
}

/* The second frame may be an answer to something that the first one's thread does after its wait. */
active proctype sender()
{
    send(0);
    if
    :: skip
    :: skip -> returned[0]
    fi;
    send(1)
}
