/* Starting a send, choosing its protocol, and ending it. outgoing.c writes its frames. */
#include "p2p/send.h"

#include "base/pool.h"
#include "observe/counters.h"
#include "p2p/cancel.h"
#include "p2p/held.h"
#include "p2p/outgoing.h"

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
                                .peer = send->to->rank,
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
                                .peer = send->to->rank,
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

const struct request_kind send_kind = {
    .blocker = send_blocker, .destroy = send_destroy, .cancel = send_cancel};

uint32_t send_name(struct send *send)
{
    if (!send->name)
        send->name = handle_new(HANDLE_SEND, send);
    return send->name;
}

struct send *send_named(const struct endpoint *by, uint32_t name)
{
    struct send *send = handle_find(HANDLE_SEND, name);
    if (!send || send->to != by)
        frame_refuse(by, "an answer to a send that does not exist");
    return send;
}

void send_moved(struct send *send)
{
    send->state = SEND_MOVED;
    if (send->cancelling)
        return;
    if (send->name)
        handle_free(send->name);
    send->name = 0;
    SEND_EVENT(EVENT_REQUEST_COMPLETE, send);
    request_complete(&send->request);
}

/* The short path: the whole message in one frame, now or not at all. */
ALWAYS_INLINE bool eager_try(struct endpoint *to, const struct route *route,
                             const struct data *data)
{
    struct flow *flow = to->flow;
    int64_t bytes = data->bytes, cost = message_cost(bytes);
    if (unlikely(bytes > single_frame_limit(to) || bytes > settings.eager_limit ||
                 !settings.eager_limit || !flow || flow->credit < cost ||
                 !list_empty(&flow->holdings) || !list_empty(&to->outbox) || observing ||
                 engine.tasks_posted))
        return false;
    struct envelope *envelope = frame_reserve(to, sizeof *envelope + (size_t)bytes);
    if (unlikely(!envelope))
        return false;
    data_pack(data, 0, envelope + 1, bytes);
    envelope_write(envelope, FRAME_EAGER, route->source, route->tag, route->context->id);
    frame_commit_quietly(to, sizeof *envelope + (size_t)bytes);
    flow->credit -= cost;
    flow->sent++;
    return true;
}

SHORT_PATH bool p2p_try_send(const struct route *to, const struct data *data)
{
    return eager_try(endpoint_of(to->peer), to, data);
}

/* Sets what even a send that is already done needs, in case it is cancelled. */
ALWAYS_INLINE void send_describe(struct send *send, struct endpoint *to, const struct route *route,
                                 bool synchronous)
{
    request_init(&send->request, &send_kind);
    send->to = to;
    send->context = route->context->id;
    send->entry.source = route->source;
    send->entry.tag = route->tag;
    send->synchronous = synchronous;
    send->paid = send->matched = send->cancelling = send->was_held = false;
    send->name = 0;
    send->copy = NULL;
}

static void send_prepare(struct send *send, const struct route *route, const struct data *data,
                         bool synchronous)
{
    send_describe(send, endpoint_of(route->peer), route, synchronous);
    send->data = *data;
    send->number = 0;
    send->state = SEND_RECORDED;
    send->ticket.flags = 0;
    send->clearance.control.flag = false;
    send->task = (struct task){0};
    datatype_retain(data->type);
    request_activate(&send->request);
    SEND_EVENT(EVENT_REQUEST_ACTIVATE, send);
}

static void send_begin(struct send *send)
{
    struct flow *flow = flow_of(send->to);
    if (held_any(flow, send->context) || flow->credit < send_cost(send))
        send_hold(send); /* a later send must not overtake a held one */
    else
        send_depart(send, send_may_be_eager(send));
}

/* A program that only sends never polls, and the credit that it lacks has usually come already.
 * Recorded sends skip this: they are begun from within progress, and must keep their order. */
static void credit_collect(const struct send *send)
{
    enum { HELD_BETWEEN_POLLS = 16 };
    const struct flow *flow = flow_of(send->to);
    if (list_empty(&flow->holdings) ? flow->credit < send_cost(send)
                                    : counters.sends_held_total % HELD_BETWEEN_POLLS == 0)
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
    if (settings.progress == PROGRESS_START && !send->request.done && send_may_be_eager(send))
        send_hand_over(send);
    return &send->request;
}

SHORT_PATH struct request *p2p_isend(const struct route *route, const struct data *data)
{
    struct endpoint *to = endpoint_of(route->peer);
    if (unlikely(settings.progress == PROGRESS_WAIT || !eager_try(to, route, data)))
        return isend_slowly(route, data, false);
    struct send *send = pool_take(&send_pool, sizeof *send);
    send_describe(send, to, route, false);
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

OUT_OF_LINE static void send_blocking(const struct route *to, const struct data *data,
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
}

SHORT_PATH void p2p_send(const struct route *to, const struct data *data)
{
    if (unlikely(!p2p_try_send(to, data)))
        send_blocking(to, data, false);
}

void p2p_ssend(const struct route *to, const struct data *data)
{
    send_blocking(to, data, true);
}
