#include "p2p/outgoing.h"

#include "p2p/direct.h"
#include "p2p/pace.h"
#include "transport/shm/shm.h"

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

static void payload_pack(struct send *send, void *to, int64_t bytes)
{
    WORK(work_of_moving(&send->data), send->to->rank, bytes,
         data_pack(&send->data, send->offset, to, bytes));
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
    size_t bytes = sizeof(struct envelope) + (size_t)send->data.bytes;
    struct envelope *envelope = frame_reserve(to, bytes);
    if (!envelope)
        return false;
    idleness_end();
    payload_pack(send, envelope + 1, send->data.bytes);
    envelope_fill(envelope, send, FRAME_EAGER);
    frame_commit_quietly(to, bytes);
    payload_advance(send, send->data.bytes);
    return true;
}

/* Short pieces start the receiver sooner; long ones cost less each. */
static int64_t piece_bytes(const struct send *send)
{
    int64_t most = (int64_t)(send->to->transport->frame_limit - sizeof(struct control));
    most -= most % CACHE_LINE;
    if (send->to->transport != &shm_transport || job.oversubscribed)
        return most;
    return MIN(most, ROUND_UP(send->end / 4 + 1, 4 * KIB));
}

static bool piece_write(struct send *send, struct endpoint *to)
{
    int64_t bytes = MIN(send->end - send->offset, piece_bytes(send));
    struct control *header = frame_reserve(to, sizeof *header + (size_t)bytes);
    if (!header)
        return false;
    idleness_end();
    payload_pack(send, header + 1, bytes);
    *header = (struct control){.kind = FRAME_DATA, .name = send->clearance.transfer};
    frames.more_follows =
        !send->matched && send->end <= 64 * KIB && send->offset + bytes < send->end;
    frame_commit_quietly(to, sizeof *header + (size_t)bytes);
    frames.more_follows = false;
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
        *header = (struct control){FRAME_RAW, send_lends(send), 0, send->clearance.transfer,
                                   send->raw_left};
        frames.more_follows = true;
        frame_commit(to, header, sizeof *header);
        frames.more_follows = false;
    }
    int64_t taken;
    WORK(WORK_COPYING, to->rank, send->raw_left,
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

static bool announcement_write(struct parcel *parcel, struct endpoint *to)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    struct announcement *announcement = frame_reserve(to, sizeof *announcement);
    if (!announcement)
        return false;
    envelope_fill(&announcement->envelope, send, FRAME_ANNOUNCE);
    announcement->ticket = send->ticket;
    if (!(send->ticket.flags & TICKET_FOLLOWS)) {
        frame_commit(to, announcement, sizeof *announcement);
        send->state = SEND_ANNOUNCED;
        return true;
    }
    frames.more_follows = true;
    frame_commit_quietly(to, sizeof *announcement);
    frames.more_follows = false;
    send->state = SEND_MOVING;
    parcel->write = payload_write;
    return payload_write(parcel, to);
}

void send_withdraw(struct send *send)
{
    if (send->ticket.flags & TICKET_EXPOSED)
        send->to->transport->withdraw(send->exposure);
    send->ticket.flags = 0;
}

void send_finish(struct send *send)
{
    task_cancel(&send->task);
    send_withdraw(send);
    SEND_EVENT(EVENT_TRANSFER_END, send);
    send_moved(send);
}

static void parcel_written(struct parcel *parcel)
{
    struct send *send = CONTAINER_OF(parcel, struct send, parcel);
    if (!send->paid && !send->matched)
        send->state = SEND_ANNOUNCED; /* whether or not the payload went ahead */
    else if (send->state == SEND_MOVING && send_lends(send))
        send->state = SEND_LENT;
    else if (send->state != SEND_ANNOUNCED)
        send_finish(send);
}

static void ticket_issue(struct send *send)
{
    struct ticket *ticket = &send->ticket;
    *ticket = (struct ticket){.bytes = send->data.bytes, .flags = send->paid ? TICKET_PAID : 0};
    if (settings.check) {
        ticket->flags |= TICKET_SIGNED;
        ticket->note = data_signature(&send->data, send->data.bytes);
    }
    if (pace_prefers_direct(send) &&
        send->to->transport->expose(send->to, send->data.base, (size_t)send->data.bytes,
                                    &ticket->memory, &send->exposure))
        ticket->flags |= TICKET_EXPOSED;
    else if (send->paid || pace_sends_ahead(send))
        ticket->flags |= TICKET_FOLLOWS;
    if (!send->paid || !(ticket->flags & TICKET_FOLLOWS))
        ticket->name = send_name(send);
}

void send_depart(struct send *send, bool eager)
{
    struct flow *flow = send->to->flow;
    flow->credit -= eager ? message_cost(send->data.bytes) : ENVELOPE_COST;
    send->number = ++flow->sent;
    send->paid = eager;
    send->state = SEND_LEAVING;
    send->offset = send->raw_left = 0;
    send->end = send->data.bytes;
    send->clearance.transfer = 0;
    send->parcel = (struct parcel){.write = whole_write, .written = parcel_written};
    if (!eager || send->data.bytes > single_frame_limit(send->to)) {
        ticket_issue(send);
        send->parcel.write = announcement_write;
    }
    SEND_EVENT(EVENT_MESSAGE_SENT, send);
    if (eager)
        SEND_EVENT(EVENT_TRANSFER_BEGIN, send);
    outbox_post(send->to, &send->parcel);
}

struct announcement send_offer(struct send *send)
{
    ticket_issue(send);
    struct announcement offer = {.ticket = send->ticket};
    envelope_fill(&offer.envelope, send, FRAME_OFFER);
    return offer;
}

static struct send *send_answered(struct endpoint *from, uint32_t name, bool may_be_moving)
{
    struct send *send = send_named(from, name);
    if (may_be_moving &&
        (send->state == SEND_LENT || (send->state == SEND_MOVING && send->clearance.control.flag)))
        return send;
    if (send->state != SEND_ANNOUNCED)
        frame_refuse(from, "an answer to a send that awaits none");
    send->state = SEND_MOVING;
    if (!send->paid) {
        send->matched = true;
        SEND_EVENT(EVENT_TRANSFER_BEGIN, send);
    }
    return send;
}

static bool announcement_waits(struct endpoint *from)
{
    size_t bytes;
    struct channel *channel = shm_direct_line(from);
    const struct envelope *next = channel ? shm_peek(channel, &bytes) : NULL;
    return next && next->kind == FRAME_ANNOUNCE;
}

/* In an exchange, the peer's announcement often comes just behind its clearance. It is answered
 * before the rest of our payload goes, or the two messages would move one after the other. */
static void pieces_write(struct task *task)
{
    struct send *send = CONTAINER_OF(task, struct send, task);
    struct endpoint *to = send->to;
    while (send->offset < MIN(send->end, WATCHFUL_BYTES) && list_empty(&to->outbox) &&
           piece_write(send, to))
        if (send->offset < send->end && announcement_waits(to)) {
            task_post(task);
            return;
        }
    outbox_post(to, &send->parcel);
}

static void on_clear(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct clearance *clearance = frame;
    struct send *send = send_answered(from, clearance->control.name, false);
    if ((uint64_t)clearance->control.amount > (uint64_t)send->data.bytes)
        frame_refuse(from, "a request for more than the message holds");
    if (from->transport->send_raw)
        pace_note_match(from, clearance->control.prompt);
    send->clearance = *clearance;
    send->offset = send->raw_left = 0;
    send->end = clearance->control.amount;
    if (clearance->control.flag) {
        direct_help(send);
        return;
    }
    send->parcel = (struct parcel){.write = payload_write, .written = parcel_written};
    if (from->transport == &shm_transport) {
        send->task.run = pieces_write;
        task_post(&send->task);
        frames.enough = true;
    } else {
        outbox_post(from, &send->parcel);
    }
}

static void on_finish(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *control = frame;
    struct send *send = send_answered(from, control->name, true);
    if (control->flag && send->paid)
        pace_note_absence(from);
    send_finish(send);
}

void outgoing_start(void)
{
    frame_register(FRAME_CLEAR, sizeof(struct clearance), on_clear);
    frame_register(FRAME_FINISH_SEND, sizeof(struct control), on_finish);
}
