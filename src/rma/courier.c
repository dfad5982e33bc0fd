#include "rma/courier.h"

#include "endpoint/outbox.h"

#include <stdlib.h>

enum {
    ALLOWANCE = 512 * 1024,
    OPERATION_COST = 256,
    QUEUE_LIMIT = 256, /* a program that issues more than this ahead of the courier waits */
};

struct operation {
    struct access access; /* holds references to its datatypes */
    struct link unwritten_link, unfetched_link;
    struct request *request;
    uint32_t window;
    int64_t written, fetched; /* bytes */
    int64_t step;             /* bytes to try in the next chunk */
};

struct courier {
    struct endpoint *peer;
    struct parcel parcel;
    bool posted;
    struct list unwritten, unfetched;
    int unwritten_count;
    uint64_t issued, written, acknowledged;
    uint64_t asked;      /* the latest position that has been written and will be answered */
    uint64_t promised;   /* the latest that will be answered, written or not */
    uint64_t last_fetch; /* after the latest operation that brings data back */
};

static struct {
    struct courier **by_rank;
    int capacity;
} couriers;

static void operation_finish(struct operation *operation)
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
    struct run runs[CHUNK_RUNS];
};

/* Folds pieces that are alike and evenly spaced into one run. */
static void run_table_add(void *argument, char *address, int64_t bytes)
{
    struct run_table *table = argument;
    int64_t offset = (intptr_t)address;
    if (table->count > CHUNK_RUNS)
        return;
    if (table->count > 0 && table->runs[table->count - 1].length == bytes) {
        struct run *last = &table->runs[table->count - 1];
        if (last->count == 1)
            last->stride = offset - last->offset;
        if (offset == last->offset + last->stride * last->count) {
            last->count++;
            return;
        }
    }
    if (table->count++ < CHUNK_RUNS)
        table->runs[table->count - 1] = (struct run){offset, 0, (uint32_t)bytes, 1};
}

/* Fills in the runs of the operation's next chunk, and returns how many bytes they hold. */
static int64_t plan_chunk(struct operation *operation, size_t frame_limit, struct run_table *table)
{
    const struct data *remote = &operation->access.remote;
    int64_t left = remote->bytes - operation->written;
    size_t overhead = sizeof(struct chunk) + (remote->type ? CHUNK_RUNS : 1) * sizeof(struct run);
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
static bool wants_answer(const struct courier *courier, enum action action, uint64_t position)
{
    return action_fetches(action) || action == ACTION_FLUSH ||
           courier->asked == courier->acknowledged || position - courier->asked >= ALLOWANCE / 4;
}

static bool write_chunk(struct courier *courier, struct operation *operation)
{
    const struct access *access = &operation->access;
    struct run_table table;
    int64_t bytes = plan_chunk(operation, courier->peer->transport->frame_limit, &table);
    size_t run_bytes = (size_t)table.count * sizeof(struct run);
    int64_t data_bytes = access_sends_data(access->action, access->op) ? bytes : 0;
    size_t frame_bytes =
        sizeof(struct chunk) + run_bytes + (size_t)data_bytes * (access->compare ? 2 : 1);
    struct chunk *chunk = frame_reserve(courier->peer, frame_bytes);
    if (!chunk)
        return false;

    courier->written += (uint64_t)bytes + (operation->written == 0 ? OPERATION_COST : 0);
    bool answered = wants_answer(courier, access->action, courier->written);
    if (answered) {
        courier->asked = courier->written;
        courier->promised = MAX(courier->promised, courier->asked);
    }
    *chunk =
        (struct chunk){.kind = FRAME_CHUNK,
                       .action = (uint8_t)access->action,
                       .op = access->op ? (uint8_t)access->op->code : 0,
                       .element = access->element ? (uint8_t)datatype_code(access->element) : 0,
                       .window = operation->window,
                       .position = (uint32_t)courier->written,
                       .run_count = (uint16_t)table.count,
                       .wants_answer = answered};
    memcpy(chunk->runs, table.runs, run_bytes);
    char *payload = (char *)&chunk->runs[table.count];
    data_pack(&access->origin, operation->written, payload, data_bytes);
    if (access->compare)
        bytes_copy(payload + data_bytes, access->compare, data_bytes);
    frame_commit(courier->peer, chunk, frame_bytes);
    operation->written += bytes;
    return true;
}

static bool may_write(const struct courier *courier)
{
    return !list_empty(&courier->unwritten) && courier->written - courier->acknowledged < ALLOWANCE;
}

static bool parcel_write(struct parcel *parcel, struct endpoint *to)
{
    (void)to;
    struct courier *courier = CONTAINER_OF(parcel, struct courier, parcel);
    while (may_write(courier)) {
        struct operation *operation =
            CONTAINER_OF(courier->unwritten.first, struct operation, unwritten_link);
        if (!write_chunk(courier, operation))
            return false;
        if (operation->written < operation->access.remote.bytes)
            continue;
        list_pop(&courier->unwritten);
        courier->unwritten_count--;
        if (!action_fetches(operation->access.action))
            operation_finish(operation);
    }
    return true;
}

static void parcel_written(struct parcel *parcel)
{
    CONTAINER_OF(parcel, struct courier, parcel)->posted = false;
}

static void resume_writing(struct courier *courier)
{
    if (!courier->posted && may_write(courier)) {
        courier->posted = true;
        outbox_post(courier->peer, &courier->parcel);
    }
}

static COLD struct courier *courier_to(int rank)
{
    if (rank >= couriers.capacity) {
        int capacity = MAX(2 * couriers.capacity, rank + 1);
        couriers.by_rank =
            memory_resize(couriers.by_rank, (size_t)capacity * sizeof(struct courier *));
        while (couriers.capacity < capacity)
            couriers.by_rank[couriers.capacity++] = NULL;
    }
    if (!couriers.by_rank[rank]) {
        struct courier courier = {.peer = endpoint_of(rank),
                                  .parcel = {.write = parcel_write, .written = parcel_written}};
        couriers.by_rank[rank] = memory_copy_of(&courier, sizeof courier);
    }
    return couriers.by_rank[rank];
}

static void issue(struct target *target, const struct access *access, struct request *request)
{
    if (unlikely(!target->courier))
        target->courier = courier_to(target->job_rank);
    struct courier *courier = target->courier;
    struct operation *operation = memory_allocate(sizeof *operation);
    *operation = (struct operation){.access = *access,
                                    .request = request,
                                    .window = target->member.handle,
                                    .step = CHUNK_BYTES};
    datatype_retain(access->remote.type);
    datatype_retain(access->origin.type);
    datatype_retain(access->result.type);
    engine_operation_begin();

    courier->issued += (uint64_t)access->remote.bytes + OPERATION_COST;
    target->issued = courier->issued;
    if (action_fetches(access->action)) {
        list_append(&courier->unfetched, &operation->unfetched_link);
        courier->last_fetch = courier->issued;
    }
    if (action_fetches(access->action) || access->action == ACTION_FLUSH)
        courier->promised = courier->issued;
    list_append(&courier->unwritten, &operation->unwritten_link);
    courier->unwritten_count++;
    resume_writing(courier);
}

static bool queue_has_room(void *courier)
{
    return ((struct courier *)courier)->unwritten_count <= QUEUE_LIMIT / 2;
}

void courier_access(struct target *target, const struct access *access, struct request *request)
{
    issue(target, access, request);
    if (unlikely(target->courier->unwritten_count >= QUEUE_LIMIT))
        rma_wait(queue_has_room, target->courier, CAUSE_TRANSPORT_FULL, target->job_rank, false);
}

void courier_signal(struct target *target, enum action action)
{
    issue(target, &(struct access){.action = action}, NULL);
}

static void take_fetched(struct courier *courier, const struct answer *answer)
{
    struct link *first = courier->unfetched.first;
    struct operation *operation =
        first ? CONTAINER_OF(first, struct operation, unfetched_link) : NULL;
    if (!operation || answer->fetched > operation->written - operation->fetched)
        frame_refuse(courier->peer, "one-sided data that nobody asked for");
    if (!answer->refused_window)
        data_unpack(&operation->access.result, operation->fetched, answer + 1, answer->fetched);
    operation->fetched += answer->fetched;
    if (operation->fetched == operation->access.remote.bytes) {
        list_pop(&courier->unfetched);
        operation_finish(operation);
    }
}

void courier_take_answer(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct answer *answer = frame;
    struct courier *courier = from->rank < couriers.capacity ? couriers.by_rank[from->rank] : NULL;
    if (!courier || bytes != sizeof *answer + (answer->refused_window ? 0 : answer->fetched))
        frame_refuse(from, "a malformed one-sided answer");
    courier->acknowledged += (uint32_t)(answer->position - (uint32_t)courier->acknowledged);
    if (courier->acknowledged > courier->written)
        frame_refuse(from, "an answer to a one-sided operation that was never sent");
    if (answer->refused_window) {
        struct window *window = wire_window(from, answer->refused_window);
        window->refused_by = wire_sender(from, window)->rank;
    }
    if (answer->fetched)
        take_fetched(courier, answer);
    resume_writing(courier);
}

struct goal {
    const struct courier *courier;
    uint64_t written, acknowledged;
};

static bool goal_reached(void *argument)
{
    const struct goal *goal = argument;
    return goal->courier->written >= goal->written &&
           goal->courier->acknowledged >= goal->acknowledged;
}

void courier_begin_flush(struct target *target)
{
    if (target->courier->promised < target->issued)
        courier_signal(target, ACTION_FLUSH);
}

void courier_flush(struct target *target)
{
    courier_begin_flush(target);
    struct goal goal = {target->courier, 0, target->issued};
    rma_wait(goal_reached, &goal, CAUSE_IN_FLIGHT, target->job_rank, false);
}

void courier_flush_local(struct target *target)
{
    struct goal goal = {target->courier, target->issued, target->courier->last_fetch};
    rma_wait(goal_reached, &goal, CAUSE_IN_FLIGHT, target->job_rank, false);
}
