/* Every threshold that chooses or shapes an algorithm. Each is compared only with figures that are
 * the same on all ranks, such as packed bytes and team sizes, unless it says otherwise. */
#pragma once

#include "base/base.h"

/* Up to this many ranks, everyone talks straight to everyone: one round beats fewer messages. */
#define FEW_RANKS 8
#define FEW_RANKS_ON_NETWORK 3

/* The most peers that a rank addresses at once. */
#define EXCHANGE_WINDOW 32

/* Children of a rank in a tree of many ranks. */
#define TREE_WIDTH_SMALL 4
#define TREE_WIDTH_OVERSUBSCRIBED 32 /* every level costs a turn on a core */
#define TREE_WIDTH_LARGE 2
#define TREE_SMALL_BYTES (8 * KIB)
#define TREE_SEGMENT_BYTES (128 * KIB)

/* Above these sizes each rank reduces only its own share of the vector. */
#define SHARES_PAIR_BYTES (128 * KIB)
#define SHARES_FEW_BYTES (16 * KIB) /* divided by the number of ranks beyond two */
#define SHARES_MANY_BYTES (16 * KIB)
#define SHARES_ROOTED_BYTES (256 * KIB) /* divided by the number of ranks beyond one */

/* What one round of a reduction takes in from all ranks, so that it is still cached when used. */
#define ROUND_BYTES (256 * KIB)
#define ROUND_BYTES_IF_SLOW (512 * KIB) /* where a round costs a network's latency, or a turn */
#define PIECE_LEAST_BYTES (32 * KIB)

/* Many ranks reduce a vector up to this size at one of them, which then scatters it. */
#define REDUCE_SCATTER_SMALL_BYTES (64 * KIB)

/* Blocks up to these sizes are bundled and relayed, which trades copies for messages. */
#define BUNDLE_ROOTED_BYTES (16 * KIB)
#define BUNDLE_ROOTED_TOTAL_BYTES (128 * MIB) /* of all ranks; a child of the root relays 1/32 */
#define BUNDLE_ALLTOALL_BYTES (2 * KIB)
#define BUNDLE_LEADER_BYTES (32 * MIB) /* all that a leader may relay in an all-to-all */
#define BRUCK_BYTES 256
#define BRUCK_LEAST_RANKS 17

/* These may differ between ranks. */
#define INPUT_COPY_BYTES (16 * KIB)   /* the largest send block that a start copies: see inputs.h */
#define IN_PLACE_WINDOW_BYTES MIB     /* what an all-to-all in place sets aside at once */
#define LAZY_RECEIVE_BYTES (4 * KIB)  /* so small that posting the receive early gains nothing */
#define SCRATCH_STACK_BYTES (4 * KIB) /* of a blocking collective */
#define SCRATCH_KEPT_BYTES (16 * MIB) /* between calls */
