#include "p2p/ending.h"

#include "p2p/receive.h"
#include "p2p/send.h"

#include <stdlib.h>

struct table flushes_waiting;

struct flush_question {
    struct flush_question *next;
    int process;
};

struct ending_wait {
    struct wait wait;
    struct context *context;
    int process;
    uint64_t messages; /* that the process is to have */
};

static bool sends_done(struct wait *wait)
{
    return list_empty(&((struct ending_wait *)wait)->context->sends);
}

static void sends_blocker(struct wait *wait, struct blocker *blocker)
{
    struct link *first = ((struct ending_wait *)wait)->context->sends.first;
    if (first)
        send_kind.blocker(&CONTAINER_OF(first, struct send, context_link)->request, blocker);
}

void context_await_sends(struct context *context)
{
    struct ending_wait waiting = {{.done = sends_done, .blocker = sends_blocker},
                                  .context = context};
    recorded_operations_begin();
    engine_wait(&waiting.wait);
}

static bool flush_done(struct wait *wait)
{
    const struct ending_wait *waiting = (struct ending_wait *)wait;
    const struct endpoint *endpoint = endpoint_find(waiting->process);
    if (!endpoint || !endpoint->flow)
        return true;
    if (!waiting->context)
        return endpoint->flow->flushed >= waiting->messages;
    return waiting->context->extras->ended_sender == waiting->process ||
           !queue_first(&waiting->context->posted);
}

static void flush_blocker(struct wait *wait, struct blocker *blocker)
{
    const struct ending_wait *waiting = (struct ending_wait *)wait;
    blocker->peer = waiting->process;
    blocker->cause = waiting->context ? CAUSE_LATE_SENDER : CAUSE_IN_FLIGHT;
    blocker->context = waiting->context ? waiting->context->id : 0;
}

static struct ending_wait flush_ask(struct flow *flow, struct context *context)
{
    control_send(flow->endpoint, FRAME_FLUSH, 0, context != NULL,
                 (int64_t)(context ? context->id : flow->sent));
    return (struct ending_wait){{.done = flush_done, .blocker = flush_blocker},
                                context,
                                flow->endpoint->process,
                                flow->sent};
}

void p2p_flush(bool (*chosen)(int process, void *argument), void *argument)
{
    struct ending_wait *waits = memory_zeroed(endpoints.by_process.count + 1, sizeof *waits);
    size_t count = 0;
    TABLE_EACH (entry, &endpoints.by_process) {
        struct flow *flow = ((struct endpoint *)entry->value)->flow;
        if (flow && flow->flushed != flow->sent && chosen(flow->endpoint->process, argument))
            waits[count++] = flush_ask(flow, NULL);
    }
    for (size_t i = 0; i < count; i++)
        engine_wait(&waits[i].wait);
    free(waits);
}

void context_await_sender(struct context *context, int process)
{
    struct endpoint *sender = queue_first(&context->posted) ? endpoint_of(process) : NULL;
    if (!sender || endpoint_ended(sender))
        return;
    context_extras(context)->ended_sender = ANY;
    struct ending_wait waiting = flush_ask(flow_of(sender), context);
    engine_wait(&waiting.wait);
}

int *context_list_senders(const struct context *context, size_t *count)
{
    struct table seen = {0};
    LIST_EACH (link, &context->posted.entries)
        table_put(&seen, (uint32_t)receive_of((struct queue_entry *)link)->peer, link);
    int *processes = memory_zeroed(seen.count + 1, sizeof *processes);
    *count = 0;
    TABLE_EACH (entry, &seen)
        processes[(*count)++] = (int)(uint32_t)entry->key;
    table_clear(&seen);
    return processes;
}

static bool transfers_done(struct wait *wait)
{
    return !((struct ending_wait *)wait)->context->transfers;
}

static void transfers_blocker(struct wait *wait, struct blocker *blocker)
{
    blocker->cause = CAUSE_IN_FLIGHT;
    blocker->context = ((struct ending_wait *)wait)->context->id;
}

void context_end_receives(struct context *context)
{
    struct ending_wait waiting = {{.done = transfers_done, .blocker = transfers_blocker},
                                  .context = context};
    while (queue_first(&context->posted))
        receive_kind.cancel(&receive_of(queue_first(&context->posted))->request);
    engine_wait(&waiting.wait);
}

static bool context_has_ended(uint64_t id)
{
    const struct context *context = context_find(id);
    return context ? context->sealed && list_empty(&context->sends) : context_is_gone(id);
}

void flushes_answer(uint64_t context)
{
    if (!flushes_waiting.count || !context_has_ended(context))
        return;
    for (struct flush_question *question = table_remove(&flushes_waiting, context), *next; question;
         question = next) {
        struct endpoint *asker = endpoint_find(question->process);
        if (asker)
            control_send(asker, FRAME_FLUSHED, 0, true, (int64_t)context);
        next = question->next;
        free(question);
    }
}

static void on_flush(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *flush = frame;
    uint64_t context = (uint64_t)flush->amount;
    if (!flush->flag || context_has_ended(context)) {
        control_send(from, FRAME_FLUSHED, 0, flush->flag, flush->amount);
        return;
    }
    struct flush_question question = {table_get(&flushes_waiting, context), from->process};
    table_put(&flushes_waiting, context, memory_copy_of(&question, sizeof question));
}

static void on_flushed(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *answer = frame;
    struct context *context = answer->flag ? context_find((uint64_t)answer->amount) : NULL;
    if (context)
        context_extras(context)->ended_sender = from->process;
    else if (!answer->flag)
        flow_of(from)->flushed = (uint64_t)answer->amount;
}

void ending_start(void)
{
    frame_register(FRAME_FLUSH, sizeof(struct control), on_flush);
    frame_register(FRAME_FLUSHED, sizeof(struct control), on_flushed);
}
