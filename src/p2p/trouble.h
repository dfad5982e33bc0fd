/* What deaths and revocations do to a context.
 *
 *   sound -> troubled (its communicator has lost a member) -> broken (nothing more matches in it)
 *
 * In a troubled context only the operations that name a dead process fail. But a collective may
 * wait for a living rank that has left it with an error, or that will never enter it. So a rank
 * whose collective fails breaks the collective context, and tells those that it would have sent to.
 * One that hears nothing breaks it after a grace period. Until then a collective can still succeed,
 * as one that the dead rank had finished should. */
#pragma once

#include "base/clock.h"
#include "engine/death.h"
#include "p2p/match/context.h"

#define GRACE_PERIOD (200 * MILLISECOND)

static inline bool error_is_fault(int error)
{
    return error == MPIX_ERR_PROC_FAILED || error == MPIX_ERR_REVOKED;
}

/* For an operation whose peer's endpoint has ended. */
static inline int error_of_lost_peer(int process)
{
    return process_has_died(process) ? MPIX_ERR_PROC_FAILED : MPI_ERR_PROC_ABORTED;
}

void trouble_start(void);

/* Fails the receives that name a dead process, in every context. */
void contexts_note_death(void);

/* A member has died. With `unacknowledged`, it was a possible sender to a wildcard receive. */
void context_trouble(struct context *context, bool unacknowledged);

/* Fails all that is unmatched in it, now and later, with MPIX_ERR_PROC_FAILED or MPIX_ERR_REVOKED.
 * A send fails once its receiver has let go of it. Messages that come are discarded. */
void context_break(struct context *context, int error);

/* Is told when a context has lost a member or has been broken. It may only post tasks. */
struct context_watcher {
    void (*changed)(const struct context *context);
    struct link link;
};

void context_watch(struct context_watcher *watcher);

/* Something waits in a troubled context. If it is a collective one, its grace period begins. */
void context_note_wait(struct context *context);

/* Why no more messages will come from this process, or from ANY for a call that blocks; or 0. */
int context_refusal(const struct context *context, int process);

/* A send to this process has failed because the context is broken. */
void context_tell_given_up(struct context *context, int process);

/* Records the words for an operation that failed with this peer, which may be ANY. */
COLD int trouble_explain(int error, int process);
