#include "rma/origin_queue.h"

#include "endpoint/outbox.h"

#include <stdlib.h>

enum {
    ALLOWANCE = 512 * 1024,
    OPERATION_COST = 256,
    QUEUE_LIMIT = 256, /* a program that has this many operations unwritten waits */
    POSITION_MASK = (1 << POSITION_BITS) - 1,
};
_Static_assert(ALLOWANCE + CHUNK_BYTES + OPERATION_COST < POSITION_MASK,
               "the low bits of a position must tell apart all that are unacknowledged");

struct queued_access {
    struct rma_access access; /* holds references to its datatypes */
    struct link unwritten_link, unfetched_link;
    struct request *request;
    uint64_t window;
    int64_t written, fetched; /* bytes */
    int64_t step;             /* bytes to try in the next chunk */
    char note[];              /* the data of ACTION_NOTE */
};

struct origin_queue {
    struct endpoint *peer;
    int process;
    int users; /* targets */
    struct parcel parcel;
    bool posted;
    struct list unwritten, unfetched;
    int unwritten_count;
    uint64_t issued, written, acknowledged;
    uint64_t asked;      /* the latest position that has been written and will be answered */
    uint64_t promised;   /* the latest that will be answered, written or not */
    uint64_t last_fetch; /* after the latest operation that brings data back */
};

static struct table queues; /* by process */

static void operation_finish(struct queued_access *operation)
{
    datatype_release(operation->access.remote.type);
    datatype_release(operation->access.origin.type);
    datatype_release(operation->access.result.type);
    if (operation->request)
        request_complete(operation->request);
    free(operation);
    engine_operation_end();
}

struct run_table {
    int count; /* beyond CHUNK_RUNS once it has overflowed */
    struct chunk_run runs[CHUNK_RUNS];
};

/* Folds pieces that are alike and evenly spaced into one run. */
static void run_table_add(void *argument, char *address, int64_t bytes)
{
    struct run_table *table = argument;
    int64_t offset = (intptr_t)address;
    if (table->count > CHUNK_RUNS)
        return;
    if (table->count > 0 && table->runs[table->count - 1].length == bytes) {
        struct chunk_run *last = &table->runs[table->count - 1];
        if (last->count == 1)
            last->stride = offset - last->offset;
        if (offset == last->offset + last->stride * last->count) {
            last->count++;
            return;
        }
    }
    if (table->count++ < CHUNK_RUNS)
        table->runs[table->count - 1] = (struct chunk_run){offset, 0, (uint32_t)bytes, 1};
}

/* Fills in the runs of the operation's next chunk, and returns how many bytes they hold. */
static int64_t plan_chunk(struct queued_access *operation, size_t frame_limit,
                          struct run_table *table)
{
    const struct data *remote = &operation->access.remote;
    int64_t left = remote->bytes - operation->written;
    size_t overhead =
        sizeof(struct chunk) + (remote->type ? CHUNK_RUNS : 1) * sizeof(struct chunk_run);
    int64_t room = (int64_t)MIN(frame_limit - overhead, (size_t)CHUNK_BYTES);
    table->count = 0;
    while (left > 0) {
        int64_t bytes = MIN(MIN(room, operation->step), left);
        if (bytes < left && operation->access.element)
            bytes -= bytes % operation->access.element->size;
        table->count = 0;
        if (remote->type)
            data_each_run(remote, operation->written, bytes, run_table_add, table);
        else
            run_table_add(table, address_add(remote->base, operation->written), bytes);
        if (table->count <= CHUNK_RUNS) {
            if (table->count < CHUNK_RUNS / 2)
                operation->step = 2 * bytes;
            return bytes;
        }
        operation->step = bytes / 2;
    }
    return 0;
}

/* A lone chunk is answered unasked by any flush, which then costs no frame of its own. In a burst,
 * only enough are answered to keep the allowance open. */
static bool wants_answer(const struct origin_queue *queue, enum action action, uint64_t position)
{
    return action_fetches(action) || action == ACTION_FLUSH ||
           queue->asked == queue->acknowledged || position - queue->asked >= ALLOWANCE / 4;
}

static bool write_chunk(struct origin_queue *queue, struct queued_access *operation)
{
    const struct rma_access *access = &operation->access;
    struct run_table table;
    int64_t bytes = plan_chunk(operation, queue->peer->transport->frame_limit, &table);
    size_t run_bytes = (size_t)table.count * sizeof(struct chunk_run);
    int64_t data_bytes = access_sends_data(access->action, access->op) ? bytes : 0;
    size_t frame_bytes =
        sizeof(struct chunk) + run_bytes + (size_t)data_bytes * (access->compare ? 2 : 1);
    struct chunk *chunk = frame_reserve(queue->peer, frame_bytes);
    if (!chunk)
        return false;

    queue->written += (uint64_t)bytes + (operation->written == 0 ? OPERATION_COST : 0);
    bool answered = wants_answer(queue, access->action, queue->written);
    if (answered) {
        queue->asked = queue->written;
        queue->promised = MAX(queue->promised, queue->asked);
    }
    *chunk =
        (struct chunk){.kind = FRAME_CHUNK,
                       .action = (uint8_t)access->action,
                       .op = access->op ? (uint8_t)access->op->code : 0,
                       .element = access->element ? (uint8_t)datatype_code(access->element) : 0,
                       .window = operation->window,
                       .position = queue->written & POSITION_MASK,
                       .run_count = (uint8_t)table.count,
                       .wants_answer = answered};
    memcpy(chunk->runs, table.runs, run_bytes);
    char *payload = (char *)&chunk->runs[table.count];
    data_pack(&access->origin, operation->written, payload, data_bytes);
    if (access->compare)
        bytes_copy(payload + data_bytes, access->compare, data_bytes);
    frame_commit(queue->peer, chunk, frame_bytes);
    operation->written += bytes;
    return true;
}

static bool may_write(const struct origin_queue *queue)
{
    return !list_empty(&queue->unwritten) && queue->written - queue->acknowledged < ALLOWANCE;
}

static bool parcel_write(struct parcel *parcel, struct endpoint *to)
{
    (void)to;
    struct origin_queue *queue = CONTAINER_OF(parcel, struct origin_queue, parcel);
    while (may_write(queue)) {
        struct queued_access *operation =
            CONTAINER_OF(queue->unwritten.first, struct queued_access, unwritten_link);
        if (!write_chunk(queue, operation))
            return false;
        if (operation->written < operation->access.remote.bytes)
            continue;
        list_pop(&queue->unwritten);
        queue->unwritten_count--;
        if (!action_fetches(operation->access.action))
            operation_finish(operation);
    }
    return true;
}

static void parcel_written(struct parcel *parcel)
{
    CONTAINER_OF(parcel, struct origin_queue, parcel)->posted = false;
}

static void resume_writing(struct origin_queue *queue)
{
    if (!queue->posted && may_write(queue)) {
        queue->posted = true;
        outbox_post(queue->peer, &queue->parcel);
    }
}

static COLD struct origin_queue *queue_acquire(int process)
{
    struct origin_queue *queue = table_get(&queues, (uint64_t)process);
    if (!queue) {
        queue = memory_allocate(sizeof *queue);
        *queue =
            (struct origin_queue){.peer = endpoint_of(process),
                                  .process = process,
                                  .parcel = {.write = parcel_write, .written = parcel_written}};
        table_put(&queues, (uint64_t)process, queue);
    }
    queue->users++;
    return queue;
}

void origin_queue_release(struct origin_queue *queue)
{
    if (--queue->users > 0)
        return;
    table_remove(&queues, (uint64_t)queue->process);
    free(queue);
}

static void operation_fail(struct queued_access *operation)
{
    if (operation->request)
        operation->request->error = loss_class();
    operation_finish(operation);
}

void origin_queue_abandon(int process)
{
    struct origin_queue *queue = table_get(&queues, (uint64_t)process);
    if (!queue)
        return;
    for (struct link *link; (link = list_pop(&queue->unwritten));) {
        struct queued_access *operation = CONTAINER_OF(link, struct queued_access, unwritten_link);
        if (!action_fetches(operation->access.action))
            operation_fail(operation);
    }
    for (struct link *link; (link = list_pop(&queue->unfetched));)
        operation_fail(CONTAINER_OF(link, struct queued_access, unfetched_link));
    queue->unwritten_count = 0;
}

static void issue(struct target *target, const struct rma_access *access, struct request *request)
{
    if (unlikely(!target->queue))
        target->queue = queue_acquire(target->process);
    struct origin_queue *queue = target->queue;
    size_t kept = access->action == ACTION_NOTE ? (size_t)access->origin.bytes : 0;
    struct queued_access *operation = memory_allocate(sizeof *operation + kept);
    *operation = (struct queued_access){.access = *access,
                                        .request = request,
                                        .window = window_id(target->window),
                                        .step = CHUNK_BYTES};
    if (unlikely(kept))
        operation->access.origin.base = memcpy(operation->note, access->origin.base, kept);
    datatype_retain(access->remote.type);
    datatype_retain(access->origin.type);
    datatype_retain(access->result.type);
    engine_operation_begin();

    queue->issued += (uint64_t)access->remote.bytes + OPERATION_COST;
    target->issued = queue->issued;
    target_unsettle(target);
    if (action_fetches(access->action)) {
        list_append(&queue->unfetched, &operation->unfetched_link);
        queue->last_fetch = queue->issued;
    }
    if (action_fetches(access->action) || access->action == ACTION_FLUSH)
        queue->promised = queue->issued;
    list_append(&queue->unwritten, &operation->unwritten_link);
    queue->unwritten_count++;
    if (unlikely(endpoint_ended(queue->peer)))
        origin_queue_abandon(queue->process);
    else
        resume_writing(queue);
}

static bool queue_has_room(void *queue)
{
    return ((struct origin_queue *)queue)->unwritten_count <= QUEUE_LIMIT / 2;
}

void origin_queue_access(struct target *target, const struct rma_access *access,
                         struct request *request)
{
    issue(target, access, request);
    if (unlikely(target->queue->unwritten_count >= QUEUE_LIMIT))
        rma_wait(queue_has_room, target->queue, CAUSE_TRANSPORT_FULL, target->process);
}

void origin_queue_note(struct target *target, const void *note, size_t bytes)
{
    struct rma_access access = {.action = ACTION_NOTE,
                                .remote = data_of_bytes(NULL, (int64_t)bytes),
                                .origin = data_of_bytes(note, (int64_t)bytes)};
    origin_queue_access(target, &access, NULL);
}

void origin_queue_signal(struct target *target, enum action action)
{
    issue(target, &(struct rma_access){.action = action}, NULL);
}

static void take_fetched(struct origin_queue *queue, const struct chunk_answer *answer)
{
    struct link *first = queue->unfetched.first;
    struct queued_access *operation =
        first ? CONTAINER_OF(first, struct queued_access, unfetched_link) : NULL;
    if (!operation || answer->fetched > operation->written - operation->fetched)
        frame_refuse(queue->peer, "one-sided data that nobody asked for");
    if (!answer->refused)
        data_unpack(&operation->access.result, operation->fetched, answer + 1, answer->fetched);
    else if (answer->refused == REFUSAL_NO_WINDOW && operation->request)
        operation->request->error = loss_class();
    operation->fetched += answer->fetched;
    if (operation->fetched == operation->access.remote.bytes) {
        list_pop(&queue->unfetched);
        operation_finish(operation);
    }
}

void origin_queue_take_answer(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct chunk_answer *answer = frame;
    struct origin_queue *queue = table_get(&queues, (uint64_t)from->process);
    if (!queue || bytes != sizeof *answer + (answer->refused ? 0 : answer->fetched))
        frame_refuse(from, "a malformed one-sided answer");
    queue->acknowledged += (answer->position - queue->acknowledged) & POSITION_MASK;
    if (queue->acknowledged > queue->written)
        frame_refuse(from, "an answer to a one-sided operation that was never sent");
    struct target *refuser =
        answer->refused ? wire_sender(from, wire_window(from, answer->window)) : NULL;
    if (refuser && answer->refused == REFUSAL_NO_WINDOW)
        refuser->window->lost = refuser->rank;
    else if (refuser)
        refuser->window->refused_by = refuser->rank;
    if (answer->fetched)
        take_fetched(queue, answer);
    resume_writing(queue);
}

struct queue_goal {
    struct target *target;
    uint64_t written, acknowledged;
};

static bool goal_reached(void *argument)
{
    const struct queue_goal *goal = argument;
    const struct origin_queue *queue = goal->target->queue;
    return (queue->written >= goal->written && queue->acknowledged >= goal->acknowledged) ||
           (endpoint_ended(queue->peer) && target_is_lost(goal->target));
}

bool origin_queue_is_flushed(const struct target *target)
{
    return target->queue->acknowledged >= target->issued || endpoint_ended(target->queue->peer);
}

void origin_queue_begin_flush(struct target *target)
{
    if (target->queue->promised < target->issued)
        origin_queue_signal(target, ACTION_FLUSH);
}

void origin_queue_flush(struct target *target)
{
    origin_queue_begin_flush(target);
    struct queue_goal goal = {target, 0, target->issued};
    rma_wait(goal_reached, &goal, CAUSE_IN_FLIGHT, target->process);
}

void origin_queue_flush_local(struct target *target)
{
    struct queue_goal goal = {target, target->issued, target->queue->last_fetch};
    rma_wait(goal_reached, &goal, CAUSE_IN_FLIGHT, target->process);
}
