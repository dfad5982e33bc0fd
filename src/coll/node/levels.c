#include "coll/node/levels.h"

#include "coll/node/stage.h"

static struct team circle_team(const struct team *host, const struct circle *circle)
{
    struct team team = *host;
    team.size = circle->size;
    team.rank = circle->own;
    team.seats = circle->seats;
    team.few = true;
    team.node = NULL;
    return team;
}

/* Whether all of the highest circle work out an allreduce, or else its head alone. */
static bool top_shares_result(const struct node *node, const struct circle *top, int64_t bytes)
{
    if (node_chains(node->shape, top->size, bytes))
        return false;
    return top->size <= node_choices.flat_ranks[node->shape] ||
           bytes > node_choices.shares_bytes[true][node->shape];
}

static void reduce_by_messages(struct schedule *schedule, const struct team *host,
                               const struct family *family, bool to_all, struct operands operands)
{
    int down_from = family->circle_count - 1;
    for (int i = 0; i < family->circle_count; i++) {
        const struct circle *circle = &family->circles[i];
        struct team team = circle_team(host, circle);
        bool top = circle->level == host->node->hierarchy->depth - 1;
        if (to_all && top &&
            (team.size <= FEW_RANKS ||
             operand_bytes(schedule, operands.count) > SHARES_MANY_BYTES)) {
            plan_allreduce(schedule, &team, operands);
            down_from--;
        } else {
            plan_reduce(schedule, &team, circle->head, operands);
        }
        operands.input = operands.output;
    }
    for (int i = down_from; to_all && i >= 0; i--) {
        struct team team = circle_team(host, &family->circles[i]);
        plan_bcast(schedule, &team, family->circles[i].head,
                   operand_data(schedule, operands.output, operands.count));
    }
}

static void reduce_in_arena(struct schedule *schedule, const struct node *node,
                            const struct family *family, bool to_all, struct operands operands)
{
    int64_t bytes = operand_bytes(schedule, operands.count);
    int depth = node->hierarchy->depth, parent = family->parent;
    struct seats children = family->children;
    for (int i = 0; i < family->circle_count; i++) {
        const struct circle *circle = &family->circles[i];
        bool shared =
            to_all && circle->level == depth - 1 && top_shares_result(node, circle, bytes);
        node_combine(schedule, circle, operands, shared);
        operands.input = operands.output;
        if (shared) {
            children.count -= parent < 0 ? circle->size - 1 : 0;
            parent = -1;
        }
    }
    schedule->round += (uint64_t)depth * ROUNDS_A_STAGE;
    if (to_all && (parent >= 0 || children.count))
        node_spread(schedule, parent, children, data_of_bytes(operands.output, bytes));
}

bool node_reduce(struct schedule *schedule, const struct team *team, int root,
                 struct operands operands)
{
    bool to_all = root == ROOT_EVERYONE;
    int64_t bytes = operand_bytes(schedule, operands.count);
    bool predefined = operands_divisible(schedule);
    bool in_arena = (predefined || !schedule->op) && schedule->type->dense &&
                    node_takes(schedule, team, to_all ? NODE_ALLREDUCE : NODE_REDUCE, bytes);
    if (!in_arena && (!team->node || team->few || !predefined || !bytes))
        return false;
    const struct family *family = node_family(team->node, to_all ? 0 : root);
    if (!to_all && family->parent >= 0 && family->children.count)
        operands.output = operand_allocate(schedule, operands.count);
    if (in_arena)
        reduce_in_arena(schedule, team->node, family, to_all, operands);
    else
        reduce_by_messages(schedule, team, family, to_all, operands);
    return true;
}

bool node_bcast(struct schedule *schedule, const struct team *team, int root, struct data data)
{
    if (!node_takes(schedule, team, NODE_BCAST, data.bytes))
        return false;
    const struct family *family = node_family(team->node, root);
    node_spread(schedule, family->parent, family->children, data);
    return true;
}
