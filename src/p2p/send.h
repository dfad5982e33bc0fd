/* One send, from its start until its buffer is free again. */
#pragma once

#include "p2p/flow.h"
#include "p2p/match/early.h"

enum send_state {
    SEND_RECORDED,        /* WEIR_PROGRESS=wait: its task will start it */
    SEND_HELD,            /* in a holding; see credit/held.c */
    SEND_LEAVING,         /* its envelope is in the outbox */
    SEND_AWAITING_ANSWER, /* the receiver has the envelope, and must act next */
    SEND_MOVING,          /* its payload is being written or copied */
    SEND_LENT,            /* the network still uses its buffer */
    SEND_MOVED,
};

struct send {
    struct request request;
    int peer;
    uint64_t context;
    uint64_t number; /* among our messages to that peer, once it has left with credit */
    struct data data;
    enum send_state state;
    bool synchronous;
    bool paid;       /* it left as an eager message */
    bool matched;    /* as far as we have heard */
    bool cancelling; /* the answer is not yet in */
    bool discarded;  /* nothing will ever receive it */
    bool was_held;
    bool in_flow, in_context; /* it is in their lists of sends */
    uint32_t name;            /* a handle for the receiver to quote, or 0 */
    void *copy; /* WEIR_PROGRESS=start: the part of the payload that this stand-in owns */
    struct queue_entry entry; /* its source and tag; and its place, while it is held */

    /* The rest is set only in a send that was not done at once. */
    struct endpoint *to; /* valid while `in_flow` */
    struct link flow_link, context_link;
    struct parcel parcel;
    struct ticket ticket;
    void *exposure; /* the transport's token, with TICKET_EXPOSED */
    void (*withdraw)(void *exposure);
    int64_t offset, end, raw_left;
    struct cts cts;
    struct task task;
    struct copy_policy *timing; /* that counts it as in flight, or NULL */
};

extern const struct request_kind send_kind;
void send_destroy(struct request *request);

static inline bool send_may_be_eager(const struct send *send)
{
    return !send->synchronous && send->data.bytes <= settings.eager_limit && settings.eager_limit;
}

/* The credit that it would like. */
static inline int64_t send_cost(const struct send *send)
{
    return send_may_be_eager(send) ? message_cost(send->data.bytes) : ENVELOPE_COST;
}

uint32_t send_name(struct send *send);

/* The send that a frame from this peer names; a wrong name ends the job. */
struct send *send_named(const struct endpoint *by, uint32_t name);

/* Lists it as unfinished. The endpoint must not have ended. */
void send_enlist(struct send *send, struct endpoint *to);

/* Its buffer is no longer needed. Completes it, unless a cancellation is unanswered. */
void send_moved(struct send *send);

/* Nothing will ever receive it. A send that needs its match stays pending, so that a program which
 * waits for it is told of a deadlock; cancelling or freeing it completes it. */
void send_note_discarded(struct send *send);

/* Completes a discarded send, if the time has come. */
void send_settle(struct send *send);

/* Its endpoint has ended: discards it, or fails it if it was matched or the peer has died. */
void send_strand(struct send *send);

void send_event(enum event_kind kind, const struct send *send, int64_t bytes);

#define SEND_EVENT(kind, send)                                                                     \
    do {                                                                                           \
        if (EVENT_WANTED(kind))                                                                    \
            send_event(kind, send, (send)->data.bytes);                                            \
    } while (0)
