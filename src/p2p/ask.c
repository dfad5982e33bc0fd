#include "p2p/ask.h"

#include "p2p/flow.h"
#include "p2p/receive.h"

#include <stdlib.h>

/* Per context. A wildcard receive then costs a few asks, not one for each of many holders. */
enum { ASKS_AT_ONCE = 32 };

#define NEVER UINT64_MAX

/* A sender that has said that it holds sends. Receives and probes are known by their order. */
struct holder {
    struct link link; /* in the context's ready or idle list, unless asking */
    struct link flow_link;
    struct endpoint *peer;
    struct context *context;
    int source;
    bool asking, asking_at_cursor;
    uint64_t idle_in; /* it is idle while this is one more than the context's `rousings` */
    uint64_t asked_for;
    uint64_t cursor, restart_at;
    struct queue_entry *near_cursor; /* valid while the context's `removals` equals ours */
    uint64_t removals;
    int hint;      /* the tag of a held send, or ANY */
    bool hint_due; /* otherwise hints and the cursor take turns, so that neither starves */
};

static struct holder *holder_find(const struct flow *flow, uint64_t context)
{
    LIST_EACH (link, &flow->holders) {
        struct holder *holder = CONTAINER_OF(link, struct holder, flow_link);
        if (holder->context->id == context)
            return holder;
    }
    return NULL;
}

static struct queue_entry *entry_at(struct link *link)
{
    return (struct queue_entry *)link;
}

/* The first posted receive at or after the cursor that could match this holder. */
static struct queue_entry *receive_next(struct holder *holder)
{
    struct context *context = holder->context;
    struct queue_entry *entry = queue_first(&context->posted);
    struct queue_entry *last = entry_at(context->posted.entries.last);
    if (!entry || last->order < holder->cursor)
        return NULL;
    if (holder->near_cursor && holder->removals == context->removals)
        entry = holder->near_cursor;
    else if (holder->cursor > entry->order / 2 + last->order / 2)
        entry = last;
    while (entry->link.previous && entry_at(entry->link.previous)->order >= holder->cursor)
        entry = entry_at(entry->link.previous);
    while (entry && (entry->order < holder->cursor ||
                     (entry->source != ANY && entry->source != holder->source)))
        entry = entry_at(entry->link.next);
    holder->near_cursor = entry;
    holder->removals = context->removals;
    return entry;
}

/* Rules 7 and 8. */
static bool cursor_next(struct holder *holder, uint64_t *order, int *tag)
{
    for (;;) {
        struct queue_entry *receive = receive_next(holder);
        struct probe *probe = probe_next(holder->context, holder->source, holder->cursor);
        *order = MIN(receive ? receive->order : NEVER, probe ? probe->order : NEVER);
        if (*order < holder->restart_at) {
            *tag = receive && receive->order == *order ? receive->tag : probe->tag;
            holder->cursor = *order;
            return true;
        }
        if (holder->restart_at == NEVER) {
            holder->cursor = holder->context->posted.next_order;
            return false;
        }
        holder->cursor = 0;
        holder->near_cursor = NULL;
        holder->restart_at = NEVER;
    }
}

static bool holder_ask(struct holder *holder)
{
    struct context *context = holder->context;
    int tag = ANY;
    bool at_cursor = cursor_next(holder, &holder->asked_for, &tag);
    if (holder->hint != ANY && (holder->hint_due || holder->asking_at_cursor || !at_cursor)) {
        struct queue_entry *fit =
            queue_find_pattern(&context->posted, holder->source, holder->hint);
        holder->hint = ANY;
        if (fit && (!at_cursor || fit->order != holder->asked_for)) {
            holder->asked_for = fit->order;
            holder->asking_at_cursor = holder->hint_due = false;
            envelope_send(holder->peer, FRAME_ASK, context->id, 0, fit->tag);
            return true;
        }
    }
    holder->asking_at_cursor = true;
    holder->hint_due = false;
    if (at_cursor)
        envelope_send(holder->peer, FRAME_ASK, context->id, 0, tag);
    return at_cursor;
}

static bool anything_wanted(const struct context *context)
{
    return queue_first(&context->posted) || context->probes;
}

static void holders_pump(struct context *context)
{
    while (context->asks < ASKS_AT_ONCE && !list_empty(&context->holders_ready) &&
           anything_wanted(context)) {
        struct holder *holder = (struct holder *)list_pop(&context->holders_ready);
        holder->asking = holder_ask(holder);
        if (holder->asking) {
            context->asks++;
        } else {
            holder->idle_in = context->rousings + 1;
            list_append(&context->holders_idle, &holder->link);
        }
    }
}

static void holder_rouse(struct holder *holder)
{
    struct context *context = holder->context;
    if (holder->idle_in != context->rousings + 1)
        return;
    holder->idle_in = 0;
    list_remove(&context->holders_idle, &holder->link);
    list_append(&context->holders_ready, &holder->link);
}

void holders_rouse(struct context *context, int peer)
{
    if (peer == ANY) {
        context->rousings++;
        list_splice(&context->holders_ready, &context->holders_idle);
    } else {
        struct flow *flow = endpoint_of(peer)->flow;
        struct holder *holder = flow ? holder_find(flow, context->id) : NULL;
        if (holder)
            holder_rouse(holder);
    }
    holders_pump(context);
}

static void holder_free(struct holder *holder)
{
    struct context *context = holder->context;
    int source = holder->source;
    list_remove(&holder->peer->flow->holders, &holder->flow_link);
    free(holder);
    context->holder_count--;
    probes_forget(context, source);
}

void holders_dismiss(struct context *context)
{
    list_splice(&context->holders_ready, &context->holders_idle);
    for (struct link *link; (link = list_pop(&context->holders_ready));)
        holder_free((struct holder *)link);
}

/* Rule 8. */
static void on_hold(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *hold = frame;
    struct flow *flow = flow_of(from);
    struct context *context = context_find(hold->context);
    struct holder *holder = holder_find(flow, hold->context);
    if (!holder) {
        holder = memory_allocate(sizeof *holder);
        *holder = (struct holder){
            .peer = from, .context = context, .source = hold->source, .restart_at = NEVER};
        list_append(&flow->holders, &holder->flow_link);
        list_append(&context->holders_ready, &holder->link);
        context->holder_count++;
    } else {
        if (holder->restart_at == NEVER)
            holder->restart_at = context->posted.next_order;
        holder_rouse(holder);
    }
    if (!holder->hint_due) {
        holder->hint = MAX(hold->tag, ANY);
        holder->hint_due = !holder->asking;
    }
    holders_pump(context);
}

static struct holder *holder_answering(struct endpoint *from, uint64_t context)
{
    struct holder *holder = holder_find(flow_of(from), context);
    if (!holder || !holder->asking)
        frame_refuse(from, "an answer to no ask");
    return holder;
}

/* The holder goes to the back of the line if it still holds anything. May free the context. */
static void answer_end(struct holder *holder, bool holds)
{
    struct context *context = holder->context;
    holder->asking = false;
    context->asks--;
    if (holds)
        list_append(&context->holders_ready, &holder->link);
    else
        holder_free(holder);
    holders_pump(context);
    context_collect(context);
}

/* Rule 7. */
static void on_none(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *none = frame;
    struct holder *holder = holder_answering(from, none->context);
    if (holder->asking_at_cursor)
        holder->cursor = holder->asked_for + 1;
    holder->hint = MAX(none->tag, ANY);
    holder->hint_due = false;
    answer_end(holder, none->tag >= 0);
}

/* Rule 9. */
static void on_offer(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct announcement *offer = frame;
    const struct envelope *envelope = &offer->envelope;
    struct holder *holder = holder_answering(from, envelope->context);
    struct context *context = holder->context;
    if (offer->ticket.bytes < 0 || offer->ticket.flags & (TICKET_PAID | TICKET_FOLLOWS) ||
        envelope->tag < 0)
        frame_refuse(from, "an offer that makes no sense");
    struct queue_entry *earliest =
        queue_find_pattern(&context->posted, envelope->source, envelope->tag);
    bool take = earliest && earliest->order == holder->asked_for;
    envelope_send(from, take ? FRAME_TAKE : FRAME_DECLINE, context->id, 0, 0);
    if (take) {
        receive_take_offer(context, from, offer);
    } else if (earliest) {
        holder->hint = envelope->tag;
        /* Only towards earlier receives, which run out; new ones could starve the cursor. */
        holder->hint_due = earliest->order < holder->asked_for;
    } else {
        probe_report(context, holder->asked_for, from, offer);
    }
    answer_end(holder, true);
}

static void on_withdrawn(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)bytes;
    const struct envelope *envelope = frame;
    struct context *context = context_find(envelope->context);
    context->withdrawals++;
    probes_forget(context, envelope->source);
}

void ask_start(void)
{
    frame_register(FRAME_HOLD, sizeof(struct envelope), on_hold);
    frame_register(FRAME_NONE, sizeof(struct envelope), on_none);
    frame_register(FRAME_OFFER, sizeof(struct announcement), on_offer);
    frame_register(FRAME_WITHDRAWN, sizeof(struct envelope), on_withdrawn);
}
