#include "p2p/receive.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/pool.h"
#include "boot/boot.h"
#include "observe/check.h"
#include "p2p/ask.h"
#include "p2p/credit.h"
#include "p2p/transfer.h"
#include "transport/shm/shm.h"

#define RECEIVE_EVENT(kind, receive)                                                               \
    do {                                                                                           \
        if (EVENT_WANTED(kind))                                                                    \
            receive_event(kind, receive, -1);                                                      \
    } while (0)

static struct pool receive_pool;

static struct event event_of(const struct receive *receive, int64_t bytes)
{
    bool matched = receive->state == RECEIVE_MATCHED;
    if (bytes < 0)
        bytes = matched ? receive->request.bytes : receive->data.bytes;
    return (struct event){.request = &receive->request,
                          .data = &receive->data,
                          .context = receive->context,
                          .peer = receive->peer,
                          .tag = matched ? receive->request.tag : receive->entry.tag,
                          .bytes = bytes,
                          .cancelled = receive->request.cancelled};
}

void receive_event(enum event_kind kind, const struct receive *receive, int64_t bytes)
{
    struct event event = event_of(receive, bytes);
    if (!receive->claimant) /* observers hear of the receive that follows a matched probe */
        event_raise(kind, &event);
}

COLD static void arrival_raise(enum event_kind kind, const struct arrival *arrival)
{
    struct event message = arrival_event(arrival);
    event_raise(kind, &message);
}

/* May free the context. */
ALWAYS_INLINE void posted_remove(struct context *context, struct receive *receive)
{
    queue_remove(&context->posted, &receive->entry);
    context->removals++;
    RECEIVE_EVENT(EVENT_REQUEST_REMOVE_POSTED, receive);
    if (unlikely(context->closed))
        context_collect(context);
}

ALWAYS_INLINE void match_note(struct receive *receive, const struct endpoint *from, int source,
                              int tag, int64_t bytes)
{
    receive->state = RECEIVE_MATCHED;
    receive->peer = from->rank;
    receive->sent_bytes = bytes;
    receive->request.has_envelope = true;
    receive->request.source = source;
    receive->request.tag = tag;
    receive->request.bytes = MIN(bytes, receive->data.bytes);
}

static void receive_match(struct receive *receive, const struct endpoint *from, int source, int tag,
                          int64_t bytes)
{
    match_note(receive, from, source, tag, bytes);
    RECEIVE_EVENT(EVENT_TRANSFER_BEGIN, receive);
}

void receive_finish(struct receive *receive)
{
    if (unlikely(receive->sent_bytes > receive->data.bytes) && !receive->claimant)
        receive->request.error = MPI_ERR_TRUNCATE;
    RECEIVE_EVENT(EVENT_TRANSFER_END, receive);
    RECEIVE_EVENT(EVENT_REQUEST_COMPLETE, receive);
    request_complete(&receive->request);
}

static void receive_fetch(struct receive *receive, struct endpoint *from,
                          const struct ticket *ticket, bool prompt)
{
    if (unlikely(ticket->flags & TICKET_SIGNED) && settings.check) {
        struct event message = event_of(receive, ticket->bytes);
        check_signature(&message, ticket->note);
    }
    transfer_begin(from, ticket, receive, NULL, prompt);
}

OUT_OF_LINE static void receive_from_arrival(struct receive *receive, struct arrival *arrival)
{
    struct ticket *ticket = &arrival->ticket;
    receive_match(receive, arrival->from, arrival->entry.source, arrival->entry.tag, ticket->bytes);
    if (receive->claimant) {
        arrival_claim(arrival, receive->claimant);
        receive_finish(receive);
        return;
    }
    if (!(ticket->flags & TICKET_PAID)) {
        if (ticket->flags & TICKET_TIMED) /* time the copy, not our lateness */
            ticket->note = (uint64_t)clock_now();
        if (arrival->transfer)
            transfer_redirect(arrival->transfer, receive);
        else
            receive_fetch(receive, arrival->from, ticket, false);
        arrival_free(arrival);
        return;
    }
    struct transfer *transfer = arrival->transfer;
    int64_t here = MIN(transfer ? transfer->offset : ticket->bytes, receive->request.bytes);
    WORK(work_of_moving(&receive->data), receive->peer, here,
         arrival_unpack(arrival, &receive->data, here));
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE))
        receive_event(EVENT_TRANSFER_CONTINUE, receive, here);
    arrival_free(arrival);
    if (transfer)
        transfer_redirect(transfer, receive);
    else
        receive_finish(receive);
}

static void receive_begin(struct receive *receive, struct context *context)
{
    struct queue_entry *entry = &receive->entry;
    if (unlikely(context->probes))
        probes_note_receive(context, entry->source, entry->tag);
    RECEIVE_EVENT(EVENT_SEARCH_EARLY_BEGIN, receive);
    struct arrival *arrival =
        (struct arrival *)queue_find_envelope(&context->early, entry->source, entry->tag);
    RECEIVE_EVENT(EVENT_SEARCH_EARLY_END, receive);
    if (arrival) {
        queue_remove(&context->early, &arrival->entry);
        RECEIVE_EVENT(EVENT_REQUEST_MATCH_EARLY, receive);
        if (EVENT_WANTED(EVENT_MESSAGE_REMOVE_EARLY))
            arrival_raise(EVENT_MESSAGE_REMOVE_EARLY, arrival);
        receive_from_arrival(receive, arrival);
        return;
    }
    receive->state = RECEIVE_POSTED;
    queue_append(&context->posted, entry);
    RECEIVE_EVENT(EVENT_REQUEST_INSERT_POSTED, receive);
    if (unlikely(context->holder_count))
        holders_rouse(context, receive->peer);
}

COLD static struct receive *posted_find_observed(struct context *context, struct endpoint *from,
                                                 const struct envelope *envelope,
                                                 const struct ticket *ticket)
{
    struct event message = {.context = context->id,
                            .peer = from->rank,
                            .tag = envelope->tag,
                            .bytes = ticket->bytes,
                            .protocol =
                                ticket->flags & TICKET_PAID ? PROTOCOL_EAGER : PROTOCOL_RENDEZVOUS};
    if (envelope->kind == FRAME_OFFER)
        message.protocol = PROTOCOL_HELD;
    event_raise(EVENT_MESSAGE_ARRIVED, &message);
    event_raise(EVENT_SEARCH_POSTED_BEGIN, &message);
    struct receive *receive =
        receive_of(queue_find_pattern(&context->posted, envelope->source, envelope->tag));
    event_raise(EVENT_SEARCH_POSTED_END, &message);
    message.request = receive;
    if (receive)
        event_raise(EVENT_MESSAGE_MATCH_POSTED, &message);
    return receive;
}

/* Any message. `payload` is NULL unless it came in the same frame. An offer costs nothing. */
OUT_OF_LINE static void message_arrive(struct context *context, struct endpoint *from,
                                       const struct envelope *envelope, const struct ticket *ticket,
                                       const void *payload, int64_t cost)
{
    struct flow *flow = flow_of(from);
    if (envelope->tag < 0 || cost > flow->lent)
        frame_refuse(from, "a message with a negative tag, or without credit");
    struct receive *receive =
        EVENT_WANTED(EVENT_MESSAGE_ARRIVED)
            ? posted_find_observed(context, from, envelope, ticket)
            : receive_of(queue_find_pattern(&context->posted, envelope->source, envelope->tag));
    if (receive)
        posted_remove(context, receive);
    if (receive && !receive->claimant) {
        receive_match(receive, from, envelope->source, envelope->tag, ticket->bytes);
        if (payload) {
            WORK(work_of_moving(&receive->data), from->rank, receive->request.bytes,
                 data_unpack(&receive->data, 0, payload, receive->request.bytes));
            RECEIVE_EVENT(EVENT_TRANSFER_CONTINUE, receive);
            receive_finish(receive);
        } else {
            receive_fetch(receive, from, ticket, cost > 0);
        }
    } else {
        struct arrival *arrival = arrival_new(from, envelope, ticket, cost);
        if (payload && arrival->runs)
            cursor_write(&(struct run_cursor){arrival->runs, 0}, payload, ticket->bytes);
        else if (payload)
            bytes_copy(arrival->payload, payload, ticket->bytes);
        else if (ticket->flags & (TICKET_PAID | TICKET_FOLLOWS))
            transfer_begin(from, ticket, NULL, arrival, false);
        if (receive) {
            receive_from_arrival(receive, arrival);
        } else {
            queue_append(&context->early, &arrival->entry);
            if (EVENT_WANTED(EVENT_MESSAGE_INSERT_EARLY))
                arrival_raise(EVENT_MESSAGE_INSERT_EARLY, arrival);
        }
    }
    if (cost)
        credit_spent(flow, cost);
}

static void on_eager(struct endpoint *from, const void *frame, size_t frame_bytes)
{
    const struct envelope *envelope = frame;
    int64_t bytes = (int64_t)(frame_bytes - sizeof *envelope);
    struct context *context = context_find(envelope->context);
    struct receive *receive =
        receive_of(queue_find_pattern(&context->posted, envelope->source, envelope->tag));
    struct flow *flow = from->flow;
    if (unlikely(!receive || receive->claimant || bytes > receive->data.bytes || context->closed ||
                 observing || !flow)) {
        message_arrive(context, from, envelope, &(struct ticket){bytes, .flags = TICKET_PAID},
                       envelope + 1, message_cost(bytes));
        return;
    }
    /* What message_arrive() would do, in the plainest case. */
    match_note(receive, from, envelope->source, envelope->tag, bytes);
    data_unpack(&receive->data, 0, envelope + 1, bytes);
    queue_remove(&context->posted, &receive->entry);
    context->removals++;
    request_complete(&receive->request);
    credit_spent(flow, message_cost(bytes));
}

static void on_announce(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct announcement *announcement = frame;
    const struct ticket *ticket = &announcement->ticket;
    bool paid = ticket->flags & TICKET_PAID;
    bool comes_now = ticket->flags & (TICKET_PAID | TICKET_FOLLOWS);
    if (ticket->bytes < (comes_now ? ARRIVAL_INLINE_BYTES + 1 : 0) || flow_of(from)->following ||
        (paid && ticket->bytes > from->flow->lent))
        frame_refuse(from, "an announcement that makes no sense");
    message_arrive(context_find(announcement->envelope.context), from, &announcement->envelope,
                   ticket, NULL, paid ? message_cost(ticket->bytes) : ENVELOPE_COST);
}

void receive_take_offer(struct context *context, struct endpoint *from,
                        const struct announcement *offer)
{
    message_arrive(context, from, &offer->envelope, &offer->ticket, NULL, 0);
}

static void receive_blocker(struct request *request, struct blocker *blocker)
{
    const struct receive *receive = (struct receive *)request;
    struct event event = event_of(receive, -1);
    *blocker = (struct blocker){.cause = receive->state == RECEIVE_MATCHED
                                             ? CAUSE_IN_FLIGHT
                                             : context_cause(receive->context, CAUSE_LATE_SENDER),
                                .peer = event.peer,
                                .tag = event.tag,
                                .context = event.context,
                                .bytes = event.bytes};
}

SHORT_PATH void receive_destroy(struct request *request)
{
    datatype_release(((struct receive *)request)->data.type);
    pool_give(&receive_pool, request);
}

static int receive_cancel(struct request *request)
{
    struct receive *receive = (struct receive *)request;
    recorded_operations_begin();
    if (request->done || receive->state != RECEIVE_POSTED)
        return MPI_SUCCESS;
    posted_remove(context_find(receive->context), receive);
    request->cancelled = true;
    RECEIVE_EVENT(EVENT_REQUEST_COMPLETE, receive);
    request_complete(request);
    return MPI_SUCCESS;
}

static int receive_error(struct request *request)
{
    const struct receive *receive = (struct receive *)request;
    return fail(MPI_ERR_TRUNCATE,
                "the message from rank %d (tag %d) has %lld bytes, but the buffer holds %lld",
                request->source, request->tag, (long long)receive->sent_bytes,
                (long long)receive->data.bytes);
}

const struct request_kind receive_kind = {.blocker = receive_blocker,
                                          .destroy = receive_destroy,
                                          .cancel = receive_cancel,
                                          .explain = receive_error};

ALWAYS_INLINE void receive_describe(struct receive *receive, uint64_t context,
                                    const struct route *from, const struct data *data,
                                    struct arrival **claimant)
{
    receive->request = (struct request){.kind = &receive_kind, .active = true};
    engine_operation_begin();
    receive->data = *data;
    receive->context = context;
    receive->peer = from->peer;
    receive->state = RECEIVE_RECORDED;
    receive->claimant = claimant;
    receive->entry.source = from->source;
    receive->entry.tag = from->tag;
    datatype_retain(data->type);
}

static void receive_open(struct receive *receive, uint64_t context, const struct route *from,
                         const struct data *data, struct arrival **claimant)
{
    receive_describe(receive, context, from, data, claimant);
    RECEIVE_EVENT(EVENT_REQUEST_ACTIVATE, receive);
}

static void receive_begin_recorded(struct task *task)
{
    struct receive *receive = CONTAINER_OF(task, struct receive, task);
    receive_begin(receive, context_find(receive->context));
}

OUT_OF_LINE static void ireceive_slowly(struct receive *receive, struct context *context)
{
    RECEIVE_EVENT(EVENT_REQUEST_ACTIVATE, receive);
    if (settings.progress != PROGRESS_WAIT) {
        receive_begin(receive, context);
        return;
    }
    receive->task = (struct task){.run = receive_begin_recorded};
    task_post(&receive->task);
}

SHORT_PATH struct request *p2p_ireceive(const struct route *from, const struct data *data)
{
    struct context *context = from->context;
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    receive_describe(receive, context->id, from, data, NULL);
    if (unlikely(queue_first(&context->early) || context->holder_count || observing ||
                 settings.progress == PROGRESS_WAIT)) {
        ireceive_slowly(receive, context);
    } else {
        receive->state = RECEIVE_POSTED;
        queue_append(&context->posted, &receive->entry);
    }
    return &receive->request;
}

struct request *receive_claim(const struct route *from, struct arrival **claimant)
{
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    receive_open(receive, from->context->id, from, &(struct data){0}, claimant);
    receive_begin(receive, from->context);
    return &receive->request;
}

struct request *receive_claimed(struct arrival *arrival, const struct data *data)
{
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    struct route from = {NULL, arrival->from->rank, arrival->entry.source, arrival->entry.tag};
    receive_open(receive, arrival->context, &from, data, NULL);
    receive_from_arrival(receive, arrival);
    return &receive->request;
}

OUT_OF_LINE static int receive_blocking(const struct route *from, const struct data *data,
                                        struct request *outcome)
{
    struct receive receive;
    recorded_operations_begin();
    receive_open(&receive, from->context->id, from, data, NULL);
    receive_begin(&receive, from->context);
    request_wait(&receive.request);
    datatype_release(data->type);
    EVENT(EVENT_REQUEST_NOTIFY, .request = &receive.request);
    if (outcome)
        *outcome = receive.request;
    return request_error(&receive.request);
}

/* The short path. With nothing else to match or to do, watch the one sender's ring for about a
 * microsecond, and take its next frame if that is the message. */
ALWAYS_INLINE bool receive_try(const struct route *from, const struct data *data,
                               struct request *outcome)
{
    enum { LOOKS = 96, TAKEN_BETWEEN_POLLS = 256 };
    const struct context *context = from->context;
    if (unlikely(from->peer == ANY || queue_first(&context->posted) ||
                 queue_first(&context->early) || context->holder_count || engine.tasks_posted ||
                 observing || job.oversubscribed))
        return false;
    struct endpoint *peer = endpoint_of(from->peer);
    struct channel *channel = shm_direct_line(peer);
    if (unlikely(!channel || !peer->flow || peer->flow->arrived % TAKEN_BETWEEN_POLLS == 0))
        return false;
    const struct envelope *envelope;
    size_t frame_bytes;
    rest_take();
    for (int looks = 0; !(envelope = shm_peek(channel, &frame_bytes)); looks++) {
        if (looks == LOOKS)
            return false;
        processor_pause();
    }
    int64_t bytes = (int64_t)(frame_bytes - sizeof *envelope);
    if (unlikely(envelope->kind != FRAME_EAGER || envelope->context != context->id ||
                 (envelope->tag != from->tag && from->tag != ANY) || bytes > data->bytes))
        return false;
    data_unpack(data, 0, envelope + 1, bytes);
    if (outcome)
        *outcome = (struct request){
            .has_envelope = true, .source = from->source, .tag = envelope->tag, .bytes = bytes};
    shm_take(channel);
    frames.handled++;
    credit_spent(peer->flow, message_cost(bytes));
    return true;
}

SHORT_PATH int p2p_receive(const struct route *from, const struct data *data,
                           struct request *outcome)
{
    return receive_try(from, data, outcome) ? MPI_SUCCESS : receive_blocking(from, data, outcome);
}

void receive_start(void)
{
    frame_register(FRAME_EAGER, sizeof(struct envelope), on_eager);
    frame_register(FRAME_ANNOUNCE, sizeof(struct announcement), on_announce);
}
