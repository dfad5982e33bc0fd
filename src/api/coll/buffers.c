#include "api/coll/buffers.h"

#include "observe/check_buffer.h"

static void check_elements(const void *base, int64_t count, struct datatype *type)
{
    if (type && count) {
        struct data data = data_of(base, count, type);
        check_buffer(&data);
    }
}

static void check_blocks(const struct blocks *blocks, int peers)
{
    if (!blocks->irregular)
        check_elements(blocks->base, blocks->count * (blocks->stride ? peers : 1), blocks->type);
    for (int peer = 0; blocks->irregular && peer < peers; peer++) {
        struct blocks block = blocks_select(blocks, peer);
        check_elements(block.base, block.count, block.type);
    }
}

void check_collective_buffers(const struct collective *call)
{
    const struct comm *comm = call->comm;
    /* The block of a neighbour that does not exist need not exist either. */
    if (call->kind >= COLLECTIVE_NEIGHBOR_ALLGATHER || call->root == ROOT_BESIDE)
        return;
    if (collective_reduces_and_scatters(call->kind)) {
        int64_t count = 0;
        for (int rank = 0; rank < comm->size; rank++)
            count += blocks_count(&call->send, rank);
        check_elements(call->send.base, count, call->send.type);
    } else if (!call->op || call->root != ROOT_HERE) {
        check_blocks(&call->send, comm->remote->size);
    }
    if (call->kind != COLLECTIVE_EXSCAN || comm->rank > 0)
        check_blocks(&call->receive, comm->remote->size);
}
