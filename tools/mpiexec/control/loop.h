/* The event loop, which is all that mpiexec's main thread waits in. Nothing that it calls may
 * block for long. */
#pragma once

#include "base/base.h"
#include "base/clock.h"

#include <signal.h>

struct watcher {
    int descriptor;
    void (*ready)(struct watcher *watcher); /* it may be called for nothing */
    bool for_writing;
    bool watching;
};

/* From now on, the signals that mpiexec handles come to `on_signal`, and not to their defaults. */
void loop_start(void (*on_signal)(int number));

void loop_watch(struct watcher *watcher, bool watching);

/* Closes the descriptor, if it is open, and sets it to -1. */
void loop_close(struct watcher *watcher);

/* Whether `time` has come. If not, the next wait ends by then. */
bool loop_reached(int64_t time);

/* The next wait ends at once. */
void loop_hurry(void);

void loop_wait(void);

/* Makes a pipe that is closed on exec, or ends the process. The end that this process keeps, 0 or
 * 1, does not block; -1 leaves both as they are. */
void pipe_make(int ends[2], int kept);

/* Raises the limit on open files if need be. Returns the hard limit if that is too low, else 0. */
uintmax_t descriptors_reserve(uintmax_t needed);

extern sigset_t ending_signals; /* those that ask the job to end */

/* Between vfork() and exec: gives the child these standard streams, and the signal mask and limits
 * that mpiexec was started with. */
void child_prepare(const int streams[3]);
