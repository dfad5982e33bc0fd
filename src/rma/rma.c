#include "rma/rma.h"

#include "comm/fault/trouble.h"
#include "rma/conflict.h"
#include "rma/epoch.h"
#include "rma/leave.h"
#include "rma/lock.h"
#include "rma/origin_queue.h"
#include "rma/wire.h"

static void window_note_end(struct window *window, const struct endpoint *endpoint)
{
    int rank = group_rank_of(window->comm->group, endpoint->process);
    struct target *origin = window_known_target(window, rank);
    if (origin) {
        if (endpoint->state == ENDPOINT_FAILED)
            target_lose(origin);
        window_lock_serve_release(window, origin);
        epoch_excuse(origin);
    }
    if (rank >= 0 && window->control && endpoint->state == ENDPOINT_FAILED)
        window_lock_recover(window, rank);
}

/* Fails our operations on that process, and takes back what it held of ours. */
static void on_endpoint_end(struct endpoint *endpoint)
{
    origin_queue_abandon(endpoint->process);
    TABLE_EACH (entry, &windows)
        window_note_end(entry->value, endpoint);
}

static void on_trouble(struct comm *comm)
{
    struct window *window = table_get(&windows, comm->id);
    if (window && window->control && window_is_revoked(window))
        window_lock_serve_askers(window);
}

void rma_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_endpoint_end};
    static struct trouble_watcher trouble_watcher = {.troubled = on_trouble};
    endpoint_watch(&watcher);
    trouble_watch(&trouble_watcher);
    leave_start();
    frame_register(FRAME_CHUNK, sizeof(struct chunk), serve_chunk);
    frame_register(FRAME_ANSWER, sizeof(struct chunk_answer), origin_queue_take_answer);
    frame_register(FRAME_GRANT, sizeof(struct grant), window_lock_take_grant);
    frame_register(FRAME_DESCRIPTION, sizeof(struct window_description), target_take_description);
    frame_register(FRAME_CONFLICT, sizeof(struct conflict_report), checked_take_conflict);
    frame_register(FRAME_BLOCK_FREED, sizeof(struct block_freed), window_host_take_freed);
}

void rma_finish(void)
{
    TABLE_EACH (entry, &windows)
        epoch_settle(entry->value);
}

struct window *wire_window(struct endpoint *from, uint64_t id)
{
    struct window *window = table_get(&windows, id);
    if (likely(window && window->phase != WINDOW_WITHDRAWN))
        return window;
    if (!settings.fault_tolerance)
        frame_refuse(from, "a one-sided frame for a window that does not exist");
    return NULL;
}

struct target *wire_sender(struct endpoint *from, struct window *window)
{
    if (unlikely(!window))
        return NULL;
    int rank = group_rank_of(window->comm->group, from->process);
    if (rank < 0)
        frame_refuse(from, "a one-sided frame for a window that it is no member of");
    return window_target(window, rank);
}
