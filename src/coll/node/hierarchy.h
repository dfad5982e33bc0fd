/* The levels of a host's ranks. Ranks that share a cache form circles at the lowest level, and one
 * of each circle heads it and joins a circle of the next level: within a NUMA node, then a socket,
 * then the host. The root heads every circle that it is in.
 *
 * The circles and their order do not depend on the root, so they fix the order of a reduction. */
#pragma once

#include "coll/node/arena.h"
#include "coll/node/domain.h"
#include "coll/tuning.h"

enum { CIRCLE_MOST = TREE_WIDTH_OVERSUBSCRIBED };

struct circle {
    int level;
    int size, own, head; /* the last two are indexes into `seats` */
    uint16_t seats[CIRCLE_MOST];
    uint16_t others[CIRCLE_MOST - 1]; /* the same without ours */
};

/* One rank's part of the hierarchy, for one root. */
struct family {
    int parent;            /* a seat, or -1 at the root */
    struct seats children; /* the other members of the circles that we head, lowest level first */
    int circle_count;
    struct circle circles[]; /* that we are in, lowest level first */
};

struct hierarchy {
    int size, own;
    int depth;
    uint16_t *order;          /* the seats, sorted by where they run */
    uint8_t *divides;         /* for each of those, at how many levels a new circle begins there */
    struct family **families; /* by root, each made when it is first needed */
};

/* `domains` has one for each seat, or is NULL if they are not known. No circle exceeds `width`. */
struct hierarchy *hierarchy_new(int size, int own, const struct domain *domains, int width);
void hierarchy_free(struct hierarchy *hierarchy);

struct family *family_new(const struct hierarchy *hierarchy, int root);

static inline const struct family *hierarchy_family(struct hierarchy *hierarchy, int root)
{
    if (unlikely(!hierarchy->families[root]))
        hierarchy->families[root] = family_new(hierarchy, root);
    return hierarchy->families[root];
}

static inline struct seats circle_others(const struct circle *circle)
{
    return (struct seats){circle->others, circle->size - 1};
}
