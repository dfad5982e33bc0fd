#include "p2p/credit/lender.h"

#include "boot/boot.h"
#include "p2p/match/early.h"

/* A peer's window is what it is kept supplied with. It doubles as the peer uses it up. */
#define FIRST_WINDOW (256 * KIB)
#define WIDEST_WINDOW (4 * MIB)

struct lender lender;

/* What is not stored: the most that recalling could free. */
static int64_t room(void)
{
    return lender.budget - lender.stored;
}

static int64_t unlent(void)
{
    return room() - lender.lent;
}

static void borrower_note(struct flow *flow)
{
    if (flow->borrower || flow->recalled || !flow->lent)
        return;
    flow->borrower = true;
    list_append(&lender.borrowers, &flow->borrower_link);
}

static void credit_lend(struct flow *flow, int64_t amount)
{
    flow->lent += amount;
    lender.lent += amount;
    borrower_note(flow);
    EVENT(EVENT_CREDIT_GRANTED, .peer = flow->endpoint->process, .bytes = amount);
}

static void window_widen(struct flow *flow)
{
    flow->window =
        MIN(MAX(2 * flow->window, 8 * ENVELOPE_COST), MIN(WIDEST_WINDOW, lender.budget / 16));
}

/* Unasked credit never takes the last of the budget, or passes a sender that has asked. */
static bool may_fill_window(const struct flow *flow)
{
    int64_t amount = flow->window - flow->lent;
    return list_empty(&lender.waiting) && amount >= ENVELOPE_COST && amount <= unlent() / 2;
}

static void window_fill(struct flow *flow)
{
    int64_t amount = flow->window - flow->lent;
    credit_lend(flow, amount);
    bool urgent = flow->endpoint->urgent; /* nothing waits for this frame */
    control_send(flow->endpoint, FRAME_CREDIT_GRANT, 0, false, amount);
    flow->endpoint->urgent = urgent;
}

void credit_open(struct flow *flow)
{
    flow->window = MIN(FIRST_WINDOW, lender.budget / 4 / job.size);
    if (may_fill_window(flow))
        window_fill(flow);
}

void credit_close(struct flow *flow)
{
    lender.lent -= flow->lent;
    if (flow->wanted)
        list_remove(&lender.waiting, &flow->waiting_link);
    if (flow->borrower)
        list_remove(&lender.borrowers, &flow->borrower_link);
    if (flow->recalled)
        engine_operation_end();
    credit_serve();
}

void credit_top_up(struct flow *flow)
{
    if (flow->lent < 0)
        frame_refuse(flow->endpoint, "a message that it had no credit for");
    if (!may_fill_window(flow))
        return;
    window_fill(flow);
    window_widen(flow);
}

static void borrowers_recall(const struct flow *except)
{
    LIST_EACH_SAFE (link, &lender.borrowers) {
        struct flow *flow = CONTAINER_OF(link, struct flow, borrower_link);
        if (flow == except)
            continue;
        list_remove(&lender.borrowers, link);
        flow->borrower = false;
        if (!flow->lent)
            continue;
        flow->recalled = true;
        flow->window /= 2;
        engine_operation_begin(); /* a third rank waits for this, even if we leave MPI */
        counters.credit_recalls++;
        EVENT(EVENT_CREDIT_RECALLED, .peer = flow->endpoint->process, .bytes = flow->lent);
        control_send(flow->endpoint, FRAME_CREDIT_RECALL, 0, false, 0);
    }
}

/* Returns false if the answer has to wait, for returns or for stored messages to be received. */
static bool request_answer(struct flow *flow)
{
    bool too_much = flow->wanted > room();
    if (too_much && !flow->refused) {
        flow->refused = true;
        counters.credit_refusals++;
        EVENT(EVENT_CREDIT_REFUSED, .peer = flow->endpoint->process, .bytes = flow->wanted);
    }
    if (room() < ENVELOPE_COST)
        return false;
    int64_t needed = MAX((too_much ? ENVELOPE_COST : flow->wanted) - flow->lent, 0);
    if (needed && needed > unlent()) {
        borrowers_recall(flow);
        return false;
    }
    int64_t amount = MAX(needed, MIN(flow->window - flow->lent, unlent() / 2));
    struct credit_answer answer = {{.kind = FRAME_CREDIT_ANSWER, .amount = amount},
                                   too_much ? flow->wanted : 0};
    credit_lend(flow, amount);
    frame_send(flow->endpoint, &answer, sizeof answer, NULL, 0);
    flow->wanted = 0;
    flow->refused = false;
    return true;
}

void credit_serve(void)
{
    while (!list_empty(&lender.waiting) &&
           request_answer(CONTAINER_OF(lender.waiting.first, struct flow, waiting_link)))
        list_pop(&lender.waiting);
}

static void on_request(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct flow *flow = flow_of(from);
    int64_t wanted = ((const struct control *)frame)->amount;
    if (flow->wanted || wanted <= 0)
        frame_refuse(from, "a request for credit out of turn");
    flow->wanted = wanted;
    if (flow->arrived)
        window_widen(flow);
    list_append(&lender.waiting, &flow->waiting_link);
    credit_serve();
}

static void on_return(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct flow *flow = flow_of(from);
    int64_t amount = ((const struct control *)frame)->amount;
    if (!flow->recalled || amount < 0 || amount > flow->lent)
        frame_refuse(from, "back credit that it did not have");
    flow->lent -= amount;
    lender.lent -= amount;
    flow->recalled = false;
    engine_operation_end();
    borrower_note(flow);
    credit_serve();
}

static bool loans_fit(struct wait *wait)
{
    (void)wait;
    if (unlent() >= 0 || !lender.lent)
        return true;
    borrowers_recall(NULL);
    return false;
}

static void loans_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_NO_CREDIT;
}

void credit_set_budget(int64_t budget)
{
    counters.early_budget = lender.budget = budget;
    TABLE_EACH (entry, &endpoints.by_process) {
        struct flow *flow = ((struct endpoint *)entry->value)->flow;
        if (flow)
            flow->window = MIN(flow->window, budget / 16);
    }
    credit_serve();
    engine_wait(&(struct wait){.done = loans_fit, .blocker = loans_blocker});
}

void credit_start(void)
{
    if (store.attached_bytes < 0)
        counters.early_budget = lender.budget = settings.early_budget;
    frame_register(FRAME_CREDIT_REQUEST, sizeof(struct control), on_request);
    frame_register(FRAME_CREDIT_RETURN, sizeof(struct control), on_return);
}
