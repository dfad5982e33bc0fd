#include "p2p/match/early.h"

#include "observe/counters.h"
#include "p2p/bulk/transfer.h"
#include "p2p/credit/lender.h"

_Static_assert(sizeof(struct arrival) <= CELL_BYTES, "an arrival is one cell");

struct loose_arrivals loose_arrivals;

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
    arrival->from = from->process;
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
        list_remove(&loose_arrivals.claimed, &arrival->entry.link);
    store_give_runs(arrival->runs);
    store_give_cell(arrival);
    counters.early_messages--;
    credit_unstore(charge);
}

void arrival_claim(struct arrival *arrival, struct arrival **claimant)
{
    arrival->claimant = claimant;
    *claimant = arrival;
    list_append(&loose_arrivals.claimed, &arrival->entry.link);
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
                          .peer = arrival->from,
                          .tag = arrival->entry.tag,
                          .bytes = arrival->ticket.bytes,
                          .protocol = ticket_awaits_match(&arrival->ticket) ? PROTOCOL_RENDEZVOUS
                                                                            : PROTOCOL_EAGER};
}

void arrival_drop(struct arrival *arrival)
{
    if (arrival->transfer)
        transfer_redirect(arrival->transfer, NULL);
    arrival_free(arrival);
}

static void arrival_raise(enum event_kind kind, const struct arrival *arrival)
{
    if (EVENT_WANTED(kind)) {
        struct event message = arrival_event(arrival);
        event_raise(kind, &message);
    }
}

COLD static void arrival_discard(struct arrival *arrival, bool all_later_too)
{
    struct endpoint *sender = endpoint_find(arrival->from);
    struct message_reference answer = {{.kind = FRAME_DISCARDED, .context = arrival->context},
                                       arrival->number,
                                       ticket_awaits_match(&arrival->ticket) ? arrival->ticket.name
                                                                             : 0,
                                       all_later_too};
    const struct context *context = context_find(arrival->context);
    if (!context || !context->error) /* in a broken context, the program is not to blame */
        arrival_raise(EVENT_MESSAGE_DISCARDED, arrival);
    if (sender)
        frame_send(sender, &answer, sizeof answer, NULL, 0);
    arrival_drop(arrival);
}

void early_discard_all(struct context *context)
{
    for (struct arrival *arrival; (arrival = (struct arrival *)queue_first(&context->early));) {
        early_remove(context, arrival);
        arrival_discard(arrival, false);
    }
}

/* An unowned context has no memory but its arrivals' and one entry of the table. The oldest
 * arrival's `previous` leads to the newest. */
static struct list unowned_list(struct link *oldest)
{
    if (!oldest)
        return (struct list){0};
    struct list list = {oldest, oldest->previous};
    oldest->previous = NULL;
    return list;
}

static struct link *unowned_oldest(struct list list)
{
    list.first->previous = list.last;
    return list.first;
}

void early_keep(struct context *context, struct arrival *arrival)
{
    if (context ? context->sealed : context_is_gone(arrival->context)) {
        arrival_discard(arrival, !context || !queue_first(&context->posted));
        return;
    }
    if (context && context->owned) {
        queue_append(&context->early, &arrival->entry);
    } else {
        struct list list = unowned_list(table_get(&loose_arrivals.unowned, arrival->context));
        list_append(&list, &arrival->entry.link);
        table_put(&loose_arrivals.unowned, arrival->context, unowned_oldest(list));
    }
    arrival_raise(EVENT_MESSAGE_INSERT_EARLY, arrival);
}

void early_adopt(struct context *context)
{
    struct list list = unowned_list(table_remove(&loose_arrivals.unowned, context->id));
    for (struct link *link; (link = list_pop(&list));)
        queue_append(&context->early, (struct queue_entry *)link);
}

void arrival_lists_each(void (*visit)(struct list *arrivals, void *argument), void *argument)
{
    TABLE_EACH (entry, &contexts.by_id)
        visit(&((struct context *)entry->value)->early.entries, argument);
    TABLE_EACH (entry, &loose_arrivals.unowned) {
        struct list list = unowned_list(entry->value);
        visit(&list, argument);
        entry->value = unowned_oldest(list);
    }
    visit(&loose_arrivals.claimed, argument);
}

struct arrival_visit {
    void (*visit)(const struct event *message, void *argument);
    void *argument;
};

static void list_visit(struct list *arrivals, void *argument)
{
    const struct arrival_visit *visit = argument;
    if (arrivals == &loose_arrivals.claimed)
        return;
    LIST_EACH (link, arrivals) {
        struct event message = arrival_event((struct arrival *)link);
        visit->visit(&message, visit->argument);
    }
}

void p2p_each_early_arrival(void (*visit)(const struct event *message, void *argument),
                            void *argument)
{
    arrival_lists_each(list_visit, &(struct arrival_visit){visit, argument});
}
