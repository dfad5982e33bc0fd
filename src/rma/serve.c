/* The target's side of one-sided frames: checks a chunk, applies it and answers. */
#include "endpoint/outbox.h"
#include "rma/access.h"
#include "rma/conflict.h"
#include "rma/epoch.h"
#include "rma/leave.h"
#include "rma/lock.h"

/* A chunk whose lengths have been checked. */
struct chunk_order {
    struct window *window;
    const struct chunk *chunk;
    const struct op *op;
    struct datatype *element;
    const char *payload;
    int64_t bytes;
};

static char *piece_address(const struct chunk_order *order, const struct chunk_run *run,
                           int64_t index)
{
    return address_add(order->window->base, run->offset + index * run->stride);
}

ALWAYS_INLINE void copy_pieces(const struct chunk_order *order, char *packed, bool to_window)
{
    for (int i = 0; i < order->chunk->run_count; i++) {
        struct chunk_run run = order->chunk->runs[i];
        for (int64_t index = 0; index < run.count; index++, packed += run.length) {
            char *piece = piece_address(order, &run, index);
            bytes_copy(to_window ? piece : packed, to_window ? packed : piece, run.length);
        }
    }
}

static void gather(const struct chunk_order *order, char *to)
{
    copy_pieces(order, to, false);
}

static void scatter(const struct chunk_order *order, const char *from)
{
    copy_pieces(order, (char *)from, true);
}

/* Both sides are packed, so a pair type with a gap has to be spread out first. */
static void combine_packed(const struct chunk_order *order, char *values)
{
    struct datatype *element = order->element;
    if (element->dense) {
        op_apply(order->op, order->payload, values, order->bytes / element->size, element);
        return;
    }
    alignas(max_align_t) char spread[ELEMENT_BYTES];
    struct data one = {spread, element->size, element};
    for (int64_t done = 0; done < order->bytes; done += one.bytes) {
        data_unpack(&one, 0, values + done, one.bytes);
        op_unpack(order->op, element, &one, 0, order->payload + done, one.bytes);
        data_pack(&one, 0, values + done, one.bytes);
    }
}

static void combine(const struct chunk_order *order)
{
    static char values[CHUNK_BYTES]; /* guarded by the engine's lock */
    const struct chunk_run *first = order->chunk->runs;
    if (order->op->code == OP_REPLACE) {
        scatter(order, order->payload);
    } else if (first->length == order->bytes) {
        combine_packed(order, piece_address(order, first, 0));
    } else {
        gather(order, values);
        combine_packed(order, values);
        scatter(order, values);
    }
}

/* `fetched` is NULL unless the action fetches. */
static void apply(const struct chunk_order *order, char *fetched)
{
    enum action action = order->chunk->action;
    if (action == ACTION_PUT) {
        scatter(order, order->payload);
        return;
    }
    if (action == ACTION_GET) {
        gather(order, fetched);
        return;
    }
    accumulate_begin(order->window->control);
    if (action == ACTION_COMPARE_AND_SWAP) {
        compare_and_swap(piece_address(order, order->chunk->runs, 0), order->payload,
                         order->payload + order->bytes, fetched, order->bytes);
    } else {
        if (fetched)
            gather(order, fetched);
        if (order->op->code != OP_NO_OP)
            combine(order);
    }
    accumulate_end(order->window->control);
}

static void apply_and_answer(struct endpoint *from, const struct chunk_order *order,
                             struct chunk_answer answer)
{
    size_t bytes = sizeof answer + answer.fetched;
    struct chunk_answer *frame = list_empty(&from->outbox) ? frame_reserve(from, bytes) : NULL;
    if (frame) {
        *frame = answer;
        apply(order, (char *)(frame + 1));
        frame_commit(from, frame, bytes);
    } else {
        static char fetched[CHUNK_BYTES]; /* guarded by the engine's lock */
        apply(order, fetched);
        frame_send(from, &answer, sizeof answer, fetched, answer.fetched);
    }
}

static bool run_in_range(const struct window *window, const struct chunk_run *run)
{
    int64_t reach, last;
    if (__builtin_mul_overflow(run->stride, (int64_t)run->count - 1, &reach) ||
        __builtin_add_overflow(run->offset, reach, &last))
        return false;
    if (window->flavor != FLAVOR_DYNAMIC)
        return window_covers(window, run->offset, run->length) &&
               window_covers(window, last, run->length);
    /* The pieces usually lie in one region, and then one search is enough. */
    int64_t low = MIN(run->offset, last), span;
    if (low >= 0 && !__builtin_add_overflow(MAX(run->offset, last) - low, run->length, &span) &&
        window_covers(window, low, span))
        return true;
    for (int64_t index = 0; index < run->count; index++)
        if (!window_covers(window, run->offset + index * run->stride, run->length))
            return false;
    return true;
}

static bool in_range(const struct chunk_order *order)
{
    for (int i = 0; i < order->chunk->run_count; i++)
        if (!run_in_range(order->window, &order->chunk->runs[i]))
            return false;
    return true;
}

static bool read_runs(struct chunk_order *order, size_t frame_bytes)
{
    const struct chunk *chunk = order->chunk;
    if (chunk->run_count == 0 ||
        sizeof *chunk + chunk->run_count * sizeof(struct chunk_run) > frame_bytes)
        return false;
    for (int i = 0; i < chunk->run_count; i++) {
        uint64_t bytes = (uint64_t)chunk->runs[i].length * chunk->runs[i].count;
        if (bytes == 0 || bytes > (uint64_t)(CHUNK_BYTES - order->bytes))
            return false;
        order->bytes += (int64_t)bytes;
    }
    order->payload = (const char *)&chunk->runs[chunk->run_count];
    return true;
}

static bool read_order(struct chunk_order *order, const struct endpoint *from, size_t frame_bytes)
{
    const struct chunk *chunk = order->chunk;
    if (!read_runs(order, frame_bytes) ||
        sizeof(struct chunk_answer) + (size_t)order->bytes > from->transport->frame_limit)
        return false;
    if (chunk->action == ACTION_ACCUMULATE || chunk->action == ACTION_GET_ACCUMULATE) {
        order->op = op_of_code(chunk->op);
        order->element = datatype_of_code(chunk->element);
        if (!order->op || !order->element || order->element->size == 0 ||
            order->bytes % order->element->size != 0 ||
            op_check(order->op, order->element, true) != MPI_SUCCESS)
            return false;
    }
    int64_t payload = access_sends_data(chunk->action, order->op) ? order->bytes : 0;
    if (chunk->action == ACTION_COMPARE_AND_SWAP) {
        if (order->bytes > ELEMENT_BYTES || chunk->runs[0].length != order->bytes)
            return false;
        payload *= 2;
    }
    return (const char *)chunk + frame_bytes - order->payload == payload;
}

/* Returns whether the chunk has been answered. */
static bool serve_access(struct endpoint *from, const struct chunk *chunk, size_t bytes)
{
    struct chunk_order order = {.window = wire_window(from, chunk->window), .chunk = chunk};
    if (!read_order(&order, from, bytes))
        frame_refuse(from, "a malformed one-sided operation");
    bool fetches = action_fetches(chunk->action);
    struct chunk_answer answer = {.kind = FRAME_ANSWER,
                                  .position = chunk->position,
                                  .fetched = fetches ? (uint32_t)order.bytes : 0};
    if (unlikely(!order.window))
        leave_tell_gone(from, chunk->window);
    if (unlikely(!order.window) || !in_range(&order)) {
        answer.refused = order.window ? REFUSAL_RANGE : REFUSAL_NO_WINDOW;
        answer.window = chunk->window;
        frame_send(from, &answer, sizeof answer, NULL, 0);
        return true;
    }
    if (fetches)
        apply_and_answer(from, &order, answer);
    else
        apply(&order, NULL);
    return fetches;
}

static void serve_signal(struct endpoint *from, const struct chunk *chunk)
{
    struct window *window = wire_window(from, chunk->window);
    struct target *sender = wire_sender(from, window);
    if (unlikely(!window)) {
        leave_tell_gone(from, chunk->window);
        return;
    }
    bool allowed = true;
    switch (chunk->action) {
    case ACTION_LOCK_SHARED:
        allowed = window_lock_serve_request(window, sender, LOCK_SHARED);
        break;
    case ACTION_LOCK_EXCLUSIVE:
        allowed = window_lock_serve_request(window, sender, LOCK_EXCLUSIVE);
        break;
    case ACTION_UNLOCK:
        allowed = window_lock_serve_release(window, sender);
        break;
    case ACTION_LOCK_FREED:
        window_lock_serve_askers(window);
        break;
    case ACTION_DESCRIBE:
        allowed = target_serve_description(sender);
        break;
    case ACTION_RETRACT:
    case ACTION_RETRACT_FETCHES:
        conflicts_retract(sender, chunk->action == ACTION_RETRACT_FETCHES);
        break;
    case ACTION_POST:
        sender->posts++;
        break;
    case ACTION_COMPLETE:
        epoch_expect_completions(sender, -1);
        break;
    default:
        allowed = false;
    }
    if (!allowed)
        frame_refuse(from, "a one-sided synchronization that is unknown or out of turn");
}

static COLD void serve_note(struct endpoint *from, const struct chunk *chunk, size_t bytes)
{
    struct chunk_order order = {.window = wire_window(from, chunk->window), .chunk = chunk};
    if (!order.window)
        return;
    if (!read_order(&order, from, bytes) ||
        !conflicts_take_note(wire_sender(from, order.window),
                             (const struct access_note *)order.payload, (size_t)order.bytes))
        frame_refuse(from, "a malformed note of a one-sided operation");
}

void serve_chunk(struct endpoint *from, const void *frame, size_t bytes)
{
    const struct chunk *chunk = frame;
    if (chunk->action < ACTION_NOTE) {
        if (serve_access(from, chunk, bytes))
            return;
    } else if (chunk->action == ACTION_NOTE) {
        serve_note(from, chunk, bytes);
    } else if (chunk->action != ACTION_FLUSH) {
        serve_signal(from, chunk);
    }
    if (chunk->wants_answer) {
        struct chunk_answer answer = {.kind = FRAME_ANSWER, .position = chunk->position};
        frame_send(from, &answer, sizeof answer, NULL, 0);
    }
}
