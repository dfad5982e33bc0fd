/* All that the protocol keeps for one endpoint. It goes when the endpoint ends. */
#pragma once

#include "endpoint/endpoint.h"

struct flow {
    /* As its sender. */
    int64_t credit;
    uint64_t sent;        /* messages */
    struct list holdings; /* one for each context in which sends are held */
    struct table holdings_by_context;
    bool requested;                /* a request for credit is unanswered */
    uint8_t held_unpolled;         /* counts held sends, so that every few poll */
    uint8_t prompt_matches;        /* see bulk/ahead.h */
    struct list sends;             /* that are not done */
    struct copy_paths *copy_paths; /* see bulk/choice.c */
    uint64_t flushed;              /* how many messages it has said that it has */

    /* As its receiver. */
    int64_t lent; /* in its hands, or on the way there or back */
    int64_t window;
    uint64_t arrived; /* messages */
    int64_t wanted;   /* by its unanswered request, or 0 */
    bool refused, borrower, recalled;
    struct link waiting_link, borrower_link;
    struct list holders;
    struct list transfers;
    struct transfer *following; /* takes the data of TICKET_FOLLOWS */

    struct endpoint *endpoint;
};

void flows_start(void);

/* The endpoint must not have ended. */
COLD struct flow *flow_open(struct endpoint *endpoint);

static inline struct flow *flow_of(struct endpoint *endpoint)
{
    return likely(endpoint->flow) ? endpoint->flow : flow_open(endpoint);
}
