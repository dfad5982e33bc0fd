#include "p2p/bulk/outgoing.h"

#include "p2p/bulk/ahead.h"
#include "p2p/bulk/choice.h"
#include "p2p/bulk/direct.h"
#include "p2p/match/round.h"

/* After this much a send lets other work in, and the helper can give up the lock. */
#define BYTES_A_TURN MIB
#define WATCHFUL_BYTES (128 * KIB) /* see pieces_write() */
#define RAW_LEAST (8 * KIB)
#define LEND_LEAST (64 * KIB)
#define RAW_MOST (1024 * MIB)

static void envelope_fill(struct envelope *envelope, const struct send *send, int kind)
{
    envelope_write(envelope, kind, send->entry.source, send->entry.tag, send->context);
}

static void payload_advance(struct send *send, int64_t bytes)
{
    send->offset += bytes;
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE))
        send_event(EVENT_TRANSFER_CONTINUE, send, bytes);
}

static bool whole_write(struct parcel *parcel, struct endpoint *to)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    if (!eager_write(to, send->context, send->entry.source, send->entry.tag, &send->data))
        return false;
    idleness_end();
    payload_advance(send, send->data.bytes);
    return true;
}

static bool synchronous_write(struct parcel *parcel, struct endpoint *to)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    size_t bytes = sizeof(struct synchronous_envelope) + (size_t)send->data.bytes;
    struct synchronous_envelope *header = frame_reserve(to, bytes);
    if (!header)
        return false;
    payload_pack(to, header + 1, &send->data, send->offset, send->data.bytes);
    envelope_fill(&header->envelope, send, FRAME_EAGER_SYNCHRONOUS);
    header->name = send->name;
    header->round = send->ticket.round;
    frame_commit(to, header, bytes);
    return true;
}

/* Short pieces start the receiver sooner; long ones cost less each. */
static int64_t piece_bytes(const struct send *send)
{
    int64_t most = (int64_t)(send->to->transport->frame_limit - sizeof(struct control));
    most -= most % CACHE_LINE;
    if (!send->to->transport->shares_memory || job.oversubscribed)
        return most;
    return MIN(most, ROUND_UP((send->end + 2) / 3, 4 * KIB));
}

static bool piece_write(struct send *send, struct endpoint *to)
{
    int64_t bytes = MIN(send->end - send->offset, piece_bytes(send));
    struct control *header = frame_reserve(to, sizeof *header + (size_t)bytes);
    if (!header)
        return false;
    idleness_end();
    payload_pack(to, header + 1, &send->data, send->offset, bytes);
    *header = (struct control){.kind = FRAME_DATA, .name = send->cts.transfer};
    frame_commit_quietly(to, sizeof *header + (size_t)bytes,
                         !send->matched && send->end <= 64 * KIB &&
                             send->offset + bytes < send->end);
    payload_advance(send, bytes);
    return true;
}

/* A send that has waited for its receive anyway can also wait for word that the bytes are there. */
static bool send_lends(const struct send *send)
{
    return send->to->transport->lend_raw && !send->paid && !send->data.type &&
           send->end >= LEND_LEAST;
}

static bool raw_write(struct send *send, struct endpoint *to)
{
    if (!send->raw_left) {
        struct control *header = frame_reserve(to, sizeof *header);
        if (!header)
            return false;
        send->raw_left = MIN(send->end - send->offset, RAW_MOST);
        *header =
            (struct control){FRAME_RAW, send_lends(send), 0, send->cts.transfer, send->raw_left};
        frame_commit_quietly(to, sizeof *header, true);
    }
    int64_t taken;
    WORK(WORK_COPYING, to->process, send->raw_left,
         taken = (int64_t)(send_lends(send) ? to->transport->lend_raw : to->transport->send_raw)(
             to, address_add(send->data.base, send->offset), (size_t)send->raw_left));
    if (!taken)
        return false;
    idleness_end();
    outboxes.writes++;
    engine.activity++;
    send->raw_left -= taken;
    payload_advance(send, taken);
    return true;
}

static bool payload_write(struct parcel *parcel, struct endpoint *to)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    int64_t pause_at = send->paid ? send->end : send->offset + BYTES_A_TURN;
    bool may_go_raw = to->transport->send_raw && !send->data.type;
    while (send->offset < send->end) {
        bool raw = send->raw_left || (may_go_raw && send->end - send->offset >= RAW_LEAST);
        if (send->offset >= pause_at || !(raw ? raw_write(send, to) : piece_write(send, to)))
            return false;
    }
    return true;
}

static bool rts_write(struct parcel *parcel, struct endpoint *to)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    struct rts *rts = frame_reserve(to, sizeof *rts);
    if (!rts)
        return false;
    envelope_fill(&rts->envelope, send, FRAME_RTS);
    rts->ticket = send->ticket;
    if (!(send->ticket.flags & TICKET_FOLLOWS)) {
        frame_commit(to, rts, sizeof *rts);
        send->state = SEND_AWAITING_ANSWER;
        return true;
    }
    frame_commit_quietly(to, sizeof *rts, true);
    send->state = SEND_MOVING;
    parcel->write = payload_write;
    return payload_write(parcel, to);
}

void send_let_go(struct send *send)
{
    task_cancel(&send->task);
    if (send->ticket.flags & TICKET_EXPOSED && send->exposure)
        send->withdraw(send->exposure);
    send->ticket.flags = 0;
    copy_path_end(send);
}

void send_finish(struct send *send)
{
    send_let_go(send);
    SEND_EVENT(EVENT_TRANSFER_END, send);
    send_moved(send);
}

static void parcel_written(struct parcel *parcel)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    if (unlikely(endpoint_ended(send->to)))
        return; /* send_strand() follows */
    if (!send->paid && !send->matched) {
        send->state = SEND_AWAITING_ANSWER; /* whether or not the payload went ahead */
        send_settle(send);
    } else if (send->state == SEND_MOVING && send_lends(send)) {
        send->state = SEND_LENT;
    } else if (send->state != SEND_AWAITING_ANSWER) {
        send_finish(send);
    }
}

static void ticket_issue(struct send *send)
{
    const struct transport *transport = send->to->transport;
    struct ticket *ticket = &send->ticket;
    *ticket = (struct ticket){.bytes = send->data.bytes, .flags = send->paid ? TICKET_PAID : 0};
    if (send->synchronous) {
        ticket->flags |= TICKET_SYNCHRONOUS;
        ticket->round = round_of(context_find(send->context));
    }
    if (settings.check) {
        ticket->flags |= TICKET_SIGNED;
        ticket->signature = data_signature(&send->data, send->data.bytes);
    }
    enum copy_path path = copy_path_choose(send);
    if (send->timing && copy_policy_invites(send->timing))
        ticket->flags |= TICKET_INVITES;
    send->withdraw = transport->withdraw;
    if (path != PATH_PIPELINED &&
        transport->expose(send->to, send->data.base, (size_t)send->data.bytes, &ticket->memory,
                          &send->exposure))
        ticket->flags |= TICKET_EXPOSED | (path == PATH_SHARED ? TICKET_HELPS : 0);
    else if (send->paid || send_goes_ahead(send))
        ticket->flags |= TICKET_FOLLOWS;
    if (!send->paid || !(ticket->flags & TICKET_FOLLOWS))
        ticket->name = send_name(send);
}

/* A small synchronous message brings its payload, so that the match needs only one answer. */
static bool send_carries_payload(const struct send *send)
{
    return send->synchronous && send->data.bytes <= MIN(4 * KIB, settings.eager_limit) &&
           settings.eager_limit && !settings.check &&
           send->to->flow->credit >= message_cost(send->data.bytes);
}

void send_depart(struct send *send, bool eager)
{
    struct flow *flow = send->to->flow;
    bool carries = send_carries_payload(send);
    flow->credit -= eager || carries ? message_cost(send->data.bytes) : ENVELOPE_COST;
    send->number = ++flow->sent;
    send->paid = eager;
    send->state = SEND_LEAVING;
    send->offset = send->raw_left = 0;
    send->end = send->data.bytes;
    send->cts.transfer = 0;
    send->parcel = (struct parcel){.write = whole_write, .written = parcel_written};
    if (!eager || send->data.bytes > single_frame_limit(send->to)) {
        ticket_issue(send);
        send->parcel.write = carries ? synchronous_write : rts_write;
    }
    SEND_EVENT(EVENT_MESSAGE_SENT, send);
    if (eager)
        SEND_EVENT(EVENT_TRANSFER_BEGIN, send);
    outbox_post(send->to, &send->parcel);
}

struct rts send_offer(struct send *send)
{
    ticket_issue(send);
    struct rts offer = {.ticket = send->ticket};
    envelope_fill(&offer.envelope, send, FRAME_OFFER);
    return offer;
}

static struct send *send_answered(struct endpoint *from, uint32_t name, bool may_be_lent)
{
    struct send *send = send_named(from, name);
    if ((may_be_lent && send->state == SEND_LENT) ||
        (send->state == SEND_MOVING && send->cts.control.flag))
        return send;
    if (send->state != SEND_AWAITING_ANSWER)
        frame_refuse(from, "an answer to a send that awaits none");
    send->state = SEND_MOVING;
    if (!send->paid) {
        send->matched = true;
        SEND_EVENT(EVENT_TRANSFER_BEGIN, send);
    }
    return send;
}

static bool rts_waits(struct endpoint *from)
{
    size_t bytes;
    const struct envelope *next = short_can_peek(from) ? short_peek(from, &bytes) : NULL;
    return next && next->kind == FRAME_RTS;
}

/* In an exchange, the peer's RTS often comes just behind its CTS. It is answered
 * before the rest of our payload goes, or the two messages would move one after the other. */
static void pieces_write(struct task *task)
{
    struct send *send = CONTAINER_OF(task, struct send, task);
    struct endpoint *to = send->to;
    while (send->offset < MIN(send->end, WATCHFUL_BYTES) && list_empty(&to->outbox) &&
           piece_write(send, to))
        if (send->offset < send->end && rts_waits(to)) {
            task_post(task);
            return;
        }
    outbox_post(to, &send->parcel);
}

void send_pipeline(struct send *send)
{
    task_cancel(&send->task);
    send->cts.control.flag = false;
    send->parcel = (struct parcel){.write = payload_write, .written = parcel_written};
    if (send->to->transport->shares_memory) {
        send->task.run = pieces_write;
        task_post(&send->task);
    } else {
        outbox_post(send->to, &send->parcel);
    }
}

static void on_cts(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct cts *cts = frame;
    struct send *send = send_answered(from, cts->control.name, false);
    if ((uint64_t)cts->control.amount > (uint64_t)send->data.bytes)
        frame_refuse(from, "a request for more than the message holds");
    ahead_note_match(from->flow, cts->control.prompt);
    send->cts = *cts;
    send->offset = send->raw_left = 0;
    send->end = cts->control.amount;
    if (cts->control.flag)
        direct_help(send);
    else
        send_pipeline(send);
}

static void on_finish(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *control = frame;
    struct send *send = send_answered(from, control->name, true);
    if (control->flag && send->paid)
        copy_path_note_absence(from->flow);
    send_finish(send);
}

void outgoing_start(void)
{
    frame_register(FRAME_CTS, sizeof(struct cts), on_cts);
    frame_register(FRAME_FINISH_SEND, sizeof(struct control), on_finish);
}
