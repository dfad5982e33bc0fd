/* Early arrivals: messages that came before their receive, kept in the store and charged to the
 * budget until they are received. */
#pragma once

#include "p2p/context.h"
#include "p2p/store.h"
#include "p2p/wire.h"

enum {
    ARRIVAL_INLINE_BYTES = 48,
    /* A cell, and the most that an entry can add to its queue's three hash tables. */
    ENVELOPE_COST = CELL_BYTES + 64,
};

/* What a message costs in credit, with this much payload paid for. */
static inline int64_t message_cost(int64_t bytes)
{
    return ENVELOPE_COST + (likely(bytes <= ARRIVAL_INLINE_BYTES) ? 0 : store_cost(bytes));
}

struct arrival {
    struct queue_entry entry;
    struct endpoint *from;
    uint64_t context;
    uint64_t number; /* among the sender's messages to us */
    int64_t charge;
    struct ticket ticket;      /* TICKET_PAID if the payload is here, or on its way */
    struct transfer *transfer; /* while it is on its way */
    struct run *runs;          /* NULL if the payload is inline */
    struct arrival **claimant; /* after a matched probe, the one pointer to it */
    char payload[ARRIVAL_INLINE_BYTES];
};

/* Those that matched probes have taken out of their queues. */
extern struct list claimed_arrivals;

/* Has room for the payload if it is paid for. The caller puts it in a queue, or claims it. */
struct arrival *arrival_new(struct endpoint *from, const struct envelope *envelope,
                            const struct ticket *ticket, int64_t charge);
void arrival_free(struct arrival *arrival);
void arrival_claim(struct arrival *arrival, struct arrival **claimant);

/* Unpacks the first `bytes` of the stored payload. */
void arrival_unpack(const struct arrival *arrival, const struct data *to, int64_t bytes);

struct event arrival_event(const struct arrival *arrival);

/* Frees an arrival that will never be received. */
void early_discard(struct context *context, struct arrival *arrival);
void early_discard_all(struct context *context);

/* MPIX_Early_buffer_attach and MPIX_Early_buffer_detach. Both may wait for lent credit. */
void early_buffer_attach(void *buffer, int64_t bytes);
void early_buffer_detach(void);
