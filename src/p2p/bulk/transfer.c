#include "p2p/bulk/transfer.h"

#include "base/pool.h"
#include "p2p/bulk/choice.h"
#include "p2p/bulk/direct.h"
#include "p2p/payload.h"
#include "p2p/trouble.h"

static struct pool transfer_pool;

void transfer_note(const struct transfer *transfer, int64_t bytes)
{
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE) && transfer->receive)
        receive_event(EVENT_TRANSFER_CONTINUE, transfer->receive, bytes);
}

void transfer_end(struct transfer *transfer)
{
    struct receive *receive = transfer->receive;
    task_cancel(&transfer->task);
    direct_end(transfer);
    if (transfer->name)
        handle_free(transfer->name);
    if (transfer->from) {
        struct flow *flow = transfer->from->flow;
        list_remove(&flow->transfers, &transfer->link);
        if (flow->following == transfer)
            flow->following = NULL;
    }
    if (transfer->arrival)
        transfer->arrival->transfer = NULL;
    pool_give(&transfer_pool, transfer);
    if (!receive)
        return;
    struct context *context = context_find(receive->context);
    context->transfers--;
    receive_finish(receive);
    if (unlikely(context->sealed))
        context_collect(context);
}

void transfer_fail(struct transfer *transfer)
{
    if (transfer->receive)
        transfer->receive->request.error = error_of_lost_peer(transfer->receive->peer);
    if (transfer->arrival) /* its receive will try to fetch the payload, and fail in turn */
        transfer->arrival->ticket.flags &= ~(TICKET_PAID | TICKET_FOLLOWS);
    transfer_end(transfer);
}

void transfers_strand(struct flow *flow)
{
    for (struct link *link; (link = list_pop(&flow->transfers));) {
        struct transfer *transfer = CONTAINER_OF(link, struct transfer, link);
        transfer->from = NULL;
        if (!transfer->read_pending)
            transfer_fail(transfer);
    }
}

void transfer_finish(struct transfer *transfer)
{
    control_send(transfer->from, FRAME_FINISH_SEND, transfer->ticket.name,
                 thread_role == THREAD_HELPER, 0);
    transfer_end(transfer);
}

void transfer_clear_to_send(struct transfer *transfer, const struct remote_memory *memory)
{
    if (!transfer->name)
        transfer->name = handle_new(HANDLE_TRANSFER, transfer);
    struct cts cts = {.control = {FRAME_CTS, memory != NULL, transfer->prompt,
                                  transfer->ticket.name, transfer->end},
                      .transfer = transfer->name,
                      .share = (uint32_t)transfer->share,
                      .generation = transfer->generation,
                      .memory = memory ? *memory : (struct remote_memory){0}};
    frame_send(transfer->from, &cts, sizeof cts, NULL, 0);
}

void transfer_begin(struct endpoint *from, const struct ticket *ticket, struct receive *receive,
                    struct arrival *arrival, bool prompt)
{
    struct transfer *transfer = pool_take(&transfer_pool, sizeof *transfer);
    *transfer = (struct transfer){.from = from,
                                  .receive = receive,
                                  .arrival = arrival,
                                  .ticket = *ticket,
                                  .end = ticket->bytes,
                                  .prompt = prompt,
                                  .share = -1};
    list_append(&from->flow->transfers, &transfer->link);
    if (ticket->flags & TICKET_INVITES)
        copy_path_note_invitation(from->flow, ticket->bytes);
    if (receive)
        context_find(receive->context)->transfers++;
    if (arrival) {
        arrival->transfer = transfer;
        transfer->cursor.run = arrival->runs;
    }
    if (ticket->flags & TICKET_FOLLOWS) {
        from->flow->following = transfer;
        transfer->spilling = arrival && !(ticket->flags & TICKET_PAID);
        if (transfer->spilling)
            arrival->ticket.flags &= ~TICKET_FOLLOWS;
        return;
    }
    if (receive) /* what does not fit stays with the sender */
        transfer->end = receive->request.bytes;
    if (transfer->end == 0)
        transfer_finish(transfer);
    else if (!(ticket->flags & TICKET_EXPOSED) || !direct_begin(transfer))
        transfer_clear_to_send(transfer, NULL);
}

void transfer_redirect(struct transfer *transfer, struct receive *receive)
{
    transfer->arrival = NULL;
    transfer->receive = receive;
    if (receive)
        context_find(receive->context)->transfers++;
}

/* How many of the next bytes the receive's buffer has room for. */
static int64_t receive_room(const struct transfer *transfer)
{
    return transfer->receive && !transfer->spilling
               ? MAX(transfer->receive->request.bytes - transfer->offset, 0)
               : 0;
}

static void payload_put(struct transfer *transfer, const void *from, int64_t bytes)
{
    int64_t kept = MIN(bytes, receive_room(transfer));
    if (transfer->arrival && !transfer->spilling)
        WORK(WORK_COPYING, transfer->from->process, bytes,
             cursor_write(&transfer->cursor, from, bytes));
    else if (kept)
        payload_unpack(transfer->from->process, &transfer->receive->data, transfer->offset, from,
                       kept);
}

/* A receive may have come while the payload was being dropped. */
static void spill_end(struct transfer *transfer)
{
    struct endpoint *from = transfer->from;
    struct receive *receive = transfer->receive;
    struct ticket ticket = transfer->ticket;
    ticket.flags &= ~TICKET_FOLLOWS;
    transfer->receive = NULL;
    transfer_end(transfer);
    if (!receive)
        return;
    context_find(receive->context)->transfers--;
    transfer_begin(from, &ticket, receive, NULL, false);
}

static void payload_advance(struct transfer *transfer, int64_t bytes)
{
    bool went_ahead = (transfer->ticket.flags & (TICKET_FOLLOWS | TICKET_PAID)) == TICKET_FOLLOWS;
    transfer->offset += bytes;
    if (!transfer->spilling)
        transfer_note(transfer, bytes);
    if (transfer->offset < transfer->end)
        return;
    if (transfer->spilling)
        spill_end(transfer);
    else if (transfer->lent || went_ahead)
        transfer_finish(transfer);
    else
        transfer_end(transfer);
}

static struct transfer *transfer_named(struct endpoint *from, uint32_t name, uint64_t bytes)
{
    struct transfer *transfer =
        name ? handle_find(HANDLE_TRANSFER, name) : flow_of(from)->following;
    if (!transfer || transfer->from != from || bytes > (uint64_t)(transfer->end - transfer->offset))
        frame_refuse(from, "data that nobody asked for");
    return transfer;
}

static void on_data(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct control *header = frame;
    bytes -= sizeof *header;
    struct transfer *transfer = transfer_named(from, header->name, bytes);
    payload_put(transfer, header + 1, (int64_t)bytes);
    payload_advance(transfer, (int64_t)bytes);
}

/* Raw bytes go straight to a contiguous receive, and otherwise by way of this. */
static char raw_scratch[64 * KIB];

static bool raw_goes_straight(const struct transfer *transfer)
{
    return receive_room(transfer) && !transfer->receive->data.type;
}

static void *raw_space(struct raw_sink *sink, size_t *bytes)
{
    struct transfer *transfer = CONTAINER_OF(sink, struct transfer, sink);
    bool straight = raw_goes_straight(transfer);
    *bytes = (size_t)MIN(transfer->raw_left,
                         straight ? receive_room(transfer) : (int64_t)sizeof raw_scratch);
    return straight ? transfer->receive->data.base + transfer->offset : raw_scratch;
}

static void raw_filled(struct raw_sink *sink, size_t bytes)
{
    struct transfer *transfer = CONTAINER_OF(sink, struct transfer, sink);
    idleness_end();
    engine.activity++;
    if (!raw_goes_straight(transfer))
        payload_put(transfer, raw_scratch, (int64_t)bytes);
    transfer->raw_left -= (int64_t)bytes;
    if (!transfer->raw_left)
        transfer->from->raw = NULL;
    payload_advance(transfer, (int64_t)bytes);
}

static void on_raw(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *header = frame;
    if (!header->amount || !from->transport->send_raw)
        frame_refuse(from, "a header for no raw bytes");
    struct transfer *transfer = transfer_named(from, header->name, (uint64_t)header->amount);
    transfer->raw_left = header->amount;
    transfer->lent = header->flag;
    transfer->sink = (struct raw_sink){raw_space, raw_filled};
    from->raw = &transfer->sink;
}

static void on_finish(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    struct transfer *transfer = transfer_named(from, ((const struct control *)frame)->name, 0);
    if (transfer->share < 0)
        frame_refuse(from, "the end of a direct copy that was never begun");
    transfer_end(transfer);
}

void transfer_start(void)
{
    frame_register(FRAME_DATA, sizeof(struct control), on_data);
    frame_register(FRAME_RAW, sizeof(struct control), on_raw);
    frame_register(FRAME_FINISH_RECEIVE, sizeof(struct control), on_finish);
}
