/* The numbers here are those of the rules in docs/flow-control.md. */
#include "p2p/match/ask.h"

#include "p2p/receive.h"

#include <stdlib.h>

/* In one context. A wildcard receive then costs a few asks, not one for each of many holders. */
enum { ASKS_AT_ONCE = 32 };

/* Tags, first in first out, each at most once. The table leads from each to the next. */
struct tag_queue {
    struct table following;
    int first, last;
};

struct holder {
    struct link link; /* in the context's ready or idle list, unless asking */
    struct link flow_link;
    struct endpoint *endpoint;
    struct context *context;
    int source;
    bool asking;
    bool wildcards_first; /* they and the tags take turns, so that neither starves */
    int reason, asked;    /* the tag that led to the ASK, and the ASK's own */
    uint64_t idle_in;     /* it is idle while this is one more than the context's `rousings` */
    uint64_t cursor;      /* in the context's wildcards */
    struct tag_queue tags;
};

static void tags_link(struct tag_queue *tags, int tag, int next)
{
    table_put(&tags->following, (uint32_t)tag, (void *)((intptr_t)next + 2));
}

static void tags_add(struct tag_queue *tags, int tag)
{
    if (table_get(&tags->following, (uint32_t)tag))
        return;
    if (tags->following.count)
        tags_link(tags, tags->last, tag);
    else
        tags->first = tag;
    tags_link(tags, tag, tag);
    tags->last = tag;
}

static bool tags_pop(struct tag_queue *tags, int *tag)
{
    if (!tags->following.count)
        return false;
    *tag = tags->first;
    tags->first = (int)((intptr_t)table_remove(&tags->following, (uint32_t)*tag) - 2);
    return true;
}

static struct holder *holder_find(const struct context *context, int process)
{
    return context && context->holders ? table_get(&context->holders->by_process, (uint64_t)process)
                                       : NULL;
}

/* Whether anything here would match a send of the holder's with this tag, and what to ask for. */
static bool tag_is_wanted(const struct holder *holder, int tag, int *ask)
{
    struct context *context = holder->context;
    const struct queue_entry *pattern = queue_find_pattern(&context->posted, holder->source, tag);
    if (!pattern)
        pattern = queue_find_pattern(&context->holders->probes.unanswered, holder->source, tag);
    *ask = pattern && !context->sealed ? pattern->tag : ANY;
    return pattern || context->sealed;
}

static bool holder_next_tag(struct holder *holder, int *tag)
{
    const struct wildcards *wildcards = &holder->context->holders->wildcards;
    holder->wildcards_first = !holder->wildcards_first;
    return (holder->wildcards_first && wildcards_next(wildcards, &holder->cursor, tag)) ||
           tags_pop(&holder->tags, tag) || wildcards_next(wildcards, &holder->cursor, tag);
}

/* Rule 7. The holder is in no list; it becomes idle if there is nothing to ask. */
static void holder_ask(struct holder *holder)
{
    struct holders *holders = holder->context->holders;
    while (holder_next_tag(holder, &holder->reason))
        if (tag_is_wanted(holder, holder->reason, &holder->asked)) {
            holder->asking = true;
            holders->asks++;
            envelope_send(holder->endpoint, FRAME_ASK, holder->context->id, 0, holder->asked);
            return;
        }
    holder->idle_in = holders->rousings + 1;
    list_append(&holders->idle, &holder->link);
}

static void holder_unlist(struct holder *holder)
{
    struct holders *holders = holder->context->holders;
    list_remove(holder->idle_in == holders->rousings + 1 ? &holders->idle : &holders->ready,
                &holder->link);
    holder->idle_in = 0;
}

static bool anything_wanted(const struct context *context)
{
    return queue_first(&context->posted) || context->holders->probes.unanswered_count ||
           context->sealed;
}

/* Asking more holders than there are wildcards only brings offers that have to be declined. But
 * one holder that is slow to answer must not hold up the others, so each late task adds one ask.
 * Where ranks wait for a core all answers are slow, and asking everyone would slow them more. */
static void holders_pump(struct context *context)
{
    struct holders *holders = context->holders;
    size_t wildcards = holders->wildcards.live;
    int most = wildcards ? (int)MIN(wildcards, ASKS_AT_ONCE) : ASKS_AT_ONCE;
    most = MAX(most, holders->asks_if_impatient);
    while (!list_empty(&holders->ready) && anything_wanted(context)) {
        if (holders->asks >= most) {
            if (most < ASKS_AT_ONCE)
                late_task_post(&holders->impatience);
            return;
        }
        holder_ask((struct holder *)list_pop(&holders->ready));
    }
}

static void holders_lose_patience(struct task *task)
{
    struct holders *holders = CONTAINER_OF(task, struct holders, impatience.task);
    holders->asks_if_impatient = MIN(holders->asks + 1, ASKS_AT_ONCE);
    holders_pump(holders->context);
}

void holders_note_wanted(struct context *context, int process, int tag, uint64_t order)
{
    struct holders *holders = context->holders;
    queue_index_patterns(&context->posted); /* each HOLD searches them */
    if (process == ANY) {
        wildcards_add(&holders->wildcards, order, tag);
        holders->rousings++;
        list_splice(&holders->ready, &holders->idle);
        holders_pump(context);
        return;
    }
    struct holder *holder = holder_find(context, process);
    if (!holder)
        return;
    tags_add(&holder->tags, tag);
    if (!holder->asking) {
        holder_unlist(holder);
        holder_ask(holder);
    }
}

void holders_note_gone(struct context *context, int source, uint64_t order)
{
    struct holders *holders = context->holders;
    if (source != ANY)
        return;
    wildcards_remove(&holders->wildcards, order);
    holders->asks_if_impatient = 0;
    late_task_cancel(&holders->impatience);
}

void holders_note_seal(struct context *context)
{
    struct holders *holders = context->holders;
    probes_free(context);
    TABLE_EACH (entry, &holders->by_process)
        tags_add(&((struct holder *)entry->value)->tags, ANY);
    holders->rousings++;
    list_splice(&holders->ready, &holders->idle);
    holders_pump(context);
}

bool holders_have_answered(const struct context *context)
{
    return !context->holders->asks && list_empty(&context->holders->ready);
}

static struct holder *holder_new(struct context *context, struct endpoint *from, int source)
{
    if (!context->holders) {
        context->holders = memory_zeroed(1, sizeof *context->holders);
        context->holders->context = context;
        context->holders->impatience.task.run = holders_lose_patience;
    }
    struct holder *holder = memory_allocate(sizeof *holder);
    *holder = (struct holder){.endpoint = from,
                              .context = context,
                              .source = source,
                              .cursor = context->posted.next_order};
    table_put(&context->holders->by_process, (uint64_t)from->process, holder);
    list_append(&flow_of(from)->holders, &holder->flow_link);
    list_append(&context->holders->ready, &holder->link);
    return holder;
}

/* May free the context. */
static void holder_free(struct holder *holder)
{
    struct context *context = holder->context;
    struct holders *holders = context->holders;
    if (holder->asking)
        holders->asks--;
    else
        holder_unlist(holder);
    probes_clear_found(context, holder->source, ANY);
    table_remove(&holders->by_process, (uint64_t)holder->endpoint->process);
    list_remove(&holder->endpoint->flow->holders, &holder->flow_link);
    table_clear(&holder->tags.following);
    free(holder);
    if (holders->by_process.count) {
        holders_pump(context);
        return;
    }
    probes_free(context);
    late_task_cancel(&holders->impatience);
    table_clear(&holders->by_process);
    free(holders->wildcards.each);
    free(holders);
    context->holders = NULL;
    context_collect(context);
}

void holders_drop(struct flow *flow)
{
    LIST_EACH_SAFE (link, &flow->holders)
        holder_free(CONTAINER_OF(link, struct holder, flow_link));
}

/* Rule 8. */
static void on_hold(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *hold = frame;
    if (hold->tag < 0)
        frame_refuse(from, "word of a held send with a negative tag");
    struct context *context = context_get(hold->context);
    struct holder *holder = holder_find(context, from->process);
    if (!holder)
        holder = holder_new(context, from, hold->source);
    int ask;
    if (!tag_is_wanted(holder, hold->tag, &ask))
        return;
    tags_add(&holder->tags, context->sealed ? ANY : hold->tag);
    if (holder->idle_in == context->holders->rousings + 1) {
        holder_unlist(holder);
        list_append(&context->holders->ready, &holder->link);
    }
    holders_pump(context);
}

/* If an ASK is out, its answer tells whether the sender holds something again by then. */
static void on_released(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct holder *holder =
        holder_find(context_find(((const struct envelope *)frame)->context), from->process);
    if (holder && !holder->asking)
        holder_free(holder);
}

static struct holder *holder_answering(struct endpoint *from, uint64_t context)
{
    struct holder *holder = holder_find(context_find(context), from->process);
    if (!holder || !holder->asking)
        frame_refuse(from, "an answer to no ask");
    return holder;
}

/* The holder goes to the back of the line. */
static void answer_end(struct holder *holder)
{
    struct holders *holders = holder->context->holders;
    holder->asking = false;
    holders->asks--;
    list_append(&holders->ready, &holder->link);
    holders_pump(holder->context);
}

static void on_none(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct envelope *none = frame;
    struct holder *holder = holder_answering(from, none->context);
    if (none->tag >= 0)
        answer_end(holder);
    else
        holder_free(holder);
}

/* Rule 9. The offer is the earliest held send with its tag, and if ANY was asked for, of all. */
static void on_offer(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct rts *offer = frame;
    const struct envelope *envelope = &offer->envelope;
    struct holder *holder = holder_answering(from, envelope->context);
    struct context *context = holder->context;
    if (offer->ticket.bytes < 0 || offer->ticket.flags & (TICKET_PAID | TICKET_FOLLOWS) ||
        envelope->tag < 0)
        frame_refuse(from, "an offer that makes no sense");
    const struct queue_entry *earliest =
        queue_find_pattern(&context->posted, envelope->source, envelope->tag);
    bool first = holder->asked == ANY;
    if (earliest ? earliest->tag != ANY || first : context->sealed) {
        if (earliest)
            envelope_send(from, FRAME_TAKE, context->id, 0, 0);
        receive_take_offer(context, from, offer);
    } else {
        envelope_send(from, FRAME_DECLINE, context->id, 0, 0);
        if (!earliest)
            probes_report(context, from->process, offer, first);
    }
    tags_add(&holder->tags, holder->reason);
    answer_end(holder);
}

static void on_withdrawn(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)bytes;
    const struct envelope *envelope = frame;
    struct context *context = context_find(envelope->context);
    if (!context)
        return;
    context->withdrawals++;
    probes_clear_found(context, envelope->source, envelope->tag);
}

void ask_start(void)
{
    frame_register(FRAME_HOLD, sizeof(struct envelope), on_hold);
    frame_register(FRAME_RELEASED, sizeof(struct envelope), on_released);
    frame_register(FRAME_NONE, sizeof(struct envelope), on_none);
    frame_register(FRAME_OFFER, sizeof(struct rts), on_offer);
    frame_register(FRAME_WITHDRAWN, sizeof(struct envelope), on_withdrawn);
}
