/* One endpoint for each process that this one talks to, made when either side first needs it.
 *
 *   idle -> connecting -> open -> closed (the process has left in good order) or failed
 *
 * A transport that needs no connection opens it at once. Frames may be sent in any state: they wait
 * until it is open, and are dropped once it has ended. Only endpoint_end() ends one. */
#pragma once

#include "base/list.h"
#include "base/table.h"

enum endpoint_state {
    ENDPOINT_IDLE,
    ENDPOINT_CONNECTING,
    ENDPOINT_OPEN,
    ENDPOINT_CLOSED,
    ENDPOINT_FAILED
};

struct endpoint {
    int process;
    enum endpoint_state state;
    const struct transport *transport;
    void *channel;             /* the transport's own */
    struct flow *flow;         /* flow control's own; NULL until a message is sent or received */
    struct list outbox;        /* see outbox.h */
    struct raw_sink *raw;      /* see transport.h */
    struct presence *presence; /* NULL unless the transport shares memory */
    struct link backlog_link;
    bool urgent; /* was sent a frame that it must act on, even from outside MPI */
};

extern struct endpoints {
    struct table by_process;
    struct list transports; /* in the order in which they are offered a process */
    struct list watchers;
    int failed; /* how many have */
} endpoints;

COLD struct endpoint *endpoint_open(int process);

/* NULL if the two have not talked. */
static inline struct endpoint *endpoint_find(int process)
{
    return table_get(&endpoints.by_process, (uint64_t)process);
}

static inline struct endpoint *endpoint_of(int process)
{
    struct endpoint *endpoint = endpoint_find(process);
    return likely(endpoint) ? endpoint : endpoint_open(process);
}

static inline bool endpoint_ended(const struct endpoint *endpoint)
{
    return endpoint->state >= ENDPOINT_CLOSED;
}

/* Closes the channel, drops what is in the outbox, and tells the watchers, which complete or fail
 * the requests and take back the credit. It does nothing the second time. Never call it from a
 * frame's handler, or between a reserve and its commit. */
void endpoint_end(struct endpoint *endpoint, enum endpoint_state state);

/* Ends it as failed, even if it has closed already or was never opened. */
void endpoint_fail(int process);

/* Closes the endpoint of a process that nothing names any longer, if there is one, and frees it. */
void endpoint_forget(int process);

/* A layer above that keeps something for endpoints. Watchers are told in the order of their
 * registration. They may send to other endpoints, but must not wait or poll. */
struct endpoint_watcher {
    void (*ended)(struct endpoint *endpoint);
    struct link link;
};

void endpoint_watch(struct endpoint_watcher *watcher);

/* `visit` may open and end endpoints; those that it opens are not visited. */
void endpoints_each(void (*visit)(struct endpoint *endpoint, void *argument), void *argument);
