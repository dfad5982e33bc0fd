/* A tree over a team, from any root. Every subtree holds consecutive ranks, so reducing up the tree
 * keeps rank order. */
#pragma once

#include "coll/team.h"
#include "coll/tuning.h"

/* A rank has at most one child more than the tree's width. */
enum { TREE_FAMILY_MOST = EXCHANGE_WINDOW + 2 };
_Static_assert(TREE_WIDTH_OVERSUBSCRIBED + 2 <= TREE_FAMILY_MOST && FEW_RANKS <= EXCHANGE_WINDOW,
               "no tree is wider than a window");

/* One rank's part of it. */
struct team_tree {
    int parent;                       /* -1 at the root */
    bool deep;                        /* some rank has both a parent and children */
    int size, own;                    /* of `family`, and our place there */
    int family[TREE_FAMILY_MOST];     /* our children and we, in rank order */
    int starts[TREE_FAMILY_MOST + 1]; /* the first rank that each stands for, and then the end */
};

/* The width that suits a message of this size. */
static inline int tree_width(const struct team *team, int64_t bytes)
{
    if (team->few)
        return MAX(FEW_RANKS, team->size);
    if (bytes > TREE_SMALL_BYTES)
        return TREE_WIDTH_LARGE;
    return team->oversubscribed ? TREE_WIDTH_OVERSUBSCRIBED : TREE_WIDTH_SMALL;
}

void tree_build(struct team_tree *tree, const struct team *team, int root, int width);
