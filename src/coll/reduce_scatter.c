/* Reduction that leaves each rank one block of the result. */
#include "coll/fold.h"
#include "coll/tree.h"

/* The elements in the blocks of the ranks from `from` up to `to`. */
static int64_t blocks_total(const struct blocks *blocks, int from, int to)
{
    if (!blocks->irregular)
        return (to - from) * blocks->count;
    int64_t total = 0;
    for (int rank = from; rank < to; rank++)
        total += blocks_count(blocks, rank);
    return total;
}

int64_t reduce_scatter_count(const struct collective *call)
{
    return blocks_total(&call->send, 0, call->comm->size);
}

void plan_scatter_result(struct schedule *schedule, const struct team *team,
                         const struct collective *call, const char *whole)
{
    struct team_tree tree;
    tree_build(&tree, team, 0, EXCHANGE_WINDOW);
    struct data own = blocks_at(&call->receive, 0);
    if (tree.parent >= 0) {
        int64_t count = blocks_total(&call->send, tree.starts[0], tree.starts[tree.size]);
        whole = tree.size == 1 ? call->receive.base : operand_allocate(schedule, count);
        schedule_receive(schedule, team, tree.parent, operand_data(schedule, whole, count));
        schedule_wait(schedule);
    }
    for (int i = 0; i < tree.size; i++) {
        int64_t count = blocks_total(&call->send, tree.starts[i], tree.starts[i + 1]);
        if (i == tree.own)
            schedule_copy(schedule, own, operand_data(schedule, whole, count));
        else
            schedule_send(schedule, team, tree.family[i], operand_data(schedule, whole, count));
        whole = operand_at(schedule, whole, count);
    }
    schedule_wait(schedule);
}

/* One round: the same piece of every block, which is `count` elements from `offset` on. */
struct block_pieces {
    const struct blocks *send;
    int64_t total, own_start; /* in elements */
    int64_t offset, count;
};

/* Sends to the ranks from `near` up to `far` above ours. `*start` follows their blocks. */
static void pieces_send(struct schedule *schedule, const struct team *team,
                        const struct block_pieces *pieces, int near, int far, int64_t *start)
{
    for (int distance = near; distance < far; distance++) {
        int peer = (team->rank + distance) % team->size;
        int64_t count = blocks_count(pieces->send, peer);
        if (peer == 0)
            *start -= pieces->total;
        if (pieces->offset < count)
            schedule_send(
                schedule, team, peer,
                operand_data(schedule,
                             operand_at(schedule, pieces->send->base, *start + pieces->offset),
                             MIN(pieces->count, count - pieces->offset)));
        *start += count;
    }
}

/* Takes the other ranks' operands a window at a time, from the rank below ours downwards and round.
 * Those of lower ranks go in front of our own. Those of higher ranks come last but belong behind
 * it, so they are combined apart, in the place after the window's in `fold`. */
static void fold_in_windows(struct schedule *schedule, const struct fold *fold,
                            const struct block_pieces *pieces, struct operands own, int64_t start)
{
    const struct team *team = fold->team;
    char *higher = address_add(fold->room, EXCHANGE_WINDOW * fold->stride);
    schedule_copy(schedule, operand_data(schedule, own.output, own.count),
                  operand_data(schedule, own.input, own.count));
    for (int near = 1; near < team->size; near += EXCHANGE_WINDOW) {
        int far = MIN(near + EXCHANGE_WINDOW, team->size);
        for (int distance = near; distance < far; distance++) {
            char *landing = distance == team->rank + 1
                                ? higher
                                : address_add(fold->room, (distance - near) * fold->stride);
            schedule_receive(schedule, team, (team->rank + team->size - distance) % team->size,
                             operand_data(schedule, landing, own.count));
        }
        pieces_send(schedule, team, pieces, near, far, &start);
        schedule_wait(schedule);
        for (int distance = near; distance < far; distance++) {
            char *sum = distance <= team->rank ? own.output : higher;
            if (distance != team->rank + 1)
                schedule_combine(schedule,
                                 address_add(fold->room, (distance - near) * fold->stride), sum,
                                 sum, own.count);
        }
    }
    if (team->rank < team->size - 1)
        schedule_combine(schedule, own.output, higher, own.output, own.count);
}

/* Every rank sends each block straight to its owner, a piece a round. */
static void reduce_scatter_direct(struct schedule *schedule, const struct team *team,
                                  const struct collective *call, int64_t total)
{
    const struct blocks *send = &call->send;
    int64_t largest = send->count;
    for (int rank = 0; send->irregular && rank < team->size; rank++)
        largest = MAX(largest, blocks_count(send, rank));
    struct block_pieces pieces = {send, total, blocks_total(send, 0, team->rank), 0, 0};
    struct operands own = {operand_at(schedule, send->base, pieces.own_start), call->receive.base,
                           call->receive.count};
    /* In place, the result belongs where blocks that we have yet to send lie. */
    if (send->base == call->receive.base && pieces.own_start > 0)
        own.output = operand_allocate(schedule, own.count);

    bool windowed = team->size - 1 > EXCHANGE_WINDOW;
    int operands = windowed ? EXCHANGE_WINDOW + 2 : team->size;
    pieces.count = operands_per_round(schedule, team, operands, largest);
    struct fold fold;
    fold_open(schedule, &fold, team, NULL, operands, team->rank, MIN(pieces.count, own.count));
    for (; pieces.offset < largest; pieces.offset += pieces.count) {
        struct operands part = operands_part(schedule, own, pieces.offset, pieces.count);
        int64_t start = pieces.own_start + own.count;
        if (windowed) {
            fold_in_windows(schedule, &fold, &pieces, part, start);
            continue;
        }
        fold_receive(schedule, &fold, part);
        pieces_send(schedule, team, &pieces, 1, team->size, &start);
        schedule_wait(schedule);
        fold_combine(schedule, &fold);
    }
    schedule_copy(schedule, operand_data(schedule, call->receive.base, own.count),
                  operand_data(schedule, own.output, own.count));
}

void plan_reduce_scatter(struct schedule *schedule, const struct team *team,
                         const struct collective *call)
{
    int64_t total = reduce_scatter_count(call);
    bool small = operand_bytes(schedule, total) <= REDUCE_SCATTER_SMALL_BYTES;
    if (!small || (team->few && !team->hosts)) {
        reduce_scatter_direct(schedule, team, call, total);
        return;
    }
    char *whole = team->rank == 0 ? operand_allocate(schedule, total) : NULL;
    plan_reduce(schedule, team, 0, (struct operands){call->send.base, whole, total});
    plan_scatter_result(schedule, team, call, whole);
}
