/* Turning the observers on and off. Call with the engine's lock held.
 *
 * Invariant: between the begin and the end of a thread's outermost call, each tick is charged to
 * exactly one use, so work and waiting add up to the time in MPI. */
#pragma once

#include "observe/names.h"

enum { EVENT_WAIT_BEGIN = EVENT_KINDS, EVENT_WAIT_END, TOOL_EVENT_KINDS };

extern struct observers {
    bool report, trace, check, tool; /* after changing these, call observers_update() */
    int region;                      /* the level of the latest MPI_Pcontrol */
    /* MPI_T's hooks. A wait is told as an event whose `reason` is its cause. */
    void (*tool_event)(int kind, const struct event *event, int reason);
    void (*tool_deliver)(void); /* at the end of a call; may unlock */
} observers;

void observers_update(void);

/* Ends the account of every call in progress, for a job that will not see them return. */
void observers_close_calls(void);

/* Whether this thread is in a call or is the helper at work, as far as observers have seen. */
bool observers_thread_inside(void);

/* Whether the report wants the Python frames of the call that this thread is about to begin. */
bool observers_want_script(void);

/* Whether this thread should send the peer a stamp before its next frame. */
bool observers_stamp_is_due(int peer);

/* A stamp has come from a peer. */
struct stamp;
void observers_take_stamp(int peer, const struct stamp *stamp);

/* Sums over the time that anyone was observing. */
extern struct totals {
    int64_t ticks[USES];
    int64_t call_ticks, helper_ticks;
    int64_t bytes_moved_in_calls, bytes_moved_by_helper;
} totals;
