#include "p2p/cancel.h"

#include "p2p/bulk/outgoing.h"
#include "p2p/credit/held.h"
#include "p2p/match/probe.h"

/* An eager send is in no list once it is done, so its context remembers that it was discarded.
 * The entry for the number 0 holds the number from which on all to that process were. */
static void discard_remember(struct context *context, int process,
                             const struct message_reference *message)
{
    struct table *discards = &context_extras(context)->discards;
    uint64_t key = message_key(process, message->all_later_too ? 0 : message->number);
    if (!table_get(discards, key))
        table_put(discards, key, (void *)(uintptr_t)message->number);
}

static bool send_was_discarded(const struct send *send)
{
    const struct context *context = context_find(send->context);
    if (send->discarded || !context || !context->extras || !send->number)
        return send->discarded;
    const struct table *discards = &context->extras->discards;
    uint64_t first = (uintptr_t)table_get(discards, message_key(send->peer, 0));
    return (first && send->number >= first) ||
           table_get(discards, message_key(send->peer, send->number));
}

void send_withdraw(struct send *send)
{
    struct request *request = &send->request;
    if (send->matched || send->cancelling || request->cancelled || request->error)
        return;
    if (send->state == SEND_HELD) {
        held_cancel(send);
        return;
    }
    if (send_was_discarded(send)) {
        request->cancelled = true;
        send_settle(send);
        return;
    }
    struct endpoint *to = endpoint_of(send->peer);
    if (endpoint_ended(to))
        return;
    send->cancelling = true;
    if (request->done) {
        request_activate(request);
        send->data.base = NULL; /* the program may have reused it */
        send->ticket.flags = 0;
        send->task = (struct task){0};
        send->timing = NULL;
        send_enlist(send, to);
        SEND_EVENT(EVENT_REQUEST_ACTIVATE, send);
    }
    struct message_reference message = {
        {FRAME_CANCEL, (uint32_t)send->entry.source, send->entry.tag, send->context},
        .number = send->number,
        .name = send_name(send)};
    frame_send(to, &message, sizeof message, NULL, 0);
}

int send_cancel(struct request *request)
{
    recorded_operations_begin();
    send_withdraw((struct send *)request);
    return MPI_SUCCESS;
}

bool send_is_cancelling(const struct request *request)
{
    return ((const struct send *)request)->cancelling;
}

/* Arrivals go into the table only once a cancellation has come, and each at most once. */
static struct arrival *arrival_numbered(struct context *context, int process, uint64_t number)
{
    struct context_extras *extras = context_extras(context);
    for (struct link *link = context->early.entries.last;
         link && ((struct queue_entry *)link)->order >= extras->numbered_below;
         link = link->previous) {
        struct arrival *arrival = (struct arrival *)link;
        table_put(&extras->numbered, message_key(arrival->from, arrival->number), arrival);
    }
    extras->numbered_below = context->early.next_order;
    return table_get(&extras->numbered, message_key(process, number));
}

static void on_cancel(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct message_reference *message = frame;
    struct context *context = context_get(message->envelope.context);
    context_own(context);
    struct arrival *arrival = arrival_numbered(context, from->process, message->number);
    if (arrival) {
        if (observing) {
            struct event event = arrival_event(arrival);
            event.cancelled = true;
            event_raise(EVENT_MESSAGE_REMOVE_EARLY, &event);
        }
        early_remove(context, arrival);
        arrival_drop(arrival);
        context->withdrawals++;
        probes_clear_found(context, message->envelope.source, message->envelope.tag);
    }
    control_send(from, FRAME_CANCELLED, message->name, arrival != NULL, 0);
    context_collect(context);
}

static void on_cancelled(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *answer = frame;
    struct send *send = send_named(from, answer->name);
    if (!send->cancelling || send->state == SEND_HELD || send->state == SEND_LEAVING)
        frame_refuse(from, "an answer to no cancellation");
    bool cancelled = answer->flag || send_was_discarded(send);
    send->cancelling = false;
    send->request.cancelled = cancelled;
    send->matched |= !cancelled;
    if (send->state == SEND_AWAITING_ANSWER && cancelled && !send->paid)
        send_let_go(send);
    else if (send->state != SEND_MOVED)
        return; /* the payload's move completes it */
    send_moved(send);
}

static void on_discarded(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct message_reference *message = frame;
    if (message->name) {
        struct send *send = send_named(from, message->name);
        (send->state == SEND_HELD ? held_discard : send_note_discarded)(send);
        return;
    }
    struct context *context = context_find(message->envelope.context);
    if (context && context->opened)
        discard_remember(context, from->process, message);
}

void cancel_start(void)
{
    frame_register(FRAME_CANCEL, sizeof(struct message_reference), on_cancel);
    frame_register(FRAME_CANCELLED, sizeof(struct control), on_cancelled);
    frame_register(FRAME_DISCARDED, sizeof(struct message_reference), on_discarded);
}
