/* One receive, and matching: a receive searches the early arrivals and then joins the posted
 * queue; a message searches the posted queue and then joins the early arrivals. */
#pragma once

#include "p2p/match/early.h"

enum receive_state { RECEIVE_RECORDED, RECEIVE_POSTED, RECEIVE_MATCHED };

struct receive {
    struct request request; /* after the match, its bytes are those that fit */
    struct data data;
    uint64_t context;
    int peer; /* a process, or ANY until the match */
    enum receive_state state;
    int64_t sent_bytes;
    struct arrival **claimant; /* a matched probe, which takes the message without its payload */
    struct queue_entry entry;
    struct task task; /* while it is recorded */
};

static inline struct receive *receive_of(struct queue_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct receive, entry) : NULL;
}

extern const struct request_kind receive_kind;
void receive_destroy(struct request *request);

void receive_start(void);

/* A held send was offered, and is known to match a posted receive or to be discarded. */
void receive_take_offer(struct context *context, struct endpoint *from, const struct rts *offer);

/* Fails the posted receives that context_refusal() speaks against. It never frees the context. */
void receives_fail_refused(struct context *context);

/* The whole payload is in place, or `request.error` is set. */
void receive_finish(struct receive *receive);

/* A matched probe: a receive that is done when it has set `*claimant` to its message. */
struct request *receive_claim(const struct route *from, struct arrival **claimant);

/* MPI_Imrecv of what a matched probe has claimed. */
struct request *receive_claimed(struct arrival *arrival, const struct data *data);

/* With negative `bytes`, the event gives the receive's own. */
void receive_event(enum event_kind kind, const struct receive *receive, int64_t bytes);
