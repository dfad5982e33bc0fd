/* Sleeping in a wait. The first thread to sleep is the guard, which watches the transports. Any
 * others sleep until their own wait may be over. While a thread that is awake takes in the frames,
 * the guard only stands by, so that those frames do not wake it as well.
 *
 * A sender does not fence between its frame and its look at the guard's bell, so both can miss
 * each other. No wake-up is lost by that: the guard looks again after at most a millisecond, with
 * the bell still armed, and only then lengthens its sleeps. */
#pragma once

#include "engine/engine.h"

#include "base/clock.h"

#define FIRST_SLEEP MILLISECOND

/* Gives up the lock for at most `timeout`. Returns whether there may be something new. `in_company`
 * says that another thread of the program has been taking in frames. */
bool sleep_once(struct wait *wait, int64_t timeout, bool in_company);

/* This thread has stopped sleeping for now. */
void sleep_end(struct wait *wait);

/* Wakes the threads for which something may have changed, other than a flag. */
void sleepers_wake(void);

/* Wakes the thread that sleeps until this flag is set, if there is one. */
void sleeper_wake_for(const bool *flag);
