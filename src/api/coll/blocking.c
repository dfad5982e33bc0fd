/* The blocking collectives. */
#include "api/coll/launch.h"
#include "api_calls.h"
#include "coll/short.h"

/* These pass only arguments that are plainly right. All others take the full path, which says what
 * is wrong with them. */

ALWAYS_INLINE bool is_memory(const void *buffer)
{
    return buffer && buffer != MPI_IN_PLACE;
}

ALWAYS_INLINE bool is_rank(int rank, const struct comm *comm)
{
    return (unsigned)rank < (unsigned)comm->size;
}

/* The datatype, if the data can take the short path. */
ALWAYS_INLINE struct datatype *short_datatype(MPI_Count count, MPI_Datatype datatype,
                                              const struct comm *comm)
{
    struct datatype *type = handle_find(HANDLE_DATATYPE, HANDLE_VALUE(datatype));
    bool fits = count > 0 && count <= INT32_MAX && type && type->predefined && type->dense &&
                type->size > 0;
    return fits && short_path_open(comm) ? type : NULL;
}

ALWAYS_INLINE bool short_reduction_of(struct short_reduction *reduction, const void *sendbuf,
                                      void *recvbuf, bool receiving, MPI_Count count,
                                      MPI_Datatype datatype, MPI_Op op, const struct comm *comm)
{
    const void *input = receiving && sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
    *reduction = (struct short_reduction){{input, recvbuf, count},
                                          short_datatype(count, datatype, comm),
                                          handle_find(HANDLE_OP, HANDLE_VALUE(op))};
    return reduction->type && reduction->op && !reduction->op->user_defined && is_memory(input) &&
           (!receiving || (is_memory(recvbuf) && sendbuf != recvbuf)) &&
           op_check(reduction->op, reduction->type, false) == MPI_SUCCESS;
}

/* Both sides must describe their blocks alike, unless this rank has only one side. */
ALWAYS_INLINE bool exchanged_at_once(enum collective_kind kind, const struct side *send,
                                     const struct side *receive, int root, struct comm *comm,
                                     int *error)
{
    const struct side *own = kind == COLLECTIVE_SCATTER ? receive : send;
    const struct datatype *type = short_datatype(own->count, own->datatype, comm);
    if (!type || !is_memory(own->buffer) || !is_rank(root, comm))
        return false;
    int64_t bytes = own->count * type->size;
    if (root == comm->rank) {
        const struct side *all = own == send ? receive : send;
        const void *own_block =
            address_add(all->buffer, kind == COLLECTIVE_ALLTOALL ? 0 : root * bytes);
        if (all->count != own->count || all->datatype != own->datatype || !is_memory(all->buffer) ||
            own_block == own->buffer)
            return false;
    }
    return short_exchange(kind, send->buffer, (void *)receive->buffer, bytes, root, comm, error);
}

/* `root` is this rank in a call that has none. */
ALWAYS_INLINE int exchange(enum collective_kind kind, const struct side *send,
                           const struct side *receive, int root, struct comm *comm)
{
    int error;
    if (exchanged_at_once(kind, send, receive, root, comm, &error))
        return error;
    struct side sent = *send, received = *receive; /* so that the short path need not store them */
    if (kind == COLLECTIVE_ALLGATHER)
        return launch_allgather(BLOCKING(kind, comm), &sent, &received);
    if (kind == COLLECTIVE_ALLTOALL)
        return launch_alltoall(BLOCKING(kind, comm), &sent, &received);
    return launch_rooted(BLOCKING(kind, comm), &sent, &received, root);
}

int api_barrier(struct comm *comm)
{
    if (likely(short_path_open(comm)))
        return short_barrier(comm);
    return launch_barrier(BLOCKING(COLLECTIVE_BARRIER, comm));
}

int api_bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, struct comm *comm)
{
    const struct datatype *type = short_datatype(count, datatype, comm);
    if (type && is_memory(buffer) && is_rank(root, comm))
        return short_bcast(buffer, count * type->size, root, comm);
    return launch_bcast(BLOCKING(COLLECTIVE_BCAST, comm), REGULAR(buffer, count, datatype), root);
}

int api_gather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
               MPI_Count recvcount, MPI_Datatype recvtype, int root, struct comm *comm)
{
    return exchange(COLLECTIVE_GATHER, REGULAR(sendbuf, sendcount, sendtype),
                    REGULAR(recvbuf, recvcount, recvtype), root, comm);
}

int api_gatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                struct numbers recvcounts, struct numbers displs, MPI_Datatype recvtype, int root,
                struct comm *comm)
{
    return launch_rooted(BLOCKING(COLLECTIVE_GATHERV, comm), REGULAR(sendbuf, sendcount, sendtype),
                         VARYING(recvbuf, recvcounts, displs, recvtype), root);
}

int api_scatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                MPI_Count recvcount, MPI_Datatype recvtype, int root, struct comm *comm)
{
    return exchange(COLLECTIVE_SCATTER, REGULAR(sendbuf, sendcount, sendtype),
                    REGULAR(recvbuf, recvcount, recvtype), root, comm);
}

int api_scatterv(const void *sendbuf, struct numbers sendcounts, struct numbers displs,
                 MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                 int root, struct comm *comm)
{
    return launch_rooted(BLOCKING(COLLECTIVE_SCATTERV, comm),
                         VARYING(sendbuf, sendcounts, displs, sendtype),
                         REGULAR(recvbuf, recvcount, recvtype), root);
}

int api_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, struct comm *comm)
{
    return exchange(COLLECTIVE_ALLGATHER, REGULAR(sendbuf, sendcount, sendtype),
                    REGULAR(recvbuf, recvcount, recvtype), comm->rank, comm);
}

int api_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   struct numbers recvcounts, struct numbers displs, MPI_Datatype recvtype,
                   struct comm *comm)
{
    return launch_allgather(BLOCKING(COLLECTIVE_ALLGATHERV, comm),
                            REGULAR(sendbuf, sendcount, sendtype),
                            VARYING(recvbuf, recvcounts, displs, recvtype));
}

int api_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 MPI_Count recvcount, MPI_Datatype recvtype, struct comm *comm)
{
    return exchange(COLLECTIVE_ALLTOALL, REGULAR(sendbuf, sendcount, sendtype),
                    REGULAR(recvbuf, recvcount, recvtype), comm->rank, comm);
}

int api_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  MPI_Datatype sendtype, void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, MPI_Datatype recvtype, struct comm *comm)
{
    return launch_alltoall(BLOCKING(COLLECTIVE_ALLTOALLV, comm),
                           VARYING(sendbuf, sendcounts, sdispls, sendtype),
                           VARYING(recvbuf, recvcounts, rdispls, recvtype));
}

int api_alltoallw(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  const MPI_Datatype sendtypes[], void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, const MPI_Datatype recvtypes[], struct comm *comm)
{
    return launch_alltoall(BLOCKING(COLLECTIVE_ALLTOALLW, comm),
                           TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                           TYPED(recvbuf, recvcounts, rdispls, recvtypes));
}

int api_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
               MPI_Op op, int root, struct comm *comm)
{
    struct short_reduction reduction;
    if (is_rank(root, comm) && short_reduction_of(&reduction, sendbuf, recvbuf, root == comm->rank,
                                                  count, datatype, op, comm))
        return short_reduce(&reduction, root, comm);
    return launch_reduce(BLOCKING(COLLECTIVE_REDUCE, comm), REGULAR(sendbuf, count, datatype),
                         recvbuf, op, root);
}

int api_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                  MPI_Op op, struct comm *comm)
{
    struct short_reduction reduction;
    if (short_reduction_of(&reduction, sendbuf, recvbuf, true, count, datatype, op, comm))
        return short_allreduce(&reduction, comm);
    return launch_reduce_to_all(BLOCKING(COLLECTIVE_ALLREDUCE, comm),
                                REGULAR(sendbuf, count, datatype), recvbuf, op);
}

int api_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                             MPI_Datatype datatype, MPI_Op op, struct comm *comm)
{
    return launch_reduce_scatter(BLOCKING(COLLECTIVE_REDUCE_SCATTER_BLOCK, comm),
                                 REGULAR(sendbuf, recvcount, datatype), recvbuf, op);
}

int api_reduce_scatter(const void *sendbuf, void *recvbuf, struct numbers recvcounts,
                       MPI_Datatype datatype, MPI_Op op, struct comm *comm)
{
    return launch_reduce_scatter(BLOCKING(COLLECTIVE_REDUCE_SCATTER, comm),
                                 VARYING(sendbuf, recvcounts, addresses(NULL), datatype), recvbuf,
                                 op);
}

int api_scan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
             struct comm *comm)
{
    return launch_reduce_to_all(BLOCKING(COLLECTIVE_SCAN, comm), REGULAR(sendbuf, count, datatype),
                                recvbuf, op);
}

int api_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
               MPI_Op op, struct comm *comm)
{
    return launch_reduce_to_all(BLOCKING(COLLECTIVE_EXSCAN, comm),
                                REGULAR(sendbuf, count, datatype), recvbuf, op);
}

int api_neighbor_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                           void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                           struct comm *comm)
{
    return launch_neighbourhood(BLOCKING(COLLECTIVE_NEIGHBOR_ALLGATHER, comm),
                                REGULAR(sendbuf, sendcount, sendtype),
                                REGULAR(recvbuf, recvcount, recvtype));
}

int api_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                            void *recvbuf, struct numbers recvcounts, struct numbers displs,
                            MPI_Datatype recvtype, struct comm *comm)
{
    return launch_neighbourhood(BLOCKING(COLLECTIVE_NEIGHBOR_ALLGATHERV, comm),
                                REGULAR(sendbuf, sendcount, sendtype),
                                VARYING(recvbuf, recvcounts, displs, recvtype));
}

int api_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                          void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                          struct comm *comm)
{
    return launch_neighbourhood(BLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALL, comm),
                                REGULAR(sendbuf, sendcount, sendtype),
                                REGULAR(recvbuf, recvcount, recvtype));
}

int api_neighbor_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                           MPI_Datatype sendtype, void *recvbuf, struct numbers recvcounts,
                           struct numbers rdispls, MPI_Datatype recvtype, struct comm *comm)
{
    return launch_neighbourhood(BLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALLV, comm),
                                VARYING(sendbuf, sendcounts, sdispls, sendtype),
                                VARYING(recvbuf, recvcounts, rdispls, recvtype));
}

int api_neighbor_alltoallw(const void *sendbuf, struct numbers sendcounts, const MPI_Aint sdispls[],
                           const MPI_Datatype sendtypes[], void *recvbuf, struct numbers recvcounts,
                           const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                           struct comm *comm)
{
    return launch_neighbourhood(BLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALLW, comm),
                                TYPED(sendbuf, sendcounts, addresses(sdispls), sendtypes),
                                TYPED(recvbuf, recvcounts, addresses(rdispls), recvtypes));
}
