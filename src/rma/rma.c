#include "rma/rma.h"

#include "rma/conflict.h"
#include "rma/epoch.h"
#include "rma/lock.h"
#include "rma/origin_queue.h"
#include "rma/wire.h"

/* Fails our operations on that process, and takes back what it held of ours. */
static void on_endpoint_end(struct endpoint *endpoint)
{
    origin_queue_abandon(endpoint->process);
    TABLE_EACH (entry, &windows) {
        struct window *window = entry->value;
        struct target *origin =
            window_known_target(window, group_rank_of(window->comm->group, endpoint->process));
        if (!origin)
            continue;
        window_lock_serve_release(window, origin);
        if (origin->completions_due > 0 && target_is_lost(origin))
            epoch_expect_completions(origin, -origin->completions_due);
    }
}

void rma_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_endpoint_end};
    endpoint_watch(&watcher);
    frame_register(FRAME_CHUNK, sizeof(struct chunk), serve_chunk);
    frame_register(FRAME_ANSWER, sizeof(struct chunk_answer), origin_queue_take_answer);
    frame_register(FRAME_GRANT, sizeof(struct grant), window_lock_take_grant);
    frame_register(FRAME_DESCRIPTION, sizeof(struct window_description), target_take_description);
    frame_register(FRAME_CONFLICT, sizeof(struct conflict_report), checked_take_conflict);
}

void rma_finish(void)
{
    TABLE_EACH (entry, &windows)
        epoch_settle(entry->value);
}

struct window *wire_window(struct endpoint *from, uint64_t id)
{
    struct window *window = table_get(&windows, id);
    if (!window)
        frame_refuse(from, "a one-sided frame for a window that does not exist");
    return window;
}

struct target *wire_sender(struct endpoint *from, struct window *window)
{
    int rank = group_rank_of(window->comm->group, from->process);
    if (rank < 0)
        frame_refuse(from, "a one-sided frame for a window that it is no member of");
    return window_target(window, rank);
}
