#include "p2p/cancel.h"

#include "p2p/held.h"
#include "p2p/outgoing.h"
#include "p2p/probe.h"

int send_cancel(struct request *request)
{
    struct send *send = (struct send *)request;
    recorded_operations_begin();
    if (send->matched || send->cancelling || request->cancelled)
        return MPI_SUCCESS;
    if (send->state == SEND_HELD) {
        held_cancel(send);
        return MPI_SUCCESS;
    }
    send->cancelling = true;
    if (request->done) {
        request_activate(request);
        send->data.base = NULL; /* the program may have reused it */
        SEND_EVENT(EVENT_REQUEST_ACTIVATE, send);
    }
    struct cancellation cancellation = {
        {FRAME_CANCEL, (uint32_t)send->entry.source, send->entry.tag, send->context},
        send->number,
        send_name(send)};
    frame_send(send->to, &cancellation, sizeof cancellation, NULL, 0);
    return MPI_SUCCESS;
}

bool send_is_cancelling(const struct request *request)
{
    return ((const struct send *)request)->cancelling;
}

/* From both ends at once: programs cancel their sends oldest first, or newest first. */
static struct arrival *arrival_numbered(const struct context *context, const struct endpoint *from,
                                        uint64_t number)
{
    struct link *ends[] = {context->early.entries.first, context->early.entries.last};
    for (; ends[0]; ends[0] = ends[0]->next, ends[1] = ends[1]->previous)
        for (int i = 0; i < 2; i++) {
            struct arrival *arrival = (struct arrival *)ends[i];
            if (arrival->from != from)
                continue;
            if (arrival->number == number)
                return arrival;
            if (i == 0 ? arrival->number > number : arrival->number < number)
                return NULL;
        }
    return NULL;
}

static void on_cancel(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct cancellation *cancellation = frame;
    struct context *context = context_find(cancellation->envelope.context);
    struct arrival *arrival = arrival_numbered(context, from, cancellation->number);
    if (arrival) {
        if (observing) {
            struct event message = arrival_event(arrival);
            message.cancelled = true;
            event_raise(EVENT_MESSAGE_REMOVE_EARLY, &message);
        }
        early_discard(context, arrival);
        context->withdrawals++;
        probes_forget(context, cancellation->envelope.source);
    }
    control_send(from, FRAME_CANCELLED, (uint32_t)cancellation->name, arrival != NULL, 0);
}

static void on_cancelled(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *answer = frame;
    struct send *send = send_named(from, answer->name);
    if (!send->cancelling || send->state == SEND_HELD || send->state == SEND_LEAVING)
        frame_refuse(from, "an answer to no cancellation");
    send->cancelling = false;
    send->request.cancelled = answer->flag;
    send->matched |= !answer->flag;
    if (send->state == SEND_ANNOUNCED && answer->flag && !send->paid)
        send_withdraw(send);
    else if (send->state != SEND_MOVED)
        return; /* the payload's move completes it */
    send_moved(send);
}

void cancel_start(void)
{
    frame_register(FRAME_CANCEL, sizeof(struct cancellation), on_cancel);
    frame_register(FRAME_CANCELLED, sizeof(struct control), on_cancelled);
}
