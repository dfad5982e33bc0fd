#include "p2p/held.h"

#include "observe/counters.h"
#include "p2p/outgoing.h"

#include <stdlib.h>

/* The sends held for one receiver in one context. It exists only while there are some. */
struct holding {
    struct link link;
    struct flow *flow;
    uint64_t context;
    int source;
    struct queue sends;
    struct send *offered;
    bool armed;
    bool declined; /* so a probe may have reported one of these */
};

static struct send *send_of(struct queue_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct send, entry) : NULL;
}

static struct holding *holding_find(const struct flow *flow, uint64_t context)
{
    LIST_EACH (link, &flow->holdings)
        if (((struct holding *)link)->context == context)
            return (struct holding *)link;
    return NULL;
}

bool held_any(const struct flow *flow, uint64_t context)
{
    return holding_find(flow, context);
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
    EVENT(EVENT_CREDIT_REQUESTED, .peer = flow->peer->rank, .bytes = cost);
    control_send(flow->peer, FRAME_CREDIT_REQUEST, 0, false, cost);
}

/* Rules 4 and 5. A send that costs `refused` or more goes as an envelope. Frees an empty holding.
 */
static void holding_release(struct holding *holding, int64_t refused)
{
    struct flow *flow = holding->flow;
    if (holding->offered)
        return;
    for (struct send *send; (send = send_of(queue_first(&holding->sends)));) {
        int64_t cost = send_cost(send);
        bool whole = flow->credit >= cost;
        if (!whole && (!refused || cost < refused || flow->credit < ENVELOPE_COST)) {
            if (!flow->requested)
                credit_request(flow, cost);
            return;
        }
        holding_remove(holding, send);
        send_depart(send, whole && send_may_be_eager(send));
    }
    list_remove(&flow->holdings, &holding->link);
    queue_drop_indexes(&holding->sends);
    free(holding);
}

static void holdings_release(struct flow *flow, int64_t refused)
{
    LIST_EACH_SAFE (link, &flow->holdings)
        holding_release((struct holding *)link, refused);
    /* Contexts take turns at being first, so that a flood in one leaves credit for the others. */
    if (!list_empty(&flow->holdings))
        list_append(&flow->holdings, list_pop(&flow->holdings));
}

void send_hold(struct send *send)
{
    struct flow *flow = send->to->flow;
    struct holding *holding = holding_find(flow, send->context);
    if (!holding) {
        holding = memory_allocate(sizeof *holding);
        *holding = (struct holding){
            .flow = flow, .context = send->context, .source = send->entry.source, .armed = true};
        list_append(&flow->holdings, &holding->link);
    }
    send->state = SEND_HELD;
    send->was_held = true;
    queue_append(&holding->sends, &send->entry);
    counters.sends_held++;
    counters.sends_held_total++;
    SEND_EVENT(EVENT_SEND_HELD, send);
    if (!flow->requested && !holding->offered)
        credit_request(flow, send_cost(send_of(queue_first(&holding->sends))));
    if (holding->armed) /* rule 2 */
        envelope_send(send->to, FRAME_HOLD, send->context, holding->source, send->entry.tag);
    holding->armed = false;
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
        struct announcement offer = send_offer(holding->offered);
        frame_send(from, &offer, sizeof offer, NULL, 0);
        return;
    }
    holding->armed = true;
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
        send->state = SEND_ANNOUNCED;
        SEND_EVENT(EVENT_MESSAGE_SENT, send);
    } else {
        holding->declined = true;
        send_withdraw(send);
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
    holdings_release(flow, answer ? ((const struct answer *)frame)->refused : 0);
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
    frame_register(FRAME_CREDIT_ANSWER, sizeof(struct answer), on_credit);
    frame_register(FRAME_CREDIT_GRANT, sizeof(struct control), on_credit);
    frame_register(FRAME_CREDIT_RECALL, sizeof(struct control), on_recall);
}
