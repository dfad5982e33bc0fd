/* Spreading a request over a range of ranks, so that each rank talks to only a few others.
 *
 * A range is cut into a few branches. The first rank of each is asked on behalf of its branch, and
 * cuts up the rest in the same way. If it has exited, the next rank takes its place. */
#pragma once

#include "base/base.h"

enum { TREE_FAN_OUT = 8 };

/* The ranks from `head` up to but not including `end`. It is empty once it has answered. */
struct tree_branch {
    int head, end;
};

struct rank_tree {
    void (*ask)(struct rank_tree *tree, struct tree_branch branch);
    struct tree_branch branches[TREE_FAN_OUT];
};

/* Whether this rank knows that the other has exited. */
bool tree_rank_is_gone(int rank);

/* Cuts up the range, and asks each branch. */
void tree_spread(struct rank_tree *tree, int first, int end);

/* The branch that this process has yet to answer for, or NULL. */
struct tree_branch *tree_branch_of(struct rank_tree *tree, int process);

/* A process has exited. Returns whether it was the head of a branch. */
bool tree_pass_over(struct rank_tree *tree, int process);

bool tree_answered(const struct rank_tree *tree);
