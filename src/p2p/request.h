/* What every kind of request shares: the part that the wait and test calls see. Embed it in the
 * operation's own structure. */
#pragma once

#include "base/handle.h"
#include "endpoint/frame.h"
#include "engine/engine.h"

struct request;
struct error_target;

struct request_kind {
    /* What an unfinished request waits for. */
    void (*blocker)(struct request *request, struct blocker *blocker);
    /* Frees the operation; it is done or was never started. Must not wait or unlock. */
    void (*destroy)(struct request *request);
    /* The rest are optional. MPI_Start of a persistent request; it calls request_activate(). */
    int (*start)(struct request *request);
    /* MPI_Cancel of an active request. Without it, cancelling is an error. */
    int (*cancel)(struct request *request);
    /* Runs on the program's thread before it learns that the request is done, perhaps more than
     * once. Returns the error to report, with its words recorded by fail(). */
    int (*finish)(struct request *request);
    /* Instead of finish(), if all it would do is record the words of an `error` that is set. */
    int (*explain)(struct request *request);
    /* Whether it is a wildcard receive that a death holds up until the program acknowledges it. */
    bool (*is_suspended)(struct request *request);
    /* MPI_Request_free of an active request is an error, as for collectives. */
    bool must_be_waited_for;
};

/* Counts unfinished requests, and posts its task when the last is done. */
struct join {
    struct task task;
    int64_t unfinished;
};

struct request {
    const struct request_kind *kind;
    bool active;     /* started, and the program has not yet been told that it is done */
    bool done;       /* of an active request */
    bool persistent; /* stays, inactive, after it is done */
    bool abandoned;  /* nobody will wait: destroy it once it is done */
    bool cancelled;
    bool has_envelope; /* source and tag below are set; otherwise the status has wildcards */
    bool holds_comm;   /* `target` is a communicator, which the entry points have retained */
    bool blocks;       /* a blocking call made it, so it fails where another is suspended */
    int error;
    int source, tag;
    int64_t bytes; /* for the status */
    struct join *join;
    struct error_target *target; /* whose error handler applies; the kind keeps it alive */
};

static inline void request_init(struct request *request, const struct request_kind *kind)
{
    *request = (struct request){.kind = kind};
}

/* Marks it started and not done, and clears the previous outcome. */
static inline void request_activate(struct request *request)
{
    request->active = true;
    request->done = request->cancelled = false;
    request->error = MPI_SUCCESS;
    request->bytes = 0;
    request->join = NULL;
    engine_operation_begin();
}

/* Ever. A wait on many requests need not look at them again until this changes. */
extern uint64_t requests_completed;

void request_complete_slowly(struct request *request);

/* Marks it done, tells its join, and destroys it if abandoned. Set the outcome first. */
static inline void request_complete(struct request *request)
{
    request->done = true;
    requests_completed++;
    engine_operation_end();
    if (unlikely(request->join || request->abandoned || request->error ||
                 engine_lock_state.sleepers))
        request_complete_slowly(request);
}

/* Tells the observers that this call has tested it in vain. */
COLD void request_note_failed_poll(struct request *request);

/* Has `join` count this active request, unless it is done already. */
void request_join(struct request *request, struct join *join);

/* Blocks until it is done, or until engine_interrupt(). Unless it is the `last` that the call waits
 * for, frames that arrive behind the one that completes it are taken in as well. */
void request_wait_among(struct request *request, bool last);

static inline void request_wait(struct request *request)
{
    while (!request->done)
        request_wait_among(request, true);
}

static inline bool request_is_suspended(struct request *request)
{
    return unlikely(endpoints.failed) && request->kind->is_suspended &&
           request->kind->is_suspended(request);
}

/* The error of a request that is done, with its words recorded. */
static inline int request_error(struct request *request)
{
    const struct request_kind *kind = request->kind;
    if (unlikely(kind->finish))
        return kind->finish(request);
    return unlikely(request->error) && kind->explain ? kind->explain(request) : request->error;
}

/* A new handle for the program. */
static inline MPI_Request request_publish(struct request *request)
{
    return HANDLE_AS(MPI_Request, handle_new(HANDLE_REQUEST, request));
}
