#include "rma/rma.h"

#include "rma/conflict.h"
#include "rma/epoch.h"
#include "rma/wire.h"

void rma_start(void)
{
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
