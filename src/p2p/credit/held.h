/* The sender's side of flow control: spends credit, asks for more, and holds the sends that have
 * none. The numbers in held.c are those of the rules in docs/flow-control.md.
 *
 * Invariant: while a send is held, other than behind an offer, a request for credit is out. */
#pragma once

#include "p2p/send.h"

void held_start(void);

static inline bool held_any(const struct flow *flow, uint64_t context)
{
    return table_get(&flow->holdings_by_context, context);
}

void send_hold(struct send *send);

/* Cancels it now or, if it is on offer, when that is declined. */
void held_cancel(struct send *send);

/* The receiver's verdict on the offer of this send is that nothing will ever receive it. */
void held_discard(struct send *send);

/* The flow's endpoint has ended. The sends are left in no holding. */
void holdings_drop(struct flow *flow);
