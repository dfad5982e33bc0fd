#include "coll/tree.h"

/* A subtree: the ranks from `low` up to `high`. */
struct subtree {
    int low, high, head;
};

/* The subtree below `whole`'s head that holds `rank`. The ranks on each side of the head are cut
 * into equal parts, each headed by its middle rank. */
static struct subtree subtree_holding(struct subtree whole, int rank, int width)
{
    int others = whole.high - whole.low - 1;
    if (others <= width)
        return (struct subtree){rank, rank + 1, rank};
    int each = (others + width - 1) / width;
    int side_low = rank < whole.head ? whole.low : whole.head + 1;
    int side_high = rank < whole.head ? whole.head : whole.high;
    int low = rank - (rank - side_low) % each;
    int high = MIN(low + each, side_high);
    return (struct subtree){low, high, low + (high - low) / 2};
}

void tree_build(struct team_tree *tree, const struct team *team, int root, int width)
{
    struct subtree range = {0, team->size, root};
    tree->deep = team->size - 1 > width;
    tree->parent = -1;
    while (range.head != team->rank) {
        tree->parent = range.head;
        range = subtree_holding(range, team->rank, width);
    }
    tree->size = tree->own = 0;
    for (int rank = range.low; rank < range.high;) {
        struct subtree part = {rank, rank + 1, rank};
        if (rank == range.head)
            tree->own = tree->size;
        else
            part = subtree_holding(range, rank, width);
        tree->starts[tree->size] = rank;
        tree->family[tree->size++] = part.head;
        rank = part.high;
    }
    tree->starts[tree->size] = range.high;
}
