/* A tree over a team, from any root. Every subtree holds consecutive ranks, so reducing up the tree
 * keeps rank order. */
#pragma once

#include "coll/team.h"
#include "coll/tuning.h"

/* One rank's part of it. */
struct tree {
    int parent;    /* -1 at the root */
    bool deep;     /* some rank has both a parent and children */
    int size, own; /* of `family`, and our place there */
    int family[MAX(TREE_WIDTH_CROWDED, FEW_RANKS) + 2]; /* our children and we, in rank order */
};

/* The width that suits a message of this size. */
static inline int tree_width(const struct team *team, int64_t bytes)
{
    if (team->few)
        return FEW_RANKS;
    if (bytes > TREE_SMALL_BYTES)
        return TREE_WIDTH_LARGE;
    return team->oversubscribed ? TREE_WIDTH_CROWDED : TREE_WIDTH_SMALL;
}

/* A rank has at most `width` + 1 children. */
void tree_build(struct tree *tree, const struct team *team, int root, int width);
