#include "p2p/receive.h"

#include "base/error.h"
#include "base/pool.h"
#include "observe/check.h"
#include "p2p/bulk/transfer.h"
#include "p2p/credit/lender.h"
#include "p2p/match/ask.h"
#include "p2p/payload.h"
#include "p2p/trouble.h"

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

/* Afterwards, call context_collect() if the context is sealed. */
ALWAYS_INLINE void posted_remove(struct context *context, struct receive *receive)
{
    queue_remove(&context->posted, &receive->entry);
    if (unlikely(context->holders))
        holders_note_gone(context, receive->entry.source, receive->entry.order);
    RECEIVE_EVENT(EVENT_REQUEST_REMOVE_POSTED, receive);
}

ALWAYS_INLINE void outcome_set(struct request *outcome, int source, int tag, int64_t bytes)
{
    outcome->has_envelope = true;
    outcome->source = source;
    outcome->tag = tag;
    outcome->bytes = bytes;
}

ALWAYS_INLINE void receive_match(struct receive *receive, int process, int source, int tag,
                                 int64_t bytes)
{
    receive->state = RECEIVE_MATCHED;
    receive->peer = process;
    receive->sent_bytes = bytes;
    outcome_set(&receive->request, source, tag, MIN(bytes, receive->data.bytes));
    RECEIVE_EVENT(EVENT_TRANSFER_BEGIN, receive);
}

SHORT_PATH void receive_finish(struct receive *receive)
{
    if (unlikely(receive->sent_bytes > receive->data.bytes) && !receive->claimant &&
        !receive->request.error)
        receive->request.error = MPI_ERR_TRUNCATE;
    RECEIVE_EVENT(EVENT_TRANSFER_END, receive);
    RECEIVE_EVENT(EVENT_REQUEST_COMPLETE, receive);
    request_complete(&receive->request);
}

/* `from` may have ended, or be NULL because it has been forgotten. */
static void receive_fetch(struct receive *receive, struct endpoint *from,
                          const struct ticket *ticket, bool prompt)
{
    if (unlikely(!from || endpoint_ended(from))) {
        receive->request.error = error_of_lost_peer(receive->peer);
        receive_finish(receive);
        return;
    }
    if (unlikely(ticket->flags & TICKET_SIGNED) && settings.check) {
        struct event message = event_of(receive, ticket->bytes);
        check_signature(&message, ticket->signature);
    }
    transfer_begin(from, ticket, receive, NULL, prompt);
}

/* A synchronous message that brought its payload needs only word of its match. */
ALWAYS_INLINE void match_acknowledge(struct endpoint *from, const struct ticket *ticket)
{
    if (unlikely(ticket->flags & TICKET_SYNCHRONOUS) && from)
        control_send(from, FRAME_FINISH_SEND, ticket->name, false, 0);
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
    struct endpoint *from = ticket_awaits_match(ticket) ? endpoint_find(arrival->from) : NULL;
    if (!(ticket->flags & TICKET_PAID)) {
        if (arrival->transfer)
            transfer_redirect(arrival->transfer, receive);
        else
            receive_fetch(receive, from, ticket, false);
        arrival_free(arrival);
        return;
    }
    match_acknowledge(from, ticket);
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

static void receive_end_unmatched(struct receive *receive, int error)
{
    receive->request.error = error;
    receive->request.cancelled = !error;
    RECEIVE_EVENT(EVENT_REQUEST_COMPLETE, receive);
    request_complete(&receive->request);
}

/* Why a receive that has found no message has to fail, or 0. */
static int receive_refusal(const struct receive *receive, const struct context *context)
{
    if (receive->peer == ANY && !receive->request.blocks)
        return context->error;
    return context_refusal(context, receive->peer);
}

ALWAYS_INLINE void receive_post(struct receive *receive, struct context *context)
{
    receive->state = RECEIVE_POSTED;
    queue_append(&context->posted, &receive->entry);
}

OUT_OF_LINE static void receive_begin_slowly(struct receive *receive, struct context *context)
{
    struct queue_entry *entry = &receive->entry;
    if (unlikely(context->holders))
        probes_clear_found(context, entry->source, entry->tag);
    RECEIVE_EVENT(EVENT_SEARCH_EARLY_BEGIN, receive);
    struct arrival *arrival =
        (struct arrival *)queue_find_envelope(&context->early, entry->source, entry->tag);
    RECEIVE_EVENT(EVENT_SEARCH_EARLY_END, receive);
    if (arrival) {
        early_remove(context, arrival);
        RECEIVE_EVENT(EVENT_REQUEST_MATCH_EARLY, receive);
        if (EVENT_WANTED(EVENT_MESSAGE_REMOVE_EARLY))
            arrival_raise(EVENT_MESSAGE_REMOVE_EARLY, arrival);
        receive_from_arrival(receive, arrival);
    } else if (unlikely(context->troubled) && receive_refusal(receive, context)) {
        receive_end_unmatched(receive, receive_refusal(receive, context));
    } else {
        if (unlikely(context->troubled))
            context_note_wait(context);
        receive_post(receive, context);
        RECEIVE_EVENT(EVENT_REQUEST_INSERT_POSTED, receive);
        if (unlikely(context->holders))
            holders_note_wanted(context, receive->peer, entry->tag, entry->order);
    }
}

/* Whether a new receive has nothing to search, and nobody to tell. */
ALWAYS_INLINE bool context_is_plain(const struct context *context)
{
    return !queue_first(&context->early) && !context->holders && !requests_observed() &&
           !context->troubled;
}

ALWAYS_INLINE void receive_begin(struct receive *receive, struct context *context)
{
    if (likely(context_is_plain(context)))
        receive_post(receive, context);
    else
        receive_begin_slowly(receive, context);
}

void receives_fail_refused(struct context *context)
{
    LIST_EACH_SAFE (link, &context->posted.entries) {
        struct receive *receive = receive_of((struct queue_entry *)link);
        int error = receive_refusal(receive, context);
        if (error) {
            posted_remove(context, receive);
            receive_end_unmatched(receive, error);
        }
    }
}

ALWAYS_INLINE struct receive *posted_find(struct context *context, const struct envelope *envelope)
{
    return likely(context)
               ? receive_of(queue_find_pattern(&context->posted, envelope->source, envelope->tag))
               : NULL;
}

COLD static struct receive *posted_find_observed(struct context *context, struct endpoint *from,
                                                 const struct envelope *envelope,
                                                 const struct ticket *ticket)
{
    struct event message = {.context = envelope->context,
                            .peer = from->process,
                            .tag = envelope->tag,
                            .bytes = ticket->bytes,
                            .protocol =
                                ticket_awaits_match(ticket) ? PROTOCOL_RENDEZVOUS : PROTOCOL_EAGER};
    if (envelope->kind == FRAME_OFFER)
        message.protocol = PROTOCOL_HELD;
    event_raise(EVENT_MESSAGE_ARRIVED, &message);
    event_raise(EVENT_SEARCH_POSTED_BEGIN, &message);
    struct receive *receive = posted_find(context, envelope);
    event_raise(EVENT_SEARCH_POSTED_END, &message);
    message.request = receive;
    if (receive)
        event_raise(EVENT_MESSAGE_MATCH_POSTED, &message);
    return receive;
}

/* A message that no receive wants yet, or only a matched probe. */
OUT_OF_LINE static void message_store(struct context *context, struct endpoint *from,
                                      const struct envelope *envelope, struct ticket ticket,
                                      const void *payload, int64_t cost, struct receive *claim)
{
    if (envelope->tag < 0 || cost > from->flow->lent)
        frame_refuse(from, "a message with a negative tag, or without credit");
    struct arrival *arrival = arrival_new(from, envelope, &ticket, cost);
    if (payload && arrival->runs)
        cursor_write(&(struct run_cursor){arrival->runs, 0}, payload, ticket.bytes);
    else if (payload)
        bytes_copy(arrival->payload, payload, ticket.bytes);
    else if (ticket.flags & (TICKET_PAID | TICKET_FOLLOWS))
        transfer_begin(from, &ticket, NULL, arrival, false);
    if (claim)
        receive_from_arrival(claim, arrival);
    else
        early_keep(context, arrival);
}

/* Every message comes through here. `payload` is NULL unless it came in the same frame. An offer
 * costs nothing. */
ALWAYS_INLINE void message_arrive(struct context *context, struct endpoint *from,
                                  const struct envelope *envelope, const struct ticket *ticket,
                                  const void *payload, int64_t cost)
{
    struct flow *flow = flow_of(from);
    struct receive *receive =
        EVENT_WANTED(EVENT_MESSAGE_ARRIVED)
            ? posted_find_observed(context, from, envelope,
                                   &(struct ticket){ticket->bytes, .flags = ticket->flags})
            : posted_find(context, envelope);
    if (likely(receive))
        posted_remove(context, receive);
    if (unlikely(!receive || receive->claimant)) {
        message_store(context, from, envelope, *ticket, payload, cost, receive);
    } else {
        receive_match(receive, from->process, envelope->source, envelope->tag, ticket->bytes);
        if (payload) {
            match_acknowledge(from, ticket);
            payload_unpack(from->process, &receive->data, 0, payload, receive->request.bytes);
            RECEIVE_EVENT(EVENT_TRANSFER_CONTINUE, receive);
            receive_finish(receive);
        } else {
            context->transfers++; /* keeps the context, should the transfer end at once */
            receive_fetch(receive, from, ticket, cost > 0);
            context->transfers--;
        }
    }
    if (likely(receive) && unlikely(context->sealed))
        context_collect(context);
    if (cost)
        credit_spent(flow, cost);
}

static void on_eager(struct endpoint *from, const void *frame, size_t frame_bytes)
{
    const struct envelope *envelope = frame;
    struct ticket ticket = {(int64_t)(frame_bytes - sizeof *envelope), .flags = TICKET_PAID};
    message_arrive(context_find(envelope->context), from, envelope, &ticket, envelope + 1,
                   message_cost(ticket.bytes));
}

OUT_OF_LINE static void ticket_arrive(struct context *context, struct endpoint *from,
                                      const struct envelope *envelope, const struct ticket *ticket,
                                      const void *payload, int64_t cost)
{
    message_arrive(context, from, envelope, ticket, payload, cost);
}

static void on_eager_synchronous(struct endpoint *from, const void *frame, size_t frame_bytes)
{
    const struct synchronous_envelope *header = frame;
    struct ticket ticket = {(int64_t)(frame_bytes - sizeof *header), header->name,
                            .flags = TICKET_PAID | TICKET_SYNCHRONOUS,
                            .round = (uint16_t)header->round};
    ticket_arrive(context_find(header->envelope.context), from, &header->envelope, &ticket,
                  header + 1, message_cost(ticket.bytes));
}

static void on_rts(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct rts *rts = frame;
    const struct ticket *ticket = &rts->ticket;
    bool paid = ticket->flags & TICKET_PAID;
    bool comes_now = ticket->flags & (TICKET_PAID | TICKET_FOLLOWS);
    if (ticket->bytes < (comes_now ? ARRIVAL_INLINE_BYTES + 1 : 0) || flow_of(from)->following ||
        (paid && (ticket->bytes > from->flow->lent || ticket->flags & TICKET_SYNCHRONOUS)))
        frame_refuse(from, "an RTS that makes no sense");
    ticket_arrive(context_find(rts->envelope.context), from, &rts->envelope, ticket, NULL,
                  paid ? message_cost(ticket->bytes) : ENVELOPE_COST);
}

void receive_take_offer(struct context *context, struct endpoint *from, const struct rts *offer)
{
    ticket_arrive(context, from, &offer->envelope, &offer->ticket, NULL, 0);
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
    struct context *context = context_find(receive->context);
    posted_remove(context, receive);
    receive_end_unmatched(receive, MPI_SUCCESS);
    context_collect(context);
    return MPI_SUCCESS;
}

static int receive_error(struct request *request)
{
    const struct receive *receive = (struct receive *)request;
    if (request->error != MPI_ERR_TRUNCATE)
        return trouble_explain(request->error, receive->peer);
    return fail(MPI_ERR_TRUNCATE,
                "the message from rank %d (tag %d) has %lld bytes, but the buffer holds %lld",
                request->source, request->tag, (long long)receive->sent_bytes,
                (long long)receive->data.bytes);
}

static bool receive_is_suspended(struct request *request)
{
    const struct receive *receive = (struct receive *)request;
    return !request->done && receive->state == RECEIVE_POSTED && receive->peer == ANY &&
           context_find(receive->context)->unacknowledged;
}

const struct request_kind receive_kind = {.blocker = receive_blocker,
                                          .destroy = receive_destroy,
                                          .cancel = receive_cancel,
                                          .explain = receive_error,
                                          .is_suspended = receive_is_suspended};

ALWAYS_INLINE void receive_open(struct receive *receive, uint64_t context, const struct route *from,
                                const struct data *data, struct arrival **claimant)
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
    RECEIVE_EVENT(EVENT_REQUEST_ACTIVATE, receive);
}

static void receive_begin_recorded(struct task *task)
{
    struct receive *receive = CONTAINER_OF(task, struct receive, task);
    receive_begin(receive, context_find(receive->context));
}

SHORT_PATH struct request *p2p_ireceive(const struct route *from, const struct data *data)
{
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    receive_open(receive, from->context->id, from, data, NULL);
    if (likely(settings.progress != PROGRESS_WAIT)) {
        receive_begin(receive, from->context);
    } else {
        receive->task = (struct task){.run = receive_begin_recorded};
        task_post(&receive->task);
    }
    return &receive->request;
}

struct request *receive_claim(const struct route *from, struct arrival **claimant)
{
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    receive_open(receive, from->context->id, from, &(struct data){0}, claimant);
    receive->request.blocks = true;
    receive_begin(receive, from->context);
    return &receive->request;
}

struct request *receive_claimed(struct arrival *arrival, const struct data *data)
{
    struct receive *receive = pool_take(&receive_pool, sizeof *receive);
    struct route from = {NULL, arrival->from, arrival->entry.source, arrival->entry.tag};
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
    receive.request.blocks = true;
    receive_begin(&receive, from->context);
    request_wait(&receive.request);
    idleness_end();
    datatype_release(data->type);
    EVENT(EVENT_REQUEST_NOTIFY, .request = &receive.request);
    if (outcome)
        *outcome = receive.request;
    return request_error(&receive.request);
}

COLD static void short_receive_idle(const struct route *from, const struct data *data)
{
    idleness_begin(&(struct blocker){.cause = context_cause(from->context->id, CAUSE_LATE_SENDER),
                                     .peer = from->peer,
                                     .tag = from->tag,
                                     .context = from->context->id,
                                     .bytes = data->bytes});
}

/* The short path. With nothing else to match or to do, it watches for the one sender's next frame
 * for about a microsecond, and takes that if it is the message. */
ALWAYS_INLINE bool receive_try(const struct route *from, const struct data *data,
                               struct request *outcome)
{
    enum { LOOKS = 96, TAKEN_BETWEEN_POLLS = 256 };
    const struct context *context = from->context;
    if (unlikely(from->peer == ANY || queue_first(&context->posted) || !context_is_plain(context) ||
                 engine.tasks_posted))
        return false;
    struct endpoint *peer = endpoint_of(from->peer);
    if (unlikely(!short_can_peek(peer) || !peer->flow ||
                 peer->flow->arrived % TAKEN_BETWEEN_POLLS == 0))
        return false;
    const struct envelope *envelope;
    size_t frame_bytes;
    short_back_off();
    for (int looks = 0; !(envelope = short_peek(peer, &frame_bytes)); looks++) {
        if (unlikely(observing) && !thread_idle)
            short_receive_idle(from, data);
        if (looks == LOOKS || job.oversubscribed)
            return false;
        processor_pause();
    }
    int64_t bytes = (int64_t)(frame_bytes - sizeof *envelope);
    if (unlikely(envelope->kind != FRAME_EAGER || envelope->context != context->id ||
                 (envelope->tag != from->tag && from->tag != ANY) || bytes > data->bytes))
        return false;
    idleness_end();
    EVENT(EVENT_TRANSFER_BEGIN, .data = data, .context = context->id, .peer = from->peer,
          .tag = envelope->tag, .bytes = bytes);
    payload_unpack(from->peer, data, 0, envelope + 1, bytes);
    if (outcome) {
        *outcome = (struct request){0};
        outcome_set(outcome, from->source, envelope->tag, bytes);
    }
    short_take(peer);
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
    frame_register(FRAME_EAGER_SYNCHRONOUS, sizeof(struct synchronous_envelope),
                   on_eager_synchronous);
    frame_register(FRAME_RTS, sizeof(struct rts), on_rts);
}
