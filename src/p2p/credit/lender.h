/* The receiver's side of flow control: lends the early-arrival budget to senders.
 *
 * Invariant: stored + lent + unlent == budget, and only credit_lend() takes from what is unlent.
 * (After the budget shrinks, `unlent` is negative until enough has been received or returned.) */
#pragma once

#include "observe/counters.h"
#include "p2p/flow.h"

extern struct lender {
    int64_t budget, stored, lent;
    struct list waiting;   /* flows with an unanswered request, oldest first */
    struct list borrowers; /* flows that may have credit, and have not been asked to return it */
} lender;

void credit_start(void);

/* Lends a new flow its first window; takes back all that an ended one had. */
void credit_open(struct flow *flow);
void credit_close(struct flow *flow);

/* Answers what requests it can. */
void credit_serve(void);

void credit_top_up(struct flow *flow);

/* A message has come. If it is stored, call credit_store() first. */
static inline void credit_spent(struct flow *flow, int64_t cost)
{
    flow->arrived++;
    flow->lent -= cost;
    lender.lent -= cost;
    if (unlikely(2 * flow->lent < flow->window))
        credit_top_up(flow);
}

static inline void credit_store(int64_t charge)
{
    counters.early_bytes = lender.stored += charge;
    counters.early_peak = MAX(counters.early_peak, lender.stored);
}

static inline void credit_unstore(int64_t charge)
{
    counters.early_bytes = lender.stored -= charge;
    if (unlikely(!list_empty(&lender.waiting)))
        credit_serve();
}

/* Returns when no sender has credit beyond the new budget. */
void credit_set_budget(int64_t budget);
