#include "coll/node/choice.h"

/* A stage has ROUNDS_A_STAGE steps, which at 8 KiB a step cover this. */
#define ALL (16384 * MIB)

/* clang-format off */
struct node_choices node_choices = {
    .most_bytes = {
        /*                       two ranks  more ranks  oversubscribed */
        [NODE_BCAST] =          {128 * KIB, ALL,        ALL},
        [NODE_REDUCE] =         {ALL,       ALL,        ALL},
        [NODE_ALLREDUCE] =      {ALL,       ALL,        ALL},
        [NODE_REDUCE_SCATTER] = {1024 * MIB, 1024 * MIB, 1024 * MIB},
        [NODE_ALLGATHER] =      {1024 * MIB, 1024 * MIB, 1024 * MIB},
        [NODE_ALLTOALL] =       {8 * KIB,   16 * KIB,   64 * KIB},
        [NODE_GATHER] =         {16 * KIB,  16 * KIB,   16 * KIB},
    },
    .shares_bytes = {
        /* to a root */         {ALL,       16 * KIB,   ALL},
        /* to all */            {ALL,       2 * KIB,    8 * KIB},
    },
    .chain_bytes = 32 * KIB,
    .steps = 4,
    .least_post_bytes =         {16 * KIB,  16 * KIB,   64 * KIB},
    .most_post_bytes =          {64 * KIB,  64 * KIB,   64 * KIB},
    .flat_ranks =               {2,         4,          ARENA_SEATS_MOST},
    .nonblocking_least_bytes = 32 * KIB,
    .warm_up = 16,
    .most_communicators = 16,
};
/* clang-format on */

int64_t node_one_step_bytes(enum node_work work, enum node_shape shape, int size)
{
    bool rooted = work == NODE_BCAST || work == NODE_REDUCE || work == NODE_GATHER;
    if (!rooted && size > node_choices.flat_ranks[shape])
        return -1;
    int64_t bytes = MIN(node_choices.most_bytes[work][shape], node_choices.least_post_bytes[shape]);
    if (work == NODE_REDUCE || work == NODE_ALLREDUCE)
        return MIN(bytes, node_choices.shares_bytes[work == NODE_ALLREDUCE][shape]);
    return work == NODE_BCAST || work == NODE_ALLGATHER ? bytes
                                                        : MIN(bytes, ARENA_POST_BYTES / size);
}
