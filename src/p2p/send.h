/* One send, from its start until its buffer is free again. */
#pragma once

#include "p2p/early.h"
#include "p2p/flow.h"

enum send_state {
    SEND_RECORDED,  /* WEIR_PROGRESS=wait: its task will start it */
    SEND_HELD,      /* in a holding; see held.c */
    SEND_LEAVING,   /* its envelope is in the outbox */
    SEND_ANNOUNCED, /* the receiver has the envelope, and must act next */
    SEND_MOVING,    /* its payload is being written or copied */
    SEND_LENT,      /* the network still uses its buffer */
    SEND_MOVED,
};

struct send {
    struct request request;
    struct endpoint *to;
    uint64_t context;
    uint64_t number; /* among our messages to that peer, once it has left with credit */
    struct data data;
    enum send_state state;
    bool synchronous;
    bool paid;       /* it left as an eager message */
    bool matched;    /* as far as we have heard */
    bool cancelling; /* the answer is not yet in */
    bool was_held;
    uint32_t name;            /* a handle for the receiver to quote, or 0 */
    struct queue_entry entry; /* its source and tag; and its place, while it is held */

    /* The rest is set when the send needs more than one frame. */
    struct parcel parcel;
    struct ticket ticket;
    void *exposure; /* the transport's token, with TICKET_EXPOSED */
    int64_t offset, end, raw_left;
    struct clearance clearance;
    struct task task;
    void *copy; /* WEIR_PROGRESS=start: the part of the payload that this stand-in owns */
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

/* Its buffer is no longer needed. Completes it, unless a cancellation is unanswered. */
void send_moved(struct send *send);

void send_event(enum event_kind kind, const struct send *send, int64_t bytes);

#define SEND_EVENT(kind, send)                                                                     \
    do {                                                                                           \
        if (EVENT_WANTED(kind))                                                                    \
            send_event(kind, send, (send)->data.bytes);                                            \
    } while (0)
