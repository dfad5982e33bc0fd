/* A collective call whose arguments have been checked, and running it in any of the three forms. */
#pragma once

#include "base/handle.h"
#include "base/numbers.h"
#include "coll/team.h"
#include "datatype/op.h"

enum collective_kind {
    COLLECTIVE_BARRIER,
    COLLECTIVE_BCAST,
    COLLECTIVE_GATHER,
    COLLECTIVE_GATHERV,
    COLLECTIVE_SCATTER,
    COLLECTIVE_SCATTERV,
    COLLECTIVE_ALLGATHER,
    COLLECTIVE_ALLGATHERV,
    COLLECTIVE_ALLTOALL,
    COLLECTIVE_ALLTOALLV,
    COLLECTIVE_ALLTOALLW,
    COLLECTIVE_REDUCE,
    COLLECTIVE_ALLREDUCE,
    COLLECTIVE_REDUCE_SCATTER_BLOCK,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_SCAN,
    COLLECTIVE_EXSCAN,
    COLLECTIVE_SHARE, /* see coll_ishare_from_leader() */
    COLLECTIVE_NEIGHBOR_ALLGATHER,
    COLLECTIVE_NEIGHBOR_ALLGATHERV,
    COLLECTIVE_NEIGHBOR_ALLTOALL,
    COLLECTIVE_NEIGHBOR_ALLTOALLV,
    COLLECTIVE_NEIGHBOR_ALLTOALLW,
};

/* The arrays of a call whose name ends in v or w. Displacements are in bytes if it is `typed`,
 * and otherwise in extents. */
struct irregular {
    struct numbers counts, displacements;
    const MPI_Datatype *types;
    bool typed;
};

/* A buffer as one block for each peer. All zeroes is a buffer that this rank does not use. */
struct blocks {
    char *base;
    struct datatype *type;
    int64_t count;
    int64_t stride; /* in bytes; 0 if one block serves every peer */
    const struct irregular *irregular;
    const struct data *listed; /* if set, the blocks themselves, which replace all of the above */
};

static inline struct blocks blocks_of_bytes(const void *base, int64_t bytes, int64_t stride)
{
    return (struct blocks){.base = (char *)base,
                           .type = datatype_predefined(MPI_BYTE),
                           .count = bytes,
                           .stride = stride};
}

/* In the root's group of an intercommunicator: MPI_ROOT and MPI_PROC_NULL. */
enum { ROOT_HERE = -2, ROOT_BESIDE = -1 };

/* MPI_IN_PLACE has been resolved: this rank's block in `send` is then its block in `receive`. A
 * broadcast has its buffer in both. In a reduce-scatter `send` has the blocks of this rank's group,
 * with counts only: they follow each other. */
struct collective {
    enum collective_kind kind;
    int root;
    struct comm *comm;
    struct op *op; /* NULL unless it is a reduction */
    struct blocks send, receive;
    bool in_place; /* of an all-to-all */
};

static inline bool collective_at_root(const struct collective *call)
{
    return call->root == (call->comm->inter ? ROOT_HERE : call->comm->rank);
}

static inline bool collective_reduces_and_scatters(enum collective_kind kind)
{
    return kind == COLLECTIVE_REDUCE_SCATTER || kind == COLLECTIVE_REDUCE_SCATTER_BLOCK;
}

static inline int64_t blocks_count(const struct blocks *blocks, int index)
{
    return blocks->irregular ? numbers_at(blocks->irregular->counts, index) : blocks->count;
}

/* The block by itself, as one that serves every peer. */
static inline struct blocks blocks_select(const struct blocks *blocks, int index)
{
    const struct irregular *irregular = blocks->irregular;
    struct blocks block = {
        .base = blocks->base, .type = blocks->type, .count = blocks_count(blocks, index)};
    int64_t offset = index * blocks->stride;
    if (irregular && block.count) {
        offset = numbers_at(irregular->displacements, index);
        if (irregular->typed)
            block.type = handle_find(HANDLE_DATATYPE, HANDLE_VALUE(irregular->types[index]));
        else
            offset *= block.type->extent;
    }
    block.base = address_add(block.base, offset);
    return block;
}

static inline struct data blocks_at(const struct blocks *blocks, int index)
{
    if (blocks->listed)
        return blocks->listed[index];
    struct blocks block = blocks_select(blocks, index);
    return block.count ? data_of(block.base, block.count, block.type) : data_of_bytes(NULL, 0);
}

int collective_run(const struct collective *call);

/* The request of a non-blocking collective has started; that of a persistent one has not. */
struct request *collective_record(const struct collective *call, enum form form);
