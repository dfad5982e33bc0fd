#include "p2p/early.h"

#include "observe/counters.h"
#include "p2p/credit.h"
#include "p2p/transfer.h"

_Static_assert(sizeof(struct arrival) <= CELL_BYTES, "an arrival is one cell");

struct list claimed_arrivals;

static bool has_runs(const struct ticket *ticket)
{
    return ticket->flags & TICKET_PAID && ticket->bytes > ARRIVAL_INLINE_BYTES;
}

struct arrival *arrival_new(struct endpoint *from, const struct envelope *envelope,
                            const struct ticket *ticket, int64_t charge)
{
    struct arrival *arrival = store_take_cell();
    arrival->entry.source = envelope->source;
    arrival->entry.tag = envelope->tag;
    arrival->from = from;
    arrival->context = envelope->context;
    arrival->number = flow_of(from)->arrived + 1;
    arrival->charge = charge;
    arrival->ticket = *ticket;
    arrival->transfer = NULL;
    arrival->runs = has_runs(ticket) ? store_take_runs(ticket->bytes) : NULL;
    arrival->claimant = NULL;
    counters.early_messages++;
    credit_store(charge);
    return arrival;
}

void arrival_free(struct arrival *arrival)
{
    int64_t charge = arrival->charge;
    if (arrival->claimant)
        list_remove(&claimed_arrivals, &arrival->entry.link);
    store_give_runs(arrival->runs);
    store_give_cell(arrival);
    counters.early_messages--;
    credit_unstore(charge);
}

void arrival_claim(struct arrival *arrival, struct arrival **claimant)
{
    arrival->claimant = claimant;
    *claimant = arrival;
    list_append(&claimed_arrivals, &arrival->entry.link);
}

void arrival_unpack(const struct arrival *arrival, const struct data *to, int64_t bytes)
{
    if (!arrival->runs) {
        data_unpack(to, 0, arrival->payload, bytes);
        return;
    }
    const struct run *run = arrival->runs;
    for (int64_t offset = 0; offset < bytes; offset += run->room, run = run->next)
        data_unpack(to, offset, run->bytes, MIN(run->room, bytes - offset));
}

struct event arrival_event(const struct arrival *arrival)
{
    return (struct event){.context = arrival->context,
                          .peer = arrival->from->rank,
                          .tag = arrival->entry.tag,
                          .bytes = arrival->ticket.bytes,
                          .protocol = arrival->ticket.flags & TICKET_PAID ? PROTOCOL_EAGER
                                                                          : PROTOCOL_RENDEZVOUS};
}

void early_discard(struct context *context, struct arrival *arrival)
{
    queue_remove(&context->early, &arrival->entry);
    if (arrival->transfer)
        transfer_redirect(arrival->transfer, NULL);
    arrival_free(arrival);
}

void early_discard_all(struct context *context)
{
    for (struct arrival *arrival; (arrival = (struct arrival *)queue_first(&context->early));) {
        if (observing) {
            struct event message = arrival_event(arrival);
            event_raise(EVENT_MESSAGE_DISCARDED, &message);
        }
        early_discard(context, arrival);
    }
}

struct visit {
    void (*visit)(const struct event *message, void *argument);
    void *argument;
};

static void context_visit(struct context *context, void *argument)
{
    const struct visit *visit = argument;
    LIST_EACH (link, &context->early.entries) {
        struct event message = arrival_event((struct arrival *)link);
        visit->visit(&message, visit->argument);
    }
}

void p2p_each_early_arrival(void (*visit)(const struct event *message, void *argument),
                            void *argument)
{
    context_each(context_visit, &(struct visit){visit, argument});
}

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

static void arrivals_evacuate(struct list *list)
{
    LIST_EACH_SAFE (link, list) {
        struct arrival *arrival = (struct arrival *)link;
        bool attached = store_is_attached_memory(arrival);
        for (const struct run *run = arrival->runs; run && !attached; run = run->next)
            attached = store_is_attached_memory(run);
        if (attached)
            arrival_move(list, arrival);
    }
}

static void context_evacuate(struct context *context, void *unused)
{
    (void)unused;
    queue_drop_indexes(&context->early);
    arrivals_evacuate(&context->early.entries);
}

void early_buffer_detach(void)
{
    store_detach();
    context_each(context_evacuate, NULL);
    arrivals_evacuate(&claimed_arrivals);
    store_forget();
    credit_set_budget(settings.early_budget);
}
