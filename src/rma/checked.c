#include "rma/checked.h"

#include "observe/check_buffer.h"
#include "observe/finding.h"
#include "rma/conflict.h"
#include "rma/direct.h"
#include "rma/origin_queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WATCHED_ORIGIN, WATCHED_RESULT, WATCHED_BUFFERS };

struct watched_buffers {
    struct link link;
    struct target *target;
    struct request *request;
    struct call call;
    struct data buffers[WATCHED_BUFFERS];
    uint64_t contents[WATCHED_BUFFERS];
};

static struct table call_names; /* of the operations that we have sent notes of, by site */

static void watch(struct target *target, const struct rma_access *access, struct request *request)
{
    struct watched_buffers *watched = memory_allocate(sizeof *watched);
    *watched = (struct watched_buffers){
        .target = target,
        .request = request,
        .call = current_call,
        .buffers = {[WATCHED_ORIGIN] = access->origin, [WATCHED_RESULT] = access->result}};
    watched->buffers[WATCHED_RESULT].bytes = MIN(access->result.bytes, access->remote.bytes);
    for (int i = 0; i < WATCHED_BUFFERS; i++) {
        datatype_retain(watched->buffers[i].type);
        watched->contents[i] = check_contents(&watched->buffers[i]);
    }
    list_append(&target->watched, &watched->link);
    if (request)
        access_request_of(request)->watched = watched;
}

void checked_release(struct watched_buffers *watched)
{
    for (int i = 0; i < WATCHED_BUFFERS; i++) {
        const struct data *buffer = &watched->buffers[i];
        if ((!check_is_mapped(buffer) || check_contents(buffer) != watched->contents[i]) &&
            finding_is_new(FOUND_BUFFER_CHANGED, &watched->call))
            finding_print("the buffer of %s (target rank %d) changed before the operation was "
                          "complete. Flush the window or close the epoch before using it again",
                          call_describe(&watched->call).text, watched->target->rank);
        datatype_release(buffer->type);
    }
    if (watched->request)
        access_request_of(watched->request)->watched = NULL;
    list_remove(&watched->target->watched, &watched->link);
    free(watched);
}

struct note_writer {
    struct target *target;
    size_t count;
    struct access_note note;
};

static void note_send(struct note_writer *writer)
{
    size_t bytes = offsetof(struct access_note, ranges) + writer->count * sizeof(struct region);
    if (writer->target->rank == writer->target->window->comm->rank)
        conflicts_take_note(writer->target, &writer->note, bytes);
    else
        origin_queue_note(writer->target, &writer->note, bytes);
    writer->count = 0;
}

static void note_add(void *argument, char *address, int64_t bytes)
{
    struct note_writer *writer = argument;
    if (writer->count == NOTE_RANGES)
        note_send(writer);
    writer->note.ranges[writer->count++] =
        (struct region){(uintptr_t)address, (uintptr_t)address + (uintptr_t)bytes};
}

static void announce(struct target *target, const struct rma_access *access, bool by_request)
{
    /* Without a helper thread, a passive target that computes would not take the notes. */
    if (target->window->epoch >= EPOCH_LOCK && settings.progress == PROGRESS_WAIT)
        return;
    bool fetches = action_fetches(access->action);
    uint32_t touch = (access_sends_data(access->action, access->op) ? TOUCH_WRITES : 0) |
                     (access->action > ACTION_GET ? TOUCH_ATOMIC : 0) |
                     (fetches ? TOUCH_FETCHES : 0);
    struct note_writer writer = {.target = target,
                                 .note = {.site = (uintptr_t)current_call.site,
                                          .fences = target->window->fences,
                                          .touch = touch,
                                          .transient = fetches && by_request}};
    table_put(&call_names, writer.note.site, (void *)current_call.name);
    data_each_run(&access->remote, 0, access->remote.bytes, note_add, &writer);
    note_send(&writer);
    target->announced = true;
}

static void compare_signatures(const struct data *local, const struct data *remote)
{
    int64_t bytes = MIN(local->bytes, remote->bytes);
    uint64_t ours = data_signature(local, bytes), theirs = data_signature(remote, bytes);
    if (ours && theirs && ours != theirs && finding_is_new(FOUND_SIGNATURES_DIFFER, &current_call))
        finding_print("type signatures differ: %s describes the same %lld bytes with other basic "
                      "types at the origin than at the target. Use matching datatypes",
                      call_describe(&current_call).text, (long long)bytes);
}

/* The checks are done with it, and the operation should take the path that it usually takes. */
static void forget_dense_type(struct data *data)
{
    if (data->type && data->type->dense)
        *data = data_of_bytes(address_add(data->base, data->type->true_lower_bound), data->bytes);
}

void checked_access(struct target *target, const struct rma_access *access, struct request *request)
{
    check_buffer(&access->origin);
    check_buffer(&access->result);
    compare_signatures(access->action == ACTION_GET ? &access->result : &access->origin,
                       &access->remote);
    announce(target, access, request);
    struct rma_access plain = *access;
    forget_dense_type(&plain.remote);
    forget_dense_type(&plain.origin);
    forget_dense_type(&plain.result);
    access_perform(target, &plain, request);
    if (action_fetches(access->action)) {
        direct_access_flush(target);
        if (target->queue) /* a transient note must arrive before the program can act on it */
            (request ? origin_queue_flush : origin_queue_flush_local)(target);
    }
    watch(target, access, request);
    target_unsettle(target);
}

void checked_complete(struct target *target, bool local)
{
    LIST_EACH_SAFE (link, &target->watched)
        checked_release(CONTAINER_OF(link, struct watched_buffers, link));
    if (!target->announced)
        return;
    const struct window *window = target->window;
    bool passive = window->epoch >= EPOCH_LOCK;
    target->announced = passive && local;
    if (passive && target->rank == window->comm->rank)
        conflicts_retract(target, local);
    else if (passive)
        origin_queue_signal(target, local ? ACTION_RETRACT_FETCHES : ACTION_RETRACT);
}

static struct call call_at(uint64_t site)
{
    return (struct call){table_get(&call_names, site), (const void *)(uintptr_t)site};
}

void checked_take_conflict(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct conflict_report *report = frame;
    struct call ours = call_at(report->site), earlier = call_at(report->other_site);
    if (!ours.name)
        frame_refuse(from, "a conflict of a one-sided operation that was never made");
    if (!finding_is_new(FOUND_CONFLICT, &ours))
        return;
    struct call_text other;
    if (earlier.name)
        other = call_describe(&earlier);
    else
        snprintf(other.text, sizeof other.text, "%s by rank %d",
                 report->other_touch & TOUCH_ATOMIC   ? "an accumulate"
                 : report->other_touch & TOUCH_WRITES ? "a put"
                                                      : "a get",
                 report->other_rank);
    finding_print("conflicting accesses: %s and %s both touch byte %llu of rank %d's window, and "
                  "nothing orders them. Complete one first, or use accumulates for both",
                  call_describe(&ours).text, other.text, (unsigned long long)report->offset,
                  report->target_rank);
}

void checked_window_made(struct window *window)
{
    /* A window on MPI_BOTTOM stands for all of memory, but the first page can hold nothing. */
    if (!window->base && window->size > sysconf(_SC_PAGESIZE))
        return;
    struct data memory = data_of_bytes(window->base, window->size);
    check_buffer(&memory);
    window->on_stack = window->size > 0 && check_in_live_frame(window->base);
}

void checked_window_freed(const struct window *window)
{
    if (window->on_stack && check_in_dead_frame(window->base) &&
        finding_is_new(FOUND_BAD_BUFFER, &current_call))
        finding_print("%s comes too late: the window's memory was a local variable of a function "
                      "that has returned",
                      call_describe(&current_call).text);
}
