/* Starting a send, choosing its protocol, and ending it. bulk/outgoing.c writes its frames. */
#include "p2p/send.h"

#include "base/error.h"
#include "base/pool.h"
#include "observe/counters.h"
#include "p2p/bulk/outgoing.h"
#include "p2p/cancel.h"
#include "p2p/credit/held.h"
#include "p2p/ending.h"
#include "p2p/trouble.h"

static struct pool send_pool;

void send_event(enum event_kind kind, const struct send *send, int64_t bytes)
{
    if (send->copy) /* observers have been told of the send that it stands in for */
        return;
    bool held = send->was_held && (send->state == SEND_HELD || !send->number);
    enum protocol protocol = send->paid ? PROTOCOL_EAGER : PROTOCOL_RENDEZVOUS;
    event_raise(kind,
                &(struct event){.request = &send->request,
                                .data = &send->data,
                                .context = send->context,
                                .peer = send->peer,
                                .tag = send->entry.tag,
                                .bytes = bytes,
                                .sending = true,
                                .cancelled = send->request.cancelled ||
                                             (kind == EVENT_REQUEST_ACTIVATE && send->cancelling),
                                .protocol = held ? PROTOCOL_HELD : protocol});
}

static void send_blocker(struct request *request, struct blocker *blocker)
{
    const struct send *send = (struct send *)request;
    enum cause cause = CAUSE_IN_FLIGHT;
    if (send->state == SEND_HELD && send_may_be_eager(send))
        cause = CAUSE_NO_CREDIT;
    else if (send->state == SEND_LEAVING || (send->state == SEND_MOVING && !send->matched))
        cause = CAUSE_TRANSPORT_FULL;
    else if (!send->paid && !send->matched && !send->cancelling)
        cause = context_cause(send->context, CAUSE_LATE_RECEIVER);
    *blocker = (struct blocker){.cause = cause,
                                .peer = send->peer,
                                .tag = send->entry.tag,
                                .context = send->context,
                                .bytes = send->data.bytes,
                                .sending = true,
                                .synchronous = send->synchronous};
}

SHORT_PATH void send_destroy(struct request *request)
{
    struct send *send = (struct send *)request;
    datatype_release(send->data.type);
    if (unlikely(send->copy))
        free(send->copy);
    pool_give(&send_pool, send);
}

static int send_error(struct request *request)
{
    return trouble_explain(request->error, ((struct send *)request)->peer);
}

const struct request_kind send_kind = {
    .blocker = send_blocker, .destroy = send_destroy, .cancel = send_cancel, .explain = send_error};

uint32_t send_name(struct send *send)
{
    if (!send->name)
        send->name = handle_new(HANDLE_SEND, send);
    return send->name;
}

struct send *send_named(const struct endpoint *by, uint32_t name)
{
    struct send *send = handle_find(HANDLE_SEND, name);
    if (!send || send->peer != by->process)
        frame_refuse(by, "an answer to a send that does not exist");
    return send;
}

void send_enlist(struct send *send, struct endpoint *to)
{
    send->to = to;
    send->in_flow = true;
    list_append(&flow_of(to)->sends, &send->flow_link);
}

static void send_leave_flow(struct send *send)
{
    if (send->in_flow)
        list_remove(&send->to->flow->sends, &send->flow_link);
    send->in_flow = false;
}

static void send_leave_context(struct send *send)
{
    if (!send->in_context)
        return;
    struct context *context = context_find(send->context);
    list_remove(&context->sends, &send->context_link);
    send->in_context = false;
    if (unlikely(context->sealed)) {
        flushes_answer(context->id);
        context_collect(context);
    }
}

/* Why a send that nothing will receive has failed, or 0 if no death or revocation is to blame. */
COLD static int send_fault(const struct send *send)
{
    const struct context *context = context_find(send->context);
    if (!context || !context->troubled)
        return MPI_SUCCESS;
    if (context->error)
        return context->error;
    return send->context % CONTEXT_USES == CONTEXT_COLLECTIVE ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS;
}

void send_moved(struct send *send)
{
    send->state = SEND_MOVED;
    if (send->cancelling)
        return;
    if (unlikely(send->request.cancelled || send->discarded) && send_fault(send)) {
        send->request.cancelled = false;
        send->request.error = send_fault(send);
    }
    if (send->name)
        handle_free(send->name);
    send->name = 0;
    send_leave_flow(send);
    send_leave_context(send);
    SEND_EVENT(EVENT_REQUEST_COMPLETE, send);
    request_complete(&send->request);
}

void send_settle(struct send *send)
{
    if (!send->discarded || send->state != SEND_AWAITING_ANSWER)
        return;
    send_let_go(send);
    if (send->request.abandoned || send->request.cancelled || send_may_be_eager(send) ||
        send_fault(send))
        send_moved(send);
    else
        send_leave_context(send);
}

void send_note_discarded(struct send *send)
{
    send->discarded = true;
    send_settle(send);
}

void send_strand(struct send *send)
{
    bool failed = send->to->state == ENDPOINT_FAILED;
    bool moved = send->state == SEND_MOVED;
    send_let_go(send);
    send_leave_flow(send);
    send->request.cancelled |= send->cancelling && !send->matched && (!moved || send->discarded);
    send->cancelling = false;
    if (!moved && !send->request.cancelled && (failed || send->matched))
        send->request.error = error_of_lost_peer(send->peer);
    if (moved || send->request.error) {
        send_moved(send);
        return;
    }
    send->state = SEND_AWAITING_ANSWER;
    send_note_discarded(send);
}

COLD static void eager_raise(const struct route *route, const struct data *data)
{
    event_raise(EVENT_MESSAGE_SENT, &(struct event){.data = data,
                                                    .context = route->context->id,
                                                    .peer = route->peer,
                                                    .tag = route->tag,
                                                    .bytes = data->bytes,
                                                    .sending = true,
                                                    .protocol = PROTOCOL_EAGER});
}

/* The short path: the whole message in one frame, now or not at all. */
ALWAYS_INLINE bool eager_try(struct endpoint *to, const struct route *route,
                             const struct data *data)
{
    struct flow *flow = to->flow;
    int64_t bytes = data->bytes, cost = message_cost(bytes);
    if (unlikely(bytes > single_frame_limit(to) || bytes > settings.eager_limit ||
                 !settings.eager_limit || route->context->error || !flow || flow->credit < cost ||
                 !list_empty(&flow->holdings) || !list_empty(&to->outbox) || requests_observed() ||
                 (engine.tasks_posted && settings.progress == PROGRESS_WAIT)) ||
        unlikely(!eager_write(to, route->context->id, route->source, route->tag, data)))
        return false;
    flow->credit -= cost;
    flow->sent++;
    if (EVENT_WANTED(EVENT_MESSAGE_SENT))
        eager_raise(route, data);
    return true;
}

SHORT_PATH bool p2p_try_send(const struct route *to, const struct data *data)
{
    return eager_try(endpoint_of(to->peer), to, data);
}

/* Sets what even a send that is already done needs, in case it is cancelled. */
ALWAYS_INLINE void send_describe(struct send *send, const struct route *route, bool synchronous)
{
    request_init(&send->request, &send_kind);
    send->peer = route->peer;
    send->context = route->context->id;
    send->entry.source = route->source;
    send->entry.tag = route->tag;
    send->synchronous = synchronous;
    send->paid = send->matched = send->cancelling = send->discarded = false;
    send->was_held = send->in_flow = send->in_context = false;
    send->name = 0;
    send->copy = NULL;
}

static void send_prepare(struct send *send, const struct route *route, const struct data *data,
                         bool synchronous)
{
    send_describe(send, route, synchronous);
    send->data = *data;
    send->number = 0;
    send->state = SEND_RECORDED;
    send->ticket.flags = 0;
    send->cts.control.flag = false;
    send->timing = NULL;
    send->in_context = true;
    list_append(&route->context->sends, &send->context_link);
    send->task = (struct task){0};
    datatype_retain(data->type);
    request_activate(&send->request);
    SEND_EVENT(EVENT_REQUEST_ACTIVATE, send);
}

/* Returns whether the send has failed. */
COLD static bool send_meets_trouble(struct send *send, struct context *context)
{
    context_note_wait(context);
    if (!context->error)
        return false;
    context_tell_given_up(context, send->peer);
    send->request.error = context->error;
    send_moved(send);
    return true;
}

static void send_begin(struct send *send)
{
    struct context *context = context_find(send->context);
    if (unlikely(context->troubled) && send_meets_trouble(send, context))
        return;
    struct endpoint *to = send->to = endpoint_of(send->peer);
    if (unlikely(endpoint_ended(to))) {
        send_strand(send);
        return;
    }
    send_enlist(send, to);
    if (held_any(to->flow, send->context) || to->flow->credit < send_cost(send))
        send_hold(send); /* a later send must not overtake a held one */
    else
        send_depart(send, send_may_be_eager(send));
}

/* A program that only sends never polls, and the credit that it lacks has usually come already.
 * Recorded sends skip this: they are begun from within progress, and must keep their order. */
static void credit_collect(const struct send *send)
{
    enum { HELD_BETWEEN_POLLS = 16 };
    struct flow *flow = endpoint_of(send->peer)->flow;
    if (!flow || (list_empty(&flow->holdings) ? flow->credit < send_cost(send)
                                              : ++flow->held_unpolled % HELD_BETWEEN_POLLS == 0))
        engine_take_in();
}

static void send_begin_recorded(struct task *task)
{
    send_begin(CONTAINER_OF(task, struct send, task));
}

/* WEIR_PROGRESS=start: a copy takes the send's place in the outbox, and the send is done. */
static void send_hand_over(struct send *send)
{
    if (send->state == SEND_HELD) {
        counters.start_exceptions++;
        return;
    }
    int64_t left = send->data.bytes - send->offset;
    struct send *stand_in = pool_take(&send_pool, sizeof *send);
    *stand_in = *send;
    stand_in->copy = memory_allocate((size_t)left);
    data_pack(&send->data, send->offset, stand_in->copy, left);
    stand_in->data = data_of_bytes(address_add(stand_in->copy, -send->offset), send->data.bytes);
    request_activate(&stand_in->request);
    stand_in->request.abandoned = true;
    send->timing = NULL;
    send_enlist(stand_in, send->to);
    list_append(&context_find(send->context)->sends, &stand_in->context_link);
    list_insert(&send->to->outbox, &send->parcel.link, &stand_in->parcel.link);
    list_remove(&send->to->outbox, &send->parcel.link);
    counters.start_copied_bytes += left;
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE))
        send_event(EVENT_TRANSFER_CONTINUE, send, left);
    SEND_EVENT(EVENT_TRANSFER_END, send);
    send_moved(send);
}

OUT_OF_LINE static struct request *isend_slowly(const struct route *to, const struct data *data,
                                                bool synchronous)
{
    struct send *send = pool_take(&send_pool, sizeof *send);
    send_prepare(send, to, data, synchronous);
    if (settings.progress == PROGRESS_WAIT) {
        send->task.run = send_begin_recorded;
        task_post(&send->task);
        return &send->request;
    }
    credit_collect(send);
    send_begin(send);
    if (settings.progress == PROGRESS_START && !send->request.done && send_may_be_eager(send) &&
        send->in_flow)
        send_hand_over(send);
    return &send->request;
}

SHORT_PATH struct request *p2p_isend(const struct route *route, const struct data *data)
{
    struct endpoint *to = endpoint_of(route->peer);
    if (unlikely(settings.progress == PROGRESS_WAIT || !eager_try(to, route, data)))
        return isend_slowly(route, data, false);
    struct send *send = pool_take(&send_pool, sizeof *send);
    send_describe(send, route, false);
    send->request.active = send->request.done = send->paid = true;
    send->number = to->flow->sent;
    send->data = data_of_bytes(NULL, data->bytes);
    send->state = SEND_MOVED;
    return &send->request;
}

struct request *p2p_issend(const struct route *to, const struct data *data)
{
    return isend_slowly(to, data, true);
}

OUT_OF_LINE static int send_blocking(const struct route *to, const struct data *data,
                                     bool synchronous)
{
    struct send send;
    recorded_operations_begin();
    send_prepare(&send, to, data, synchronous);
    credit_collect(&send);
    send_begin(&send);
    request_wait(&send.request);
    datatype_release(data->type);
    EVENT(EVENT_REQUEST_NOTIFY, .request = &send.request);
    return request_error(&send.request);
}

SHORT_PATH int p2p_send(const struct route *to, const struct data *data)
{
    return likely(p2p_try_send(to, data)) ? MPI_SUCCESS : send_blocking(to, data, false);
}

int p2p_ssend(const struct route *to, const struct data *data)
{
    return send_blocking(to, data, true);
}
