/* All that the protocol keeps for one connected peer. */
#pragma once

#include "endpoint/transport.h"

struct flow {
    /* As its sender: held.c. */
    int64_t credit;
    uint64_t sent;        /* messages */
    struct list holdings; /* one for each context in which sends are held */
    bool requested;       /* a request for credit is unanswered */
    struct pace *pace;

    /* As its receiver: credit.c, ask.c, transfer.c. */
    int64_t lent; /* in its hands, or on the way there or back */
    int64_t window;
    uint64_t arrived; /* messages */
    int64_t wanted;   /* by its unanswered request, or 0 */
    bool refused, borrower, recalled;
    struct link waiting_link, borrower_link;
    struct list holders;
    struct transfer *following; /* takes the data of TICKET_FOLLOWS */

    struct endpoint *peer;
};

COLD struct flow *flow_open(struct endpoint *peer);

static inline struct flow *flow_of(struct endpoint *peer)
{
    return likely(peer->flow) ? peer->flow : flow_open(peer);
}
