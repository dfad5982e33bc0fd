/* Early arrivals, which others call unexpected messages: those that came before their receive. They
 * are kept in the store, and charged to the budget until they are received. */
#pragma once

#include "p2p/match/context.h"
#include "p2p/match/store.h"
#include "p2p/wire.h"

enum {
    ARRIVAL_INLINE_BYTES = 48,
    /* A cell, and the most that an entry can add to the hash tables that find it. */
    ENVELOPE_COST = CELL_BYTES + 64,
};

/* What a message costs in credit, with this much payload paid for. */
static inline int64_t message_cost(int64_t bytes)
{
    return ENVELOPE_COST + (likely(bytes <= ARRIVAL_INLINE_BYTES) ? 0 : store_cost(bytes));
}

struct arrival {
    struct queue_entry entry;
    int from; /* a process */
    uint64_t context;
    uint64_t number; /* among the sender's messages to us */
    int64_t charge;
    struct ticket ticket;      /* TICKET_PAID if the payload is here, or on its way */
    struct transfer *transfer; /* while it is on its way */
    struct run *runs;          /* NULL if the payload is inline */
    struct arrival **claimant; /* after a matched probe, the one pointer to it */
    char payload[ARRIVAL_INLINE_BYTES];
};

/* The arrivals that are in no context's queue. */
extern struct loose_arrivals {
    struct list claimed;  /* by matched probes */
    struct table unowned; /* the oldest of each unowned context */
} loose_arrivals;

/* Has room for the payload if it is paid for. The caller then keeps, claims or frees it. */
struct arrival *arrival_new(struct endpoint *from, const struct envelope *envelope,
                            const struct ticket *ticket, int64_t charge);
void arrival_free(struct arrival *arrival);
void arrival_claim(struct arrival *arrival, struct arrival **claimant);

/* Unpacks the first `bytes` of the stored payload. */
void arrival_unpack(const struct arrival *arrival, const struct data *to, int64_t bytes);

struct event arrival_event(const struct arrival *arrival);

/* Keeps a new arrival for a later receive, or discards it if there can be none. `context` is what
 * context_find() gave. */
void early_keep(struct context *context, struct arrival *arrival);

void early_adopt(struct context *context);

static inline void early_remove(struct context *context, struct arrival *arrival)
{
    queue_remove(&context->early, &arrival->entry);
    if (unlikely(context->extras))
        table_remove(&context->extras->numbered, message_key(arrival->from, arrival->number));
}

/* Frees an arrival that is in no queue, and drops the rest of its payload. */
void arrival_drop(struct arrival *arrival);

/* Drops them all, and tells their senders. */
void early_discard_all(struct context *context);

/* Visits every list of arrivals. `visit` may replace the arrivals in it by copies. */
void arrival_lists_each(void (*visit)(struct list *arrivals, void *argument), void *argument);
