/* Reduction to one rank: up a tree, or by shares. */
#include "coll/node/levels.h"
#include "coll/tree.h"

/* Two places for a partial result, so that one can be on its way while the next is made. */
struct relay {
    char *room;
    int64_t stride;
};

static char *relay_place(const struct relay *relay, int64_t round)
{
    return address_add(relay->room, (round & 1) * relay->stride);
}

static void reduce_up_tree(struct schedule *schedule, const struct team *team, int root,
                           struct operands operands)
{
    int64_t bytes = operand_bytes(schedule, operands.count);
    /* Operands that cannot be cut into segments need room for all of each child's. */
    bool bulky = bytes > TREE_SEGMENT_BYTES && !operands_divisible(schedule);
    int width = bulky ? TREE_WIDTH_LARGE : tree_width(team, bytes);
    struct team_tree tree;
    tree_build(&tree, team, root, width);
    int64_t each = operands_per_round(schedule, team, MIN(width + 1, team->size), operands.count);
    bool leaf = tree.size == 1 && tree.parent >= 0;

    struct fold fold;
    struct relay relay = {0};
    if (!leaf)
        fold_open(schedule, &fold, team, tree.family, tree.size, tree.own, each);
    if (!leaf && tree.parent >= 0)
        relay.room =
            operands_allocate(schedule, each < operands.count ? 2 : 1, each, &relay.stride);
    int64_t round = 0;
    do {
        struct operands part = operands_part(schedule, operands, round * each, each);
        if (!leaf) {
            if (tree.parent >= 0)
                part.output = relay_place(&relay, round);
            fold_receive(schedule, &fold, part);
            schedule_wait(schedule);
            fold_combine(schedule, &fold);
        }
        if (tree.parent >= 0)
            schedule_send(schedule, team, tree.parent,
                          operand_data(schedule, leaf ? part.input : part.output, part.count));
    } while (++round * each < operands.count);
    if (tree.parent >= 0)
        schedule_wait(schedule);
}

/* One rank's share of a stretch of the vector. */
static struct operands share_of(const struct schedule *schedule, struct operands stretch, int ranks,
                                int rank)
{
    int64_t each = (stretch.count + ranks - 1) / ranks;
    return operands_part(schedule, stretch, rank * each, each);
}

static void collect_results(struct schedule *schedule, const struct team *team,
                            struct operands stretch)
{
    for (int peer = 0; peer < team->size; peer++) {
        struct operands share = share_of(schedule, stretch, team->size, peer);
        if (peer != team->rank)
            schedule_receive(schedule, team, peer,
                             operand_data(schedule, share.output, share.count));
    }
}

/* Each round scatters one stretch of the vector while it gathers the results of the one before. */
void plan_reduce_by_shares(struct schedule *schedule, const struct team *team, int root,
                           struct operands operands)
{
    int size = team->size;
    int64_t each = operands_per_round(schedule, team, size, (operands.count + size - 1) / size);
    bool collecting = root == ROOT_EVERYONE || root == team->rank;
    struct fold fold;
    fold_open(schedule, &fold, team, NULL, size, team->rank, each);
    struct relay relay = {0};
    if (!collecting)
        relay.room = operands_allocate(schedule, 2, each, &relay.stride);

    struct operands previous = {0};
    struct data result = data_of_bytes(NULL, 0);
    for (int64_t round = 0; round == 0 || previous.count; round++) {
        struct operands stretch =
            operands_part(schedule, operands, round * each * size, each * size);
        struct operands own = share_of(schedule, stretch, size, team->rank);
        if (!collecting)
            own.output = relay_place(&relay, round);
        if (collecting)
            collect_results(schedule, team, previous);
        fold_receive(schedule, &fold, own);
        for (int distance = 1; distance < size; distance++) {
            int peer = (team->rank + distance) % size;
            struct operands share = share_of(schedule, stretch, size, peer);
            if (root == ROOT_EVERYONE || root == peer)
                schedule_send(schedule, team, peer, result);
            schedule_send(schedule, team, peer, operand_data(schedule, share.input, share.count));
        }
        schedule_wait(schedule);
        fold_combine(schedule, &fold);
        result = operand_data(schedule, own.output, own.count);
        previous = stretch;
    }
}

static void reduce_within(struct schedule *schedule, const struct team *team, int root,
                          struct operands operands)
{
    if (team->few && !team->oversubscribed && operands_divisible(schedule) &&
        operand_bytes(schedule, operands.count) * (team->size - 1) > SHARES_ROOTED_BYTES)
        plan_reduce_by_shares(schedule, team, root, operands);
    else
        reduce_up_tree(schedule, team, root, operands);
}

static void reduce_by_host(struct schedule *schedule, const struct team *team, int root,
                           struct operands operands)
{
    struct levels levels = team_levels(team, root);
    if (levels.leading && team->rank != root)
        operands.output = operand_allocate(schedule, operands.count);
    if (!node_reduce(schedule, &levels.host, levels.leader, operands))
        reduce_within(schedule, &levels.host, levels.leader, operands);
    operands.input = operands.output;
    if (levels.leading)
        reduce_up_tree(schedule, &levels.leaders, levels.root, operands);
}

void plan_reduce(struct schedule *schedule, const struct team *team, int root,
                 struct operands operands)
{
    if (operands_go_by_host(schedule, team))
        reduce_by_host(schedule, team, root, operands);
    else if (!node_reduce(schedule, team, root, operands))
        reduce_within(schedule, team, root, operands);
}
