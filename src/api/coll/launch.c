#include "api/coll/launch.h"

#include "api/coll/buffers.h"
#include "comm/info.h"

struct side_names {
    const char *buffer, *count, *datatype, *counts, *displacements, *datatypes;
};

static const struct side_names send_names = {
    "sendbuf",  "sendcount", "sendtype", "sendcounts", "the array of send displacements",
    "sendtypes"};
static const struct side_names receive_names = {
    "recvbuf",  "recvcount", "recvtype", "recvcounts", "the array of receive displacements",
    "recvtypes"};
static const struct side_names bcast_names = {"buffer", "count", "datatype", NULL, NULL, NULL};

ALWAYS_INLINE int launch_checked(const struct launch *launch, const struct collective *call)
{
    if (unlikely(settings.check))
        check_collective_buffers(call);
    if (launch->form == FORM_BLOCKING)
        return collective_run(call);
    struct info *hints;
    if (launch->form == FORM_PERSISTENT)
        TRY(info_argument(launch->info, &hints));
    *launch->request = request_publish(collective_record(call, launch->form));
    return MPI_SUCCESS;
}

/* Member by member, since zeroing the whole is slow enough to show in a small collective. */
ALWAYS_INLINE void call_init(struct collective *call, const struct launch *launch)
{
    call->kind = launch->kind;
    call->root = 0;
    call->comm = launch->comm;
    call->op = NULL;
    call->send = (struct blocks){0};
    call->receive = (struct blocks){0};
    call->in_place = false;
}

ALWAYS_INLINE int memory_argument(const void *buffer, int64_t count, const struct datatype *type,
                                  const char *name)
{
    if (likely(buffer && buffer != MPI_IN_PLACE && type->predefined && count <= INT32_MAX))
        return MPI_SUCCESS;
    return buffer_argument(buffer, count, type, name);
}

static int counts_argument(struct numbers counts, int length, const char *name)
{
    if (length)
        TRY(pointer_argument(counts.array, name));
    for (int i = 0; i < length; i++)
        if (numbers_at(counts, i) < 0)
            return fail(MPI_ERR_COUNT, "%s[%d] is %lld, but must not be negative", name, i,
                        (long long)numbers_at(counts, i));
    return MPI_SUCCESS;
}

static int irregular_argument(const struct side *side, const struct side_names *names, int peers,
                              struct blocks *blocks)
{
    const struct irregular *irregular = side->irregular;
    *blocks = (struct blocks){.base = (char *)side->buffer, .irregular = irregular};
    TRY(counts_argument(irregular->counts, peers, names->counts));
    if (peers)
        TRY(pointer_argument(irregular->displacements.array, names->displacements));
    if (!irregular->typed)
        TRY(datatype_argument(side->datatype, names->datatype, &blocks->type));
    else if (peers)
        TRY(pointer_argument(irregular->types, names->datatypes));
    for (int i = 0; i < peers; i++) {
        int64_t count = numbers_at(irregular->counts, i);
        struct datatype *type = blocks->type;
        if (!count)
            continue;
        if (irregular->typed)
            TRY(datatype_argument(irregular->types[i], names->datatypes, &type));
        /* With MPI_BOTTOM, a displacement may be the whole address. */
        if (side->buffer || !numbers_at(irregular->displacements, i))
            TRY(memory_argument(side->buffer, count, type, names->buffer));
    }
    return MPI_SUCCESS;
}

/* A buffer that is one block. */
ALWAYS_INLINE int block_argument(const struct side *side, const struct side_names *names,
                                 struct blocks *blocks)
{
    *blocks = (struct blocks){.base = (char *)side->buffer, .count = side->count};
    TRY(count_argument(side->count, names->count));
    TRY(datatype_argument(side->datatype, names->datatype, &blocks->type));
    return memory_argument(side->buffer, side->count, blocks->type, names->buffer);
}

/* A buffer with a block for each of `peers`. */
static int blocks_argument(const struct side *side, const struct side_names *names, int peers,
                           struct blocks *blocks)
{
    if (side->irregular)
        return irregular_argument(side, names, peers, blocks);
    if (!peers)
        return count_argument(side->count, names->count);
    TRY(block_argument(side, names, blocks));
    if (__builtin_mul_overflow(blocks->count, blocks->type->extent, &blocks->stride))
        return fail(MPI_ERR_COUNT, "%s is %lld, and that many extents of %s overflow", names->count,
                    (long long)blocks->count, names->datatype);
    return MPI_SUCCESS;
}

static int root_argument(int root, struct collective *call)
{
    const struct comm *comm = call->comm;
    if (comm->inter && (root == MPI_ROOT || root == MPI_PROC_NULL))
        call->root = root == MPI_ROOT ? ROOT_HERE : ROOT_BESIDE;
    else if (root >= 0 && root < comm->remote->size)
        call->root = root;
    else
        return fail(MPI_ERR_ROOT, "root is %d, but must be from 0 to %d%s", root,
                    comm->remote->size - 1, comm->inter ? ", MPI_ROOT or MPI_PROC_NULL" : "");
    return MPI_SUCCESS;
}

/* An intercommunicator has no such thing, so there the checks of buffers refuse it. */
static bool in_place(const void *buffer, const struct collective *call)
{
    return buffer == MPI_IN_PLACE && !call->comm->inter;
}

static COLD int refuse_alias(void)
{
    return fail(MPI_ERR_BUFFER,
                "sendbuf and recvbuf overlap: to use one buffer, pass MPI_IN_PLACE");
}

/* Looks only at the blocks that this rank passes to itself. */
static int distinct_arguments(const struct collective *call)
{
    if (call->comm->inter)
        return MPI_SUCCESS;
    struct data out = blocks_at(&call->send, call->comm->rank);
    struct data in = blocks_at(&call->receive, call->comm->rank);
    if (out.bytes && in.bytes && out.base == in.base && out.type == in.type)
        return refuse_alias();
    return MPI_SUCCESS;
}

int launch_barrier(const struct launch *launch)
{
    struct collective call;
    call_init(&call, launch);
    call.send.type = datatype_predefined(MPI_BYTE);
    return launch_checked(launch, &call);
}

int launch_bcast(const struct launch *launch, const struct side *data, int root)
{
    struct collective call;
    call_init(&call, launch);
    TRY(root_argument(root, &call));
    if (call.root != ROOT_BESIDE)
        TRY(block_argument(data, &bcast_names, &call.receive));
    call.send = call.receive;
    return launch_checked(launch, &call);
}

/* Checks the side that has a block for each rank, if `has_all`, and the one with our own block, if
 * `has_own`. */
static int all_and_own_arguments(struct collective *call, const struct side *send,
                                 const struct side *receive, bool has_all, bool has_own)
{
    bool scatter = call->kind == COLLECTIVE_SCATTER || call->kind == COLLECTIVE_SCATTERV;
    const struct side *own_side = scatter ? receive : send;
    struct blocks *all = scatter ? &call->send : &call->receive;
    struct blocks *own = scatter ? &call->receive : &call->send;
    if (has_all)
        TRY(blocks_argument(scatter ? send : receive, scatter ? &send_names : &receive_names,
                            call->comm->remote->size, all));
    if (has_all && in_place(own_side->buffer, call)) {
        *own = blocks_select(all, call->comm->rank);
        return MPI_SUCCESS;
    }
    if (has_own)
        TRY(block_argument(own_side, scatter ? &receive_names : &send_names, own));
    return has_all ? distinct_arguments(call) : MPI_SUCCESS;
}

int launch_rooted(const struct launch *launch, const struct side *send, const struct side *receive,
                  int root)
{
    struct collective call;
    call_init(&call, launch);
    TRY(root_argument(root, &call));
    TRY(all_and_own_arguments(&call, send, receive, collective_at_root(&call), call.root >= 0));
    return launch_checked(launch, &call);
}

int launch_allgather(const struct launch *launch, const struct side *send,
                     const struct side *receive)
{
    struct collective call;
    call_init(&call, launch);
    TRY(all_and_own_arguments(&call, send, receive, true, true));
    return launch_checked(launch, &call);
}

int launch_alltoall(const struct launch *launch, const struct side *send,
                    const struct side *receive)
{
    struct collective call;
    call_init(&call, launch);
    int peers = call.comm->remote->size;
    TRY(blocks_argument(receive, &receive_names, peers, &call.receive));
    call.in_place = in_place(send->buffer, &call);
    if (call.in_place) {
        call.send = call.receive;
    } else {
        TRY(blocks_argument(send, &send_names, peers, &call.send));
        TRY(distinct_arguments(&call));
    }
    return launch_checked(launch, &call);
}

int launch_neighbourhood(const struct launch *launch, const struct side *send,
                         const struct side *receive)
{
    const struct neighbours *neighbours = launch->comm->neighbours;
    if (!neighbours)
        return fail(MPI_ERR_TOPOLOGY, "the communicator has no topology, and so no neighbours");
    struct collective call;
    call_init(&call, launch);
    TRY(blocks_argument(send, &send_names, neighbours->destination_count, &call.send));
    TRY(blocks_argument(receive, &receive_names, neighbours->source_count, &call.receive));
    if (call.kind == COLLECTIVE_NEIGHBOR_ALLGATHER || call.kind == COLLECTIVE_NEIGHBOR_ALLGATHERV)
        call.send.stride = 0;
    return launch_checked(launch, &call);
}

/* The rank contributes `sent` elements and gets `received`; -1 where it does not. */
ALWAYS_INLINE int reduction_arguments(struct collective *call, const struct side *send,
                                      void *recvbuf, MPI_Op op, int64_t sent, int64_t received)
{
    struct datatype *type;
    TRY(datatype_argument(send->datatype, "datatype", &type));
    TRY(HANDLE_ARGUMENT(HANDLE_OP, op, "op", &call->op));
    TRY(op_check(call->op, type, false));
    call->send = (struct blocks){(char *)send->buffer, type, send->count, 0, send->irregular, NULL};
    call->receive = (struct blocks){.base = recvbuf, .type = type, .count = MAX(received, 0)};
    if (received >= 0 && in_place(send->buffer, call)) {
        call->send.base = recvbuf;
        return memory_argument(recvbuf, sent, type, "recvbuf");
    }
    if (sent >= 0)
        TRY(memory_argument(send->buffer, sent, type, "sendbuf"));
    if (received >= 0)
        TRY(memory_argument(recvbuf, received, type, "recvbuf"));
    if (unlikely(send->buffer == recvbuf) && sent > 0 && received > 0 && type->size)
        return refuse_alias();
    return MPI_SUCCESS;
}

int launch_reduce(const struct launch *launch, const struct side *send, void *recvbuf, MPI_Op op,
                  int root)
{
    struct collective call;
    call_init(&call, launch);
    TRY(root_argument(root, &call));
    if (call.root != ROOT_BESIDE) {
        TRY(count_argument(send->count, "count"));
        TRY(reduction_arguments(&call, send, recvbuf, op, call.root >= 0 ? send->count : -1,
                                collective_at_root(&call) ? send->count : -1));
    }
    return launch_checked(launch, &call);
}

int launch_reduce_to_all(const struct launch *launch, const struct side *send, void *recvbuf,
                         MPI_Op op)
{
    struct collective call;
    call_init(&call, launch);
    if (call.kind != COLLECTIVE_ALLREDUCE && call.comm->inter)
        return fail(MPI_ERR_COMM, "comm is an intercommunicator, but a scan needs a single group");
    TRY(count_argument(send->count, "count"));
    bool gets_nothing =
        call.kind == COLLECTIVE_EXSCAN && call.comm->rank == 0 && send->buffer != MPI_IN_PLACE;
    /* Such a rank may give any recvbuf, but an alias is refused on all ranks or on none. */
    int64_t received = gets_nothing && recvbuf != send->buffer ? -1 : send->count;
    TRY(reduction_arguments(&call, send, recvbuf, op, send->count, received));
    return launch_checked(launch, &call);
}

int launch_reduce_scatter(const struct launch *launch, const struct side *send, void *recvbuf,
                          MPI_Op op)
{
    struct collective call;
    call_init(&call, launch);
    struct blocks counts = {.count = send->count, .irregular = send->irregular};
    if (send->irregular)
        TRY(counts_argument(send->irregular->counts, call.comm->size, "recvcounts"));
    else
        TRY(count_argument(send->count, "recvcount"));
    int64_t total = 0;
    bool overflows = __builtin_mul_overflow(counts.count, call.comm->size, &total);
    for (int rank = 0; counts.irregular && rank < call.comm->size; rank++)
        overflows |= __builtin_add_overflow(total, blocks_count(&counts, rank), &total);
    if (overflows)
        return fail(MPI_ERR_COUNT, "the counts of all ranks add up to more than 63 bits hold");
    TRY(reduction_arguments(&call, send, recvbuf, op, total,
                            blocks_count(&counts, call.comm->rank)));
    return launch_checked(launch, &call);
}
