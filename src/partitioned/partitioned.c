#include "partitioned/partitioned.h"

#include "base/error.h"
#include "comm/fault/trouble.h"

#include <stdlib.h>

struct introduction {
    uint64_t context;
    int64_t pieces, piece_bytes;
};

/* One of the sender's partitions. */
struct partition {
    struct request *message; /* NULL until it has been sent or posted in this round */
    bool ready, unpacked;
};

struct partitioned {
    struct request request;
    struct partitioned_plan plan;
    struct comm *comm;
    struct introduction introduction;
    struct request *introducing; /* NULL once it is done */
    struct join introduced;
    bool freed; /* by the program, before that */
    int fault;  /* the error class, if the introduction has failed */
    struct link link;

    struct route route; /* its context is NULL until the receiver has been introduced */
    struct partition *pieces;
    struct join round;
    char *staged; /* the receiver's packed bytes, if pieces begin inside its elements */
};

static struct list pairs; /* with fault tolerance, every request */

static bool has_peer(const struct partitioned *self)
{
    return self->plan.rank != MPI_PROC_NULL;
}

static bool has_messages(const struct partitioned *self)
{
    return has_peer(self) && !self->fault;
}

static void revocation_follow(const struct partitioned *self)
{
    if (self->comm->revoked && self->route.context)
        context_break(self->route.context, MPIX_ERR_REVOKED);
}

static void on_trouble(struct comm *comm)
{
    LIST_EACH (link, &pairs) {
        const struct partitioned *self = CONTAINER_OF(link, struct partitioned, link);
        if (self->comm == comm)
            revocation_follow(self);
    }
}

static void trouble_listen(struct partitioned *self)
{
    static struct trouble_watcher watcher;
    if (!watcher.troubled) {
        watcher.troubled = on_trouble;
        trouble_watch(&watcher);
    }
    list_append(&pairs, &self->link);
}

static struct data whole_buffer(const struct partitioned *self)
{
    return data_of(self->plan.buffer, self->plan.partitions * self->plan.count, self->plan.type);
}

/* The packed bytes of our buffer that a piece fills; fewer than it has if the buffer ends first. */
static int64_t piece_span(const struct partitioned *self, int64_t piece, int64_t *offset)
{
    int64_t room = whole_buffer(self).bytes;
    *offset = MIN(piece * self->introduction.piece_bytes, room);
    return MIN(self->introduction.piece_bytes, room - *offset);
}

static struct data piece_data(const struct partitioned *self, int64_t piece)
{
    struct datatype *type = self->plan.type;
    struct data whole = whole_buffer(self);
    int64_t offset, bytes = piece_span(self, piece, &offset);
    if (self->staged || !whole.type || bytes == 0)
        return data_of_bytes(address_add(self->staged ? self->staged : whole.base, offset), bytes);
    return data_of(address_add(self->plan.buffer, offset / type->size * type->extent),
                   bytes / type->size, type);
}

static void piece_unpack(struct partitioned *self, int64_t piece)
{
    if (!self->staged || self->pieces[piece].unpacked)
        return;
    struct data whole = whole_buffer(self);
    int64_t offset, bytes = piece_span(self, piece, &offset);
    data_unpack(&whole, offset, self->staged + offset, bytes);
    self->pieces[piece].unpacked = true;
}

static void round_end(struct task *task)
{
    struct partitioned *self = CONTAINER_OF(task, struct partitioned, round.task);
    self->request.error = self->fault;
    for (int64_t piece = 0; has_messages(self) && piece < self->introduction.pieces; piece++) {
        struct request *message = self->pieces[piece].message;
        if (!self->plan.sending && !error_is_fault(message->error)) {
            piece_unpack(self, piece);
            self->request.bytes += message->bytes;
        }
        if (message->error != MPI_SUCCESS)
            self->request.error = message->error;
        p2p_free(message);
    }
    if (!self->plan.sending) {
        self->request.has_envelope = true;
        self->request.source = self->plan.rank;
        self->request.tag = has_peer(self) ? self->plan.tag : MPI_ANY_TAG;
    }
    request_complete(&self->request);
}

/* Counts off something other than a message that the round was waiting for. */
static void round_advance(struct partitioned *self)
{
    if (--self->round.unfinished == 0)
        round_end(&self->round.task);
}

static void piece_start(struct partitioned *self, int piece)
{
    struct data data = piece_data(self, piece);
    self->route.tag = piece;
    if (unlikely(process_has_died(self->route.peer)) && !self->route.context->troubled)
        context_trouble(self->route.context, false);
    struct request *message = (self->plan.sending ? p2p_isend : p2p_ireceive)(&self->route, &data);
    self->pieces[piece] = (struct partition){message, .ready = true};
    request_join(message, &self->round);
}

static void receives_post(struct partitioned *self)
{
    for (int piece = 0; has_messages(self) && piece < self->introduction.pieces; piece++)
        piece_start(self, piece);
    round_advance(self);
}

static void piece_send(struct partitioned *self, int piece)
{
    if (has_messages(self))
        piece_start(self, piece);
    round_advance(self);
}

static void ready_pieces_send(struct partitioned *self)
{
    for (int piece = 0; piece < self->plan.partitions; piece++)
        if (self->pieces[piece].ready)
            piece_send(self, piece);
}

static int start(struct request *request)
{
    struct partitioned *self = CONTAINER_OF(request, struct partitioned, request);
    request_activate(request);
    self->round.unfinished = 1;
    if (self->plan.sending) {
        memset(self->pieces, 0, (size_t)self->plan.partitions * sizeof *self->pieces);
        self->round.unfinished += self->plan.partitions;
        round_advance(self);
    } else if (!self->introducing) {
        receives_post(self);
    }
    return MPI_SUCCESS;
}

static void destroy(struct request *request)
{
    struct partitioned *self = CONTAINER_OF(request, struct partitioned, request);
    /* The introduction still has to meet its partner, or later pairs would match wrongly. */
    if (self->introducing) {
        self->freed = true;
        return;
    }
    if (settings.fault_tolerance)
        list_remove(&pairs, &self->link);
    if (self->route.context)
        context_close(self->route.context);
    datatype_release(self->plan.type);
    comm_release(self->comm);
    free(self->pieces);
    free(self->staged);
    free(self);
}

static void receiver_prepare(struct partitioned *self)
{
    const struct introduction *sender = &self->introduction;
    int64_t total;
    if (sender->pieces < 1 || sender->pieces > INT32_MAX || sender->piece_bytes < 0 ||
        __builtin_mul_overflow(sender->pieces, sender->piece_bytes, &total))
        fatal("rank %d described a partitioned send that cannot exist", self->route.peer);
    struct data whole = whole_buffer(self);
    self->route.context = context_open(sender->context);
    self->pieces = memory_zeroed((size_t)sender->pieces, sizeof *self->pieces);
    if (whole.type && whole.bytes > 0 && sender->piece_bytes % whole.type->size != 0)
        self->staged = memory_allocate((size_t)whole.bytes);
}

static void introduction_end(struct task *task)
{
    struct partitioned *self = CONTAINER_OF(task, struct partitioned, introduced.task);
    if (error_is_fault(self->introducing->error))
        self->fault = self->introducing->error;
    p2p_free(self->introducing);
    self->introducing = NULL;
    if (!self->plan.sending && !self->fault)
        receiver_prepare(self);
    revocation_follow(self);
    if (self->freed)
        destroy(&self->request);
    else if (self->request.active)
        (self->plan.sending ? ready_pieces_send : receives_post)(self);
}

static void introduce(struct partitioned *self)
{
    const struct partitioned_plan *plan = &self->plan;
    struct data data = data_of_bytes(&self->introduction, sizeof self->introduction);
    struct route route = (plan->sending ? comm_route_to : comm_route_from)(
        self->comm, CONTEXT_PARTITIONED, plan->rank, plan->tag);
    self->route = route;
    self->route.context = plan->sending ? context_open(self->introduction.context) : NULL;
    /* Synchronous, or a sender that runs ahead would fill the receiver with contexts. */
    self->introducing = (plan->sending ? p2p_issend : p2p_ireceive)(&route, &data);
    if (self->introducing->done)
        introduction_end(&self->introduced.task);
    else
        request_join(self->introducing, &self->introduced);
}

static void describe_blocker(struct request *request, struct blocker *blocker)
{
    const struct partitioned *self = CONTAINER_OF(request, struct partitioned, request);
    bool sending = self->plan.sending;
    *blocker = (struct blocker){.cause = sending ? CAUSE_LATE_RECEIVER : CAUSE_LATE_SENDER,
                                .peer = has_peer(self) ? self->route.peer : ANY,
                                .tag = self->plan.tag,
                                .context = self->comm->id + CONTEXT_PARTITIONED,
                                .bytes = whole_buffer(self).bytes,
                                .sending = sending};
    for (int piece = 0; sending && piece < self->plan.partitions; piece++)
        if (!self->pieces[piece].ready)
            blocker->cause = CAUSE_PROGRAM;
}

static int finish(struct request *request)
{
    const struct partitioned *self = CONTAINER_OF(request, struct partitioned, request);
    if (request->error == MPI_SUCCESS)
        return MPI_SUCCESS;
    if (request->error != MPI_ERR_TRUNCATE)
        return trouble_explain(request->error, self->route.peer);
    return fail(request->error,
                "the partitioned message from rank %d (tag %d) has %lld bytes, and does not fit "
                "the buffer, which holds %lld",
                self->plan.rank, self->plan.tag,
                (long long)(self->introduction.pieces * self->introduction.piece_bytes),
                (long long)whole_buffer(self).bytes);
}

static const struct request_kind kind = {.blocker = describe_blocker,
                                         .destroy = destroy,
                                         .start = start,
                                         .finish = finish,
                                         .must_be_waited_for = true};

struct request *partitioned_new(const struct partitioned_plan *plan, struct comm *comm)
{
    struct partitioned *self = memory_allocate(sizeof *self);
    *self = (struct partitioned){.plan = *plan,
                                 .comm = comm,
                                 .introduced.task.run = introduction_end,
                                 .round.task.run = round_end};
    request_init(&self->request, &kind);
    self->request.persistent = true;
    self->request.target = &comm->target;
    comm_retain(comm);
    datatype_retain(plan->type);
    if (settings.fault_tolerance)
        trouble_listen(self);
    if (plan->sending) {
        self->introduction = (struct introduction){
            comm_id_new() + CONTEXT_PARTITIONED, plan->partitions, plan->count * plan->type->size};
        self->pieces = memory_zeroed((size_t)plan->partitions, sizeof *self->pieces);
    }
    if (has_peer(self))
        introduce(self);
    return &self->request;
}

int partitioned_of(struct request *request, bool sending, struct partitioned **partitioned)
{
    *partitioned = CONTAINER_OF(request, struct partitioned, request);
    if (request->kind != &kind || (*partitioned)->plan.sending != sending)
        return fail(MPI_ERR_REQUEST, "request was not made by %s",
                    sending ? "MPI_Psend_init" : "MPI_Precv_init");
    return MPI_SUCCESS;
}

static int partition_argument(const struct partitioned *self, int partition)
{
    if (partition < 0 || partition >= self->plan.partitions)
        return fail(MPI_ERR_ARG, "partition is %d, but the request has partitions 0 to %d",
                    partition, self->plan.partitions - 1);
    return MPI_SUCCESS;
}

int partitioned_check_ready(const struct partitioned *send, int partition)
{
    TRY(partition_argument(send, partition));
    if (!send->request.active)
        return fail(MPI_ERR_REQUEST, "request is inactive: call MPI_Start first");
    if (send->pieces[partition].ready)
        return fail(MPI_ERR_ARG, "partition %d has been marked ready already", partition);
    return MPI_SUCCESS;
}

void partitioned_ready(struct partitioned *send, int partition)
{
    send->pieces[partition].ready = true;
    if (!send->introducing)
        piece_send(send, partition);
}

static bool has_arrived(struct partitioned *self, int partition)
{
    if (!self->request.active || self->request.done)
        return true;
    int64_t bytes = self->plan.count * self->plan.type->size, each = self->introduction.piece_bytes;
    if (self->introducing || bytes == 0 || each == 0)
        return false;
    int64_t end = MIN(((partition + 1) * bytes - 1) / each + 1, self->introduction.pieces);
    for (int64_t piece = partition * bytes / each; piece < end; piece++) {
        if (!self->pieces[piece].message->done)
            return false;
        if (!error_is_fault(self->pieces[piece].message->error))
            piece_unpack(self, piece);
    }
    return true;
}

/* A piece that has failed is done too, so one such spoils the answer for every partition. */
static int arrival_fault(const struct partitioned *self)
{
    if (self->request.done)
        return error_is_fault(self->request.error) ? self->request.error : MPI_SUCCESS;
    if (likely(!endpoints.failed && !self->comm->revoked))
        return MPI_SUCCESS;
    for (int64_t piece = 0; piece < self->introduction.pieces; piece++) {
        const struct request *message = self->pieces[piece].message;
        if (message->done && error_is_fault(message->error))
            return message->error;
    }
    return MPI_SUCCESS;
}

int partitioned_arrived(struct partitioned *receive, int partition, int *arrived)
{
    TRY(partition_argument(receive, partition));
    if (!has_arrived(receive, partition))
        engine_poll();
    *arrived = has_arrived(receive, partition);
    int fault = *arrived && receive->request.active ? arrival_fault(receive) : MPI_SUCCESS;
    if (unlikely(fault))
        return trouble_explain(fault, receive->route.peer);
    if (unlikely(observing) && !*arrived)
        request_note_failed_poll(&receive->request);
    return MPI_SUCCESS;
}
