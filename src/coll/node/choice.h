/* Which collectives of a host use an arena, and how. All of it must be the same on every rank. None
 * of it changes the bits of a reduction. */
#pragma once

#include "coll/collective.h"
#include "coll/node/arena.h"

enum node_work {
    NODE_BCAST,
    NODE_REDUCE,
    NODE_ALLREDUCE, /* and the barrier */
    NODE_REDUCE_SCATTER,
    NODE_ALLGATHER,
    NODE_ALLTOALL,
    NODE_GATHER, /* and the scatter */
    NODE_WORKS
};

/* Of the calls that exchange blocks; NODE_WORKS for others. Only a root knows the sizes in a
 * gatherv or scatterv, and only each pair in an alltoallv, so the ranks could not agree on the
 * steps. */
static inline enum node_work node_work_of(enum collective_kind kind)
{
    if (kind == COLLECTIVE_GATHER || kind == COLLECTIVE_SCATTER)
        return NODE_GATHER;
    if (kind == COLLECTIVE_ALLGATHER || kind == COLLECTIVE_ALLGATHERV)
        return NODE_ALLGATHER;
    if (kind == COLLECTIVE_REDUCE_SCATTER_BLOCK)
        return NODE_REDUCE_SCATTER;
    return kind == COLLECTIVE_ALLTOALL ? NODE_ALLTOALL : NODE_WORKS;
}

enum node_shape { NODE_PAIR, NODE_MANY, NODE_OVERSUBSCRIBED, NODE_SHAPES };

extern struct node_choices {
    /* The largest block that uses an arena. Larger ones go as messages. */
    int64_t most_bytes[NODE_WORKS][NODE_SHAPES];
    /* Above this each rank of a circle reduces one share of the vector: to a root, and to all. */
    int64_t shares_bytes[2][NODE_SHAPES];
    /* Where ranks take turns on the cores anyway, a vector that has this much for each member of a
     * circle is reduced along a chain, which moves the fewest bytes. */
    int64_t chain_bytes;
    /* A long block is cut into about `steps` posts, within these limits. */
    int64_t steps, least_post_bytes[NODE_SHAPES], most_post_bytes[NODE_SHAPES];
    /* Up to this many ranks all watch each other's flags. More report to a head, which answers. */
    int flat_ranks[NODE_SHAPES];
    /* A non-blocking collective is woken by frames, so with less data than this it sends that. */
    int64_t nonblocking_least_bytes;
    /* A communicator gets its arenas after this many blocking collectives. */
    uint64_t warm_up;
    /* The most communicators that have arenas in one rank. */
    int most_communicators;
} node_choices;

/* The bytes in each post of a block of `total` bytes: all of it, or a multiple of a cache line. */
static inline int64_t node_post_bytes(enum node_shape shape, int64_t total)
{
    int64_t least = node_choices.least_post_bytes[shape];
    if (likely(total <= least))
        return total;
    int64_t bytes = ROUND_UP(total / node_choices.steps, CACHE_LINE);
    return MIN(MAX(bytes, least), node_choices.most_post_bytes[shape]);
}

static inline bool node_chains(enum node_shape shape, int size, int64_t bytes)
{
    return shape == NODE_OVERSUBSCRIBED && size > 2 && bytes >= size * node_choices.chain_bytes;
}

/* The largest block that one circle of `size` ranks handles in one step, with everyone watching the
 * flags that they need themselves; or -1. */
int64_t node_one_step_bytes(enum node_work work, enum node_shape shape, int size);
