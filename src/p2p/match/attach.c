#include "p2p/match/attach.h"

#include "p2p/bulk/transfer.h"
#include "p2p/credit/lender.h"

void early_buffer_attach(void *buffer, int64_t bytes)
{
    store_attach(buffer, bytes);
    credit_set_budget(bytes);
}

/* Moves an arrival, and as much of its payload as has come, into cells that are taken now. */
static void arrival_move(struct list *list, struct arrival *old)
{
    struct arrival *arrival = store_take_cell();
    *arrival = *old;
    list_insert(list, &old->entry.link, &arrival->entry.link);
    list_remove(list, &old->entry.link);
    if (arrival->claimant)
        *arrival->claimant = arrival;
    if (arrival->transfer)
        arrival->transfer->arrival = arrival;
    if (old->runs) {
        struct run_cursor cursor = {arrival->runs = store_take_runs(old->ticket.bytes), 0};
        int64_t left = old->transfer ? old->transfer->offset : old->ticket.bytes;
        for (const struct run *run = old->runs; left > 0; left -= run->room, run = run->next)
            cursor_write(&cursor, run->bytes, MIN(run->room, left));
        if (old->transfer)
            old->transfer->cursor = cursor;
        store_give_runs(old->runs);
    }
    store_give_cell(old);
}

static void arrivals_evacuate(struct list *list, void *unused)
{
    (void)unused;
    LIST_EACH_SAFE (link, list) {
        struct arrival *arrival = (struct arrival *)link;
        bool attached = store_is_attached_memory(arrival);
        for (const struct run *run = arrival->runs; run && !attached; run = run->next)
            attached = store_is_attached_memory(run);
        if (attached)
            arrival_move(list, arrival);
    }
}

static void indexes_drop(struct context *context, void *unused)
{
    (void)unused;
    queue_drop_indexes(&context->early);
    if (context->extras) {
        table_clear(&context->extras->numbered);
        context->extras->numbered_below = 0;
    }
}

void early_buffer_detach(void)
{
    store_detach();
    context_each(indexes_drop, NULL);
    arrival_lists_each(arrivals_evacuate, NULL);
    store_forget();
    credit_set_budget(settings.early_budget);
}
