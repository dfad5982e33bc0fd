#include "front/output.h"

#include "base/settings_text.h"
#include "front/destinations.h"
#include "front/front.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE (100 * MILLISECOND) /* before an unfinished line is shown */
#define TERMINAL_PATIENCE SECOND     /* before it is ended for others */
enum { HELD_LIMIT = 48 << 20, ALL_WINDOWS = 4 << 20, LEAST_WINDOW = 4096, MOST_WINDOW = 512 << 10 };

/* One rank's stream on its way to one destination. It exists only while it is in mid-line. */
struct line_source {
    uint64_t key;
    struct destination *destination;
    struct piece_queue unfinished; /* the start of a line, unless this is the owner */
    int64_t since;
    bool closed;
    struct link waiting; /* while `unfinished` has any, oldest first */
};

static struct table sources;
static struct list waiting_sources, holding_orders;
static struct piece_queue ready; /* for the writer */
static size_t held_cost;         /* of all pieces that are not yet the writer's */
static int64_t *owed, window;    /* credit: by host, and what each has in all */
static bool owes_credit;

static void queue_add(struct piece_queue *queue, struct destination *destination, int rank,
                      bool begins_line, const char *data, size_t bytes)
{
    struct output_piece *piece = memory_allocate(sizeof *piece + bytes);
    *piece = (struct output_piece){
        .target = &destination->target, .rank = rank, .begins_line = begins_line, .bytes = bytes};
    if (plan.output.timestamps)
        clock_gettime(CLOCK_REALTIME, &piece->arrived);
    memcpy(piece->data, data, bytes);
    list_append(&queue->pieces, &piece->link);
    queue->cost += piece_cost(piece);
    held_cost += piece_cost(piece);
}

static void queue_move(struct piece_queue *to, struct piece_queue *from)
{
    list_splice(&to->pieces, &from->pieces);
    to->cost += from->cost;
    from->cost = 0;
}

static void forget(struct line_source *source)
{
    free(table_remove(&sources, source->key));
}

/* The owner's line has ended, so the lines that were held may follow. */
static void release(struct line_order *order)
{
    forget(order->owner);
    order->owner = NULL;
    if (order->held.cost)
        list_remove(&holding_orders, &order->holding);
    queue_move(&ready, &order->held);
}

static void end_line(struct line_order *order)
{
    if (!order->owner)
        return;
    queue_add(&ready, order->owner->destination, NO_RANK, false, "\n", 1);
    release(order);
}

/* Where whole lines go now. The caller adds at least one. */
static struct piece_queue *queue_for_lines(struct line_order *order)
{
    if (order->owner && order->owner->closed)
        end_line(order);
    if (order->owner && !order->held.cost) {
        order->held_since = clock_now();
        list_append(&holding_orders, &order->holding);
    }
    return order->owner ? &order->held : &ready;
}

static void take_lines(struct destination *to, uint64_t key, int rank, const char *data,
                       size_t bytes)
{
    struct line_source *source = table_get(&sources, key);
    if (source && source == to->order->owner) {
        queue_add(&ready, to, rank, false, data, bytes);
        release(to->order);
        return;
    }
    struct piece_queue *queue = queue_for_lines(to->order);
    if (source)
        queue_move(queue, &source->unfinished);
    queue_add(queue, to, rank, !source, data, bytes);
    if (source) {
        list_remove(&waiting_sources, &source->waiting);
        forget(source);
    }
}

static void take_part_of_line(struct destination *to, uint64_t key, int rank, const char *data,
                              size_t bytes)
{
    struct line_source *source = table_get(&sources, key);
    bool begins_line = !source;
    if (begins_line) {
        source = memory_allocate(sizeof *source);
        *source = (struct line_source){key, to, .since = clock_now()};
        table_put(&sources, key, source);
        list_append(&waiting_sources, &source->waiting);
    }
    queue_add(source == to->order->owner ? &ready : &source->unfinished, to, rank, begins_line,
              data, bytes);
}

static void take(struct destination *to, bool is_file, const struct control_message *message)
{
    uint64_t key = ((uint64_t)message->rank * 2 + (uint64_t)message->number % 2) * 2 + is_file;
    const char *last = message->bytes ? memrchr(message->data, '\n', message->bytes) : NULL;
    size_t whole = last ? (size_t)(last + 1 - message->data) : 0;
    if (whole)
        take_lines(to, key, message->rank, message->data, whole);
    if (whole < message->bytes)
        take_part_of_line(to, key, message->rank, message->data + whole, message->bytes - whole);
    struct line_source *closed = message->bytes ? NULL : table_get(&sources, key);
    if (closed)
        closed->closed = true;
}

bool output_take(int host, const struct control_message *message)
{
    if (message->number != STDOUT_FILENO && message->number != STDERR_FILENO)
        return false;
    struct destination *file = destination_file(message->rank, (int)message->number);
    if (file)
        take(file, true, message);
    if (!file || plan.output.also_shown)
        take(destination_shown((int)message->number), false, message);
    owed[host] += message->bytes ? (int64_t)message->bytes + OUTPUT_OVERHEAD : 0;
    owes_credit |= owed[host] >= window / 2;
    return true;
}

void output_notice(const char *text, size_t bytes)
{
    struct destination *to = destination_shown(STDERR_FILENO);
    char *line = text_printf("weir: %.*s\n", (int)bytes, text);
    queue_add(queue_for_lines(to->order), to, NO_RANK, true, line, strlen(line));
    free(line);
}

static bool owner_must_yield(const struct line_order *order, int64_t since, bool all)
{
    return all || order->owner->closed || held_cost - ready.cost > HELD_LIMIT ||
           (order->is_terminal && loop_reached(since + TERMINAL_PATIENCE));
}

/* Whole lines go first, so that one unfinished line after another cannot hold them up. */
static void pass_on_overdue(bool all)
{
    LIST_EACH_SAFE (link, &holding_orders) {
        struct line_order *order = CONTAINER_OF(link, struct line_order, holding);
        if (owner_must_yield(order, order->held_since, all))
            end_line(order);
    }
    LIST_EACH_SAFE (link, &waiting_sources) {
        struct line_source *source = CONTAINER_OF(link, struct line_source, waiting);
        struct line_order *order = source->destination->order;
        bool overdue = all || source->closed || source->unfinished.cost >= CHUNK_BYTES ||
                       held_cost - ready.cost > HELD_LIMIT ||
                       loop_reached(source->since + PATIENCE);
        if (!overdue || (order->owner && !owner_must_yield(order, source->since, all)))
            continue;
        end_line(order);
        list_remove(&waiting_sources, link);
        queue_move(&ready, &source->unfinished);
        order->owner = source;
    }
}

static void hand_to_writer(void)
{
    if (ready.cost)
        writer_add(&ready.pieces, ready.cost);
    held_cost -= ready.cost;
    ready.cost = 0;
}

static void give_credit(int host, int64_t bytes)
{
    agents_tell(host, &(struct control_message){MESSAGE_CREDIT, .number = bytes});
}

void output_advance(void)
{
    static bool closed[3];
    pass_on_overdue(false);
    hand_to_writer();
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (destination_shown(stream)->target.broken && !closed[stream] &&
            !destination_file(0, stream)) {
            closed[stream] = true;
            agents_tell_all(MESSAGE_CLOSE_STREAM, stream);
        }
    }
    if (!owes_credit || !writer_has_room())
        return;
    owes_credit = false;
    for (int host = 0; host < plan.host_count; host++) {
        if (owed[host] >= window / 2) {
            give_credit(host, owed[host]);
            owed[host] = 0;
        }
    }
}

void output_start(void)
{
    destinations_open();
    owed = memory_zeroed((size_t)plan.host_count, sizeof *owed);
    int copies = plan.output.also_shown ? 2 : 1;
    window = MIN(MAX(ALL_WINDOWS / copies / plan.host_count, LEAST_WINDOW), MOST_WINDOW);
}

void output_admit(int host)
{
    give_credit(host, window);
}

void output_release_all(void)
{
    pass_on_overdue(true);
    TABLE_EACH (entry, &sources)
        ((struct line_source *)entry->value)->closed = true;
}

bool output_finish(void)
{
    hand_to_writer();
    return writer_finish();
}
