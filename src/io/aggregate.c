#include "io/aggregate.h"

#include "base/error.h"
#include "coll/collective.h"
#include "comm/fault/trouble.h"
#include "io/window.h"

#include <stdlib.h>

/* The shares that a rank has in flight at once. */
enum { CLIENTS = 4 };

/* Aggregating pays only if the ranks' bytes fill between these parts of their range. */
enum { SPARSEST = 16, DENSEST = 2 };

/* A rank can be one round ahead of an aggregator, so the stripes have a tag for odd rounds too. */
enum { TAG_STRIPES = 0, TAG_DATA = 2, TAG_BARRIER, TAGS };

/* Starts up to two requests, and takes its next step when they are done. */
struct strand {
    struct join join;
    struct aggregation *aggregation;
    void (*step)(struct strand *strand);
    struct request *requests[2];
    int request_count;
    int source;       /* the sender of its first request's message */
    int64_t received; /* that message's size */
    struct file_share share;
};

/* The view's offsets [next, end). */
struct offsets {
    int64_t next, end;
};

struct aggregation {
    struct file_access *access;
    struct comm *comm;
    struct link link; /* among those that are under way */
    int steps_due;    /* of its strands and the disk */
    int tag;
    int aggregators, own_aggregator; /* or -1 */
    int64_t window_size;

    /* Over all ranks, once planning has ended. The lowest position is negated, for MPI_MAX. */
    struct {
        int64_t negated_low, high, has_gaps;
    } range;
    double total_bytes;

    int64_t round, first_window, last_window; /* `first_window` is that of this round */
    struct offsets unsent[2];                 /* this rank's bytes in this round */
    struct strand clients[CLIENTS], server, barrier;
    int clients_running, sides_running; /* the sides are the server and the barrier */
    int64_t distance;                   /* of the barrier's step */
    void (*after_barrier)(struct strand *barrier);
    struct file_window window;
    struct disk_job disk_job;
    int64_t number, told, heard; /* errnos */
    int disk_number;
};

static struct list aggregations;

static void aggregation_free(struct aggregation *self)
{
    list_remove(&aggregations, &self->link);
    for (int i = 0; i < CLIENTS; i++)
        file_share_free(&self->clients[i].share);
    file_share_free(&self->server.share);
    file_window_free(&self->window);
    free(self);
}

/* Fails its messages, so that every strand comes to its next step and stops there. */
static void aggregation_fail(struct aggregation *self, int error)
{
    self->access->fault = error;
    context_break(self->comm->contexts[CONTEXT_POINT_TO_POINT], error);
}

static void on_trouble(struct comm *comm)
{
    LIST_EACH (link, &aggregations) {
        struct aggregation *self = CONTAINER_OF(link, struct aggregation, link);
        if (self->comm == comm)
            aggregation_fail(self, comm_trouble(comm));
    }
}

/* Whether to take a step that has become due. After a failure, the last one ends the access. */
static bool step_proceeds(struct aggregation *self)
{
    struct file_access *access = self->access;
    if (--self->steps_due > 0 || !access->fault)
        return !access->fault;
    aggregation_free(self);
    access_complete(access);
    return false;
}

static void disk_begin(struct aggregation *self)
{
    self->steps_due++;
    access_post(self->access, &self->disk_job);
}

static void strand_run(struct task *task)
{
    struct strand *strand = CONTAINER_OF(task, struct strand, join.task);
    if (strand->join.unfinished > 0) /* the first was done before the second had started */
        return;
    if (strand->request_count > 0) {
        strand->source = strand->requests[0]->source;
        strand->received = strand->requests[0]->bytes;
    }
    for (int i = 0; i < strand->request_count; i++) {
        if (error_is_fault(strand->requests[i]->error))
            aggregation_fail(strand->aggregation, strand->requests[i]->error);
        p2p_free(strand->requests[i]);
    }
    strand->request_count = 0;
    if (step_proceeds(strand->aggregation))
        strand->step(strand);
}

static void strand_add(struct strand *strand, struct request *request)
{
    strand->requests[strand->request_count++] = request;
    request_join(request, &strand->join);
}

/* `start` is p2p_isend, p2p_issend or p2p_ireceive. */
static void strand_message(struct strand *strand,
                           struct request *(*start)(const struct route *, const struct data *),
                           int peer, int tag, void *base, int64_t bytes)
{
    const struct aggregation *self = strand->aggregation;
    struct data data = data_of_bytes(base, bytes);
    struct route route = (start == p2p_ireceive ? comm_route_from : comm_route_to)(
        self->comm, CONTEXT_POINT_TO_POINT, peer, self->tag + tag);
    strand_add(strand, start(&route, &data));
}

static void strand_then(struct strand *strand, void (*step)(struct strand *strand))
{
    strand->step = step;
    strand->aggregation->steps_due++;
    if (strand->join.unfinished == 0)
        task_post(&strand->join.task);
}

/* A dissemination barrier that spreads the worst errno. It is not one of the communicator's
 * collectives, because accesses that overlap may get here in any order. */
static void barrier_step(struct strand *barrier)
{
    struct aggregation *self = barrier->aggregation;
    int64_t size = self->comm->size, rank = self->comm->rank;
    self->told = self->number = MAX(self->number, self->heard);
    if (self->distance >= size) {
        self->after_barrier(barrier);
        return;
    }
    strand_message(barrier, p2p_ireceive, (int)((rank - self->distance + size) % size), TAG_BARRIER,
                   &self->heard, sizeof self->heard);
    strand_message(barrier, p2p_isend, (int)((rank + self->distance) % size), TAG_BARRIER,
                   &self->told, sizeof self->told);
    self->distance *= 2;
    strand_then(barrier, barrier_step);
}

static void barrier_enter(struct aggregation *self, void (*after)(struct strand *barrier))
{
    self->distance = 1;
    self->after_barrier = after;
    strand_then(&self->barrier, barrier_step);
}

static int aggregator_rank(const struct aggregation *self, int64_t aggregator)
{
    return (int)(aggregator * self->comm->size / self->aggregators);
}

/* The position at which the window of that aggregator starts in this round, or the range ends. */
static int64_t window_start(const struct aggregation *self, int64_t aggregator)
{
    int64_t window = self->first_window + aggregator;
    if (window > self->last_window)
        return self->range.high;
    return MAX(window * self->window_size, -self->range.negated_low);
}

static bool has_window(const struct aggregation *self)
{
    return self->own_aggregator >= 0 &&
           self->first_window + self->own_aggregator <= self->last_window;
}

static int stripes_tag(const struct aggregation *self)
{
    return TAG_STRIPES + (int)(self->round % 2);
}

static void round_begin(struct aggregation *self);
static void round_exchange(struct aggregation *self);

static void round_advance(struct aggregation *self)
{
    self->round++;
    self->first_window += self->aggregators;
    round_begin(self);
}

static void window_work(struct disk_job *work)
{
    struct aggregation *self = CONTAINER_OF(work, struct aggregation, disk_job);
    const struct file_transfer *transfer = &self->access->transfer;
    self->disk_number = (transfer->writing ? file_window_write
                                           : file_window_read)(&self->window, transfer->storage);
}

static void window_then(struct disk_job *work)
{
    struct aggregation *self = CONTAINER_OF(work, struct aggregation, disk_job);
    access_leave_disk(self->access);
    self->number = MAX(self->number, self->disk_number);
    if (step_proceeds(self))
        (self->access->transfer.writing ? round_advance : round_exchange)(self);
}

static void side_end(struct strand *side)
{
    struct aggregation *self = side->aggregation;
    if (--self->sides_running > 0)
        return;
    if (self->access->transfer.writing && has_window(self))
        disk_begin(self);
    else
        round_advance(self);
}

static void server_listen(struct strand *server);

static void server_store(struct strand *server)
{
    file_window_store(&server->aggregation->window, &server->share);
    server_listen(server);
}

static void server_serve(struct strand *server)
{
    struct aggregation *self = server->aggregation;
    struct file_share *share = &server->share;
    if (server->source == self->comm->rank) {
        side_end(server);
        return;
    }
    int64_t count = server->received / (int64_t)sizeof(struct stripe);
    if (count < 1 || count > SHARE_STRIPES ||
        !file_share_accept(share, count, self->window.low, self->window.high))
        fatal("rank %d of the file \"%s\" is not in the same collective access as this one",
              server->source, self->access->file->name);
    bool writing = self->access->transfer.writing;
    if (!writing)
        file_window_load(&self->window, share);
    strand_message(server, writing ? p2p_ireceive : p2p_isend, server->source, TAG_DATA,
                   share->data, share->bytes);
    strand_then(server, writing ? server_store : server_listen);
}

static void server_listen(struct strand *server)
{
    strand_message(server, p2p_ireceive, ANY, stripes_tag(server->aggregation),
                   file_share_stripes(&server->share), SHARE_STRIPES * sizeof(struct stripe));
    strand_then(server, server_serve);
}

/* Every share of the round has been matched by now, so this message is the server's last. */
static void server_dismiss(struct strand *barrier)
{
    struct aggregation *self = barrier->aggregation;
    if (has_window(self))
        strand_message(barrier, p2p_isend, self->comm->rank, stripes_tag(self), NULL, 0);
    strand_then(barrier, side_end);
}

/* Finishes the client's previous share, and starts the next one that this rank has. */
static void client_step(struct strand *client)
{
    struct aggregation *self = client->aggregation;
    const struct file_transfer *transfer = &self->access->transfer;
    struct file_share *share = &client->share;
    struct offsets *unsent = &self->unsent[self->unsent[0].next == self->unsent[0].end];
    file_share_deliver(share, transfer);
    share->bytes = 0;
    if (unsent->next == unsent->end) {
        if (--self->clients_running == 0)
            barrier_enter(self, server_dismiss);
        return;
    }
    int64_t aggregator =
        view_position(transfer->view, unsent->next) / self->window_size - self->first_window;
    file_share_take(share, transfer, unsent->next, unsent->end, window_start(self, aggregator + 1));
    unsent->next += share->bytes;
    if (aggregator != self->own_aggregator) {
        /* The barrier must wait until the stripes are matched. For a read, the data shows that. */
        int peer = aggregator_rank(self, aggregator);
        strand_message(client, transfer->writing ? p2p_issend : p2p_isend, peer, stripes_tag(self),
                       share->stripes, share->stripe_count * (int64_t)sizeof(struct stripe));
        strand_message(client, transfer->writing ? p2p_isend : p2p_ireceive, peer, TAG_DATA,
                       share->data, share->bytes);
    } else if (transfer->writing) {
        file_window_store(&self->window, share);
    } else {
        file_window_load(&self->window, share);
    }
    strand_then(client, client_step);
}

/* This rank's first offset that lies in or beyond that aggregator's window. */
static int64_t offset_of_window(const struct aggregation *self, int64_t aggregator)
{
    const struct file_transfer *transfer = &self->access->transfer;
    return view_search(transfer->view, window_start(self, aggregator), transfer->offset,
                       transfer->offset + transfer->memory.bytes);
}

static void round_exchange(struct aggregation *self)
{
    /* Each rank starts at the next aggregator up, so that they do not all queue at the first. */
    int64_t start = offset_of_window(
        self, (int64_t)self->comm->rank * self->aggregators / self->comm->size + 1);
    self->unsent[0] = (struct offsets){start, offset_of_window(self, self->aggregators)};
    self->unsent[1] = (struct offsets){offset_of_window(self, 0), start};
    self->clients_running = CLIENTS;
    self->sides_running = 1 + has_window(self);
    if (has_window(self))
        server_listen(&self->server);
    for (int i = 0; i < CLIENTS; i++)
        strand_then(&self->clients[i], client_step);
}

static void aggregation_end(struct strand *barrier)
{
    struct file_access *access = barrier->aggregation->access;
    access->number = (int)barrier->aggregation->number;
    access->transfer.done = access->number ? 0 : access->transfer.memory.bytes;
    aggregation_free(barrier->aggregation);
    access_complete(access);
}

static void round_begin(struct aggregation *self)
{
    if (self->first_window > self->last_window) {
        /* Every rank learns the worst errno, and that its bytes are in the file. */
        barrier_enter(self, aggregation_end);
        return;
    }
    if (has_window(self))
        file_window_move(&self->window, window_start(self, self->own_aggregator),
                         window_start(self, self->own_aggregator + 1));
    if (has_window(self) && !self->access->transfer.writing)
        disk_begin(self);
    else
        round_exchange(self);
}

static void plan_decide(struct strand *barrier)
{
    struct aggregation *self = barrier->aggregation;
    int64_t low = -self->range.negated_low, high = self->range.high;
    double span = (double)(high - low);
    if (!self->range.has_gaps || self->total_bytes * SPARSEST < span ||
        self->total_bytes > DENSEST * span) {
        struct file_access *access = self->access;
        aggregation_free(self);
        access_go_alone(access);
        return;
    }
    self->first_window = low / self->window_size;
    self->last_window = (high - 1) / self->window_size;
    round_begin(self);
}

static void plan_reduce(struct aggregation *self, void *values, int count, MPI_Datatype type,
                        MPI_Op op)
{
    struct blocks blocks = {.base = values, .type = datatype_predefined(type), .count = count};
    struct collective call = {.kind = COLLECTIVE_ALLREDUCE,
                              .comm = self->comm,
                              .op = op_predefined(op),
                              .send = blocks,
                              .receive = blocks};
    strand_add(&self->barrier, collective_record(&call, FORM_NONBLOCKING));
}

static void plan_begin(struct aggregation *self)
{
    const struct file_transfer *transfer = &self->access->transfer;
    int64_t bytes = transfer->memory.bytes, low = INT64_MAX, high = 0;
    if (bytes > 0) {
        low = view_position(transfer->view, transfer->offset);
        high = view_position(transfer->view, transfer->offset + bytes - 1) + 1;
    }
    self->range.negated_low = -low;
    self->range.high = high;
    self->range.has_gaps = high - low > bytes;
    self->total_bytes = (double)bytes;
    plan_reduce(self, &self->range, 3, MPI_INT64_T, MPI_MAX);
    plan_reduce(self, &self->total_bytes, 1, MPI_DOUBLE, MPI_SUM);
    strand_then(&self->barrier, plan_decide);
}

/* A read asks only for what the file holds, which gives its status. */
static void read_shorten(struct file_access *access)
{
    struct file_transfer *transfer = &access->transfer;
    int64_t offset = transfer->offset, size;
    if (!transfer->writing && file_get_size(access->file, &size) == MPI_SUCCESS)
        transfer->memory.bytes =
            view_search(transfer->view, size, offset, offset + transfer->memory.bytes) - offset;
}

void aggregate_start(struct file_access *access)
{
    static struct trouble_watcher watcher;
    if (!watcher.troubled) {
        watcher.troubled = on_trouble;
        trouble_watch(&watcher);
    }
    struct file *file = access->file;
    read_shorten(access);
    struct aggregation *self = memory_allocate(sizeof *self);
    struct strand idle = {.join.task.run = strand_run, .aggregation = self};
    *self = (struct aggregation){.access = access,
                                 .comm = file->comm,
                                 .tag = (int)(file->exchanges++ % (TAG_LIMIT / TAGS)) * TAGS,
                                 .aggregators = (int)file->hints.aggregators,
                                 .window_size = file->hints.buffer_size,
                                 .server = idle,
                                 .barrier = idle,
                                 .disk_job = {.work = window_work, .then = window_then}};
    for (int i = 0; i < CLIENTS; i++)
        self->clients[i] = idle;
    int64_t size = file->comm->size, rank = file->comm->rank;
    int64_t nearest = (rank * self->aggregators + size - 1) / size;
    self->own_aggregator = aggregator_rank(self, nearest) == rank ? (int)nearest : -1;
    list_append(&aggregations, &self->link);
    if (comm_trouble(self->comm) != MPI_SUCCESS) /* since the caller looked */
        on_trouble(self->comm);
    plan_begin(self);
}
