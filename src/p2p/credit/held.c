#include "p2p/credit/held.h"

#include "observe/counters.h"
#include "p2p/bulk/outgoing.h"

#include <stdlib.h>

/* The sends held for one receiver in one context. It exists only while there are some. */
struct holding {
    struct link link;
    struct flow *flow;
    uint64_t context;
    int source;
    struct queue sends;
    struct send *offered;
    bool declined; /* so a probe may have reported one of these */
};

static struct send *send_of(struct queue_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct send, entry) : NULL;
}

static struct holding *holding_find(const struct flow *flow, uint64_t context)
{
    return table_get(&flow->holdings_by_context, context);
}

static void holding_remove(struct holding *holding, struct send *send)
{
    queue_remove(&holding->sends, &send->entry);
    counters.sends_held--;
    SEND_EVENT(EVENT_SEND_RELEASED, send);
}

static void credit_request(struct flow *flow, int64_t cost)
{
    flow->requested = true;
    counters.credit_requests++;
    EVENT(EVENT_CREDIT_REQUESTED, .peer = flow->endpoint->process, .bytes = cost);
    control_send(flow->endpoint, FRAME_CREDIT_REQUEST, 0, false, cost);
}

static void holding_free(struct holding *holding)
{
    struct flow *flow = holding->flow;
    list_remove(&flow->holdings, &holding->link);
    table_remove(&flow->holdings_by_context, holding->context);
    queue_drop_indexes(&holding->sends);
    free(holding);
}

/* Rules 4 and 5. A send that costs `refused` or more goes as an envelope. Frees an empty holding.
 * Returns false if the credit ran out. */
static bool holding_release(struct holding *holding, int64_t refused)
{
    struct flow *flow = holding->flow;
    if (holding->offered)
        return true;
    for (struct send *send; (send = send_of(queue_first(&holding->sends)));) {
        int64_t cost = send_cost(send);
        bool whole = flow->credit >= cost;
        if (!whole && (!refused || cost < refused || flow->credit < ENVELOPE_COST)) {
            if (!flow->requested)
                credit_request(flow, cost);
            return false;
        }
        holding_remove(holding, send);
        send_depart(send, whole && send_may_be_eager(send));
    }
    envelope_send(flow->endpoint, FRAME_RELEASED, holding->context, holding->source, 0);
    holding_free(holding);
    return true;
}

/* Contexts take turns, so that a flood in one leaves credit for the others. One that gets nothing
 * keeps its place, since the request for credit that is out is for its send. */
static void holdings_release(struct flow *flow, int64_t refused)
{
    for (size_t left = flow->holdings_by_context.count; left > 0; left--) {
        struct holding *holding = (struct holding *)list_pop(&flow->holdings);
        uint64_t sent = flow->sent;
        list_append(&flow->holdings, &holding->link);
        if (holding_release(holding, refused))
            continue;
        if (flow->sent == sent) {
            list_remove(&flow->holdings, &holding->link);
            list_insert(&flow->holdings, NULL, &holding->link);
        }
        return;
    }
}

void holdings_drop(struct flow *flow)
{
    LIST_EACH_SAFE (link, &flow->holdings) {
        struct holding *holding = (struct holding *)link;
        while (queue_first(&holding->sends))
            holding_remove(holding, send_of(queue_first(&holding->sends)));
        holding_free(holding);
    }
    table_clear(&flow->holdings_by_context);
}

void send_hold(struct send *send)
{
    struct flow *flow = send->to->flow;
    struct holding *holding = holding_find(flow, send->context);
    if (!holding) {
        holding = memory_allocate(sizeof *holding);
        *holding =
            (struct holding){.flow = flow, .context = send->context, .source = send->entry.source};
        table_put(&flow->holdings_by_context, send->context, holding);
        list_append(&flow->holdings, &holding->link);
    }
    bool new_tag = !queue_find_envelope(&holding->sends, holding->source, send->entry.tag);
    send->state = SEND_HELD;
    send->was_held = true;
    queue_append(&holding->sends, &send->entry);
    counters.sends_held++;
    counters.sends_held_total++;
    SEND_EVENT(EVENT_SEND_HELD, send);
    if (!flow->requested && !holding->offered)
        credit_request(flow, send_cost(send_of(queue_first(&holding->sends))));
    if (new_tag) /* rule 2 */
        envelope_send(send->to, FRAME_HOLD, send->context, holding->source, send->entry.tag);
}

void held_cancel(struct send *send)
{
    struct holding *holding = holding_find(send->to->flow, send->context);
    send->cancelling = holding->offered == send; /* rule 4 */
    if (send->cancelling)
        return;
    if (holding->declined)
        envelope_send(send->to, FRAME_WITHDRAWN, send->context, holding->source, send->entry.tag);
    send->request.cancelled = true;
    holding_remove(holding, send);
    send_moved(send);
    holding_release(holding, 0);
}

void held_discard(struct send *send)
{
    struct holding *holding = holding_find(send->to->flow, send->context);
    if (holding->offered != send)
        frame_refuse(send->to, "an answer to no offer");
    holding->offered = NULL;
    holding_remove(holding, send);
    send->state = SEND_AWAITING_ANSWER;
    send->request.cancelled = send->cancelling;
    send->cancelling = false;
    send_note_discarded(send);
    holding_release(holding, 0);
}

/* Rule 3. */
static void on_ask(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *ask = frame;
    struct holding *holding = holding_find(flow_of(from), ask->context);
    if (!holding) {
        envelope_send(from, FRAME_NONE, ask->context, 0, ANY);
        return;
    }
    if (holding->offered)
        frame_refuse(from, "a second ask");
    holding->offered = send_of(queue_find_envelope(&holding->sends, holding->source, ask->tag));
    if (holding->offered) {
        struct rts offer = send_offer(holding->offered);
        frame_send(from, &offer, sizeof offer, NULL, 0);
        return;
    }
    envelope_send(from, FRAME_NONE, ask->context, holding->source,
                  queue_first(&holding->sends)->tag);
}

static void on_verdict(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *verdict = frame;
    struct holding *holding = holding_find(flow_of(from), verdict->context);
    if (!holding || !holding->offered)
        frame_refuse(from, "an answer to no offer");
    struct send *send = holding->offered;
    holding->offered = NULL;
    if (verdict->kind == FRAME_TAKE) {
        holding_remove(holding, send);
        send->cancelling = false;
        send->matched = true;
        send->state = SEND_AWAITING_ANSWER;
        SEND_EVENT(EVENT_MESSAGE_SENT, send);
    } else {
        holding->declined = true;
        send_let_go(send);
        if (send->cancelling) {
            held_cancel(send);
            return;
        }
    }
    holding_release(holding, 0);
}

static void on_credit(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *control = frame;
    struct flow *flow = flow_of(from);
    bool answer = control->kind == FRAME_CREDIT_ANSWER;
    if (control->amount < 0 || __builtin_add_overflow(flow->credit, control->amount, &flow->credit))
        frame_refuse(from, "an impossible amount of credit");
    flow->requested &= !answer;
    holdings_release(flow, answer ? ((const struct credit_answer *)frame)->refused : 0);
}

static void on_recall(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)frame, (void)bytes;
    struct flow *flow = flow_of(from);
    control_send(from, FRAME_CREDIT_RETURN, 0, false, flow->credit);
    flow->credit = 0;
}

void held_start(void)
{
    frame_register(FRAME_ASK, sizeof(struct envelope), on_ask);
    frame_register(FRAME_TAKE, sizeof(struct envelope), on_verdict);
    frame_register(FRAME_DECLINE, sizeof(struct envelope), on_verdict);
    frame_register(FRAME_CREDIT_ANSWER, sizeof(struct credit_answer), on_credit);
    frame_register(FRAME_CREDIT_GRANT, sizeof(struct control), on_credit);
    frame_register(FRAME_CREDIT_RECALL, sizeof(struct control), on_recall);
}
