#include "diagnose/tree.h"

#include "endpoint/endpoint.h"

bool tree_rank_is_gone(int rank)
{
    const struct endpoint *endpoint = endpoint_find(rank);
    return endpoint && endpoint_ended(endpoint);
}

static void branch_ask(struct rank_tree *tree, struct tree_branch *branch)
{
    while (branch->head < branch->end && endpoint_ended(endpoint_of(branch->head)))
        branch->head++;
    if (branch->head < branch->end)
        tree->ask(tree, *branch);
}

void tree_spread(struct rank_tree *tree, int first, int end)
{
    int64_t count = end - first;
    for (int i = 0; i < TREE_FAN_OUT; i++)
        tree->branches[i] = (struct tree_branch){first + (int)(count * i / TREE_FAN_OUT),
                                                 first + (int)(count * (i + 1) / TREE_FAN_OUT)};
    for (int i = 0; i < TREE_FAN_OUT; i++)
        branch_ask(tree, &tree->branches[i]);
}

struct tree_branch *tree_branch_of(struct rank_tree *tree, int process)
{
    for (int i = 0; i < TREE_FAN_OUT; i++)
        if (tree->branches[i].head == process && process < tree->branches[i].end)
            return &tree->branches[i];
    return NULL;
}

bool tree_pass_over(struct rank_tree *tree, int process)
{
    struct tree_branch *branch = tree_branch_of(tree, process);
    if (branch)
        branch_ask(tree, branch);
    return branch;
}

bool tree_answered(const struct rank_tree *tree)
{
    for (int i = 0; i < TREE_FAN_OUT; i++)
        if (tree->branches[i].head < tree->branches[i].end)
            return false;
    return true;
}
