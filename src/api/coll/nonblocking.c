/* The non-blocking collectives. */
#include "api/coll/launch.h"
#include "api_calls.h"

int api_ibarrier(struct comm *comm, MPI_Request *request)
{
    TRY(launch_barrier(NONBLOCKING(COLLECTIVE_BARRIER, comm, request)));
    context_note_barrier(comm->contexts[CONTEXT_POINT_TO_POINT], HANDLE_VALUE(*request));
    return MPI_SUCCESS;
}

int api_ibcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, struct comm *comm,
               MPI_Request *request)
{
    return launch_bcast(NONBLOCKING(COLLECTIVE_BCAST, comm, request),
                        REGULAR(buffer, count, datatype), root);
}

int api_igather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                MPI_Count recvcount, MPI_Datatype recvtype, int root, struct comm *comm,
                MPI_Request *request)
{
    return launch_rooted(NONBLOCKING(COLLECTIVE_GATHER, comm, request),
                         REGULAR(sendbuf, sendcount, sendtype),
                         REGULAR(recvbuf, recvcount, recvtype), root);
}

int api_igatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 struct numbers recvcounts, struct numbers displs, MPI_Datatype recvtype, int root,
                 struct comm *comm, MPI_Request *request)
{
    return launch_rooted(NONBLOCKING(COLLECTIVE_GATHERV, comm, request),
                         REGULAR(sendbuf, sendcount, sendtype),
                         VARYING(recvbuf, recvcounts, displs, recvtype), root);
}

int api_iscatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 MPI_Count recvcount, MPI_Datatype recvtype, int root, struct comm *comm,
                 MPI_Request *request)
{
    return launch_rooted(NONBLOCKING(COLLECTIVE_SCATTER, comm, request),
                         REGULAR(sendbuf, sendcount, sendtype),
                         REGULAR(recvbuf, recvcount, recvtype), root);
}

int api_iscatterv(const void *sendbuf, struct numbers sendcounts, struct numbers displs,
                  MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int root, struct comm *comm, MPI_Request *request)
{
    return launch_rooted(NONBLOCKING(COLLECTIVE_SCATTERV, comm, request),
                         VARYING(sendbuf, sendcounts, displs, sendtype),
                         REGULAR(recvbuf, recvcount, recvtype), root);
}

int api_iallgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, struct comm *comm,
                   MPI_Request *request)
{
    return launch_allgather(NONBLOCKING(COLLECTIVE_ALLGATHER, comm, request),
                            REGULAR(sendbuf, sendcount, sendtype),
                            REGULAR(recvbuf, recvcount, recvtype));
}

int api_iallgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    struct numbers recvcounts, struct numbers displs, MPI_Datatype recvtype,
                    struct comm *comm, MPI_Request *request)
{
    return launch_allgather(NONBLOCKING(COLLECTIVE_ALLGATHERV, comm, request),
                            REGULAR(sendbuf, sendcount, sendtype),
                            VARYING(recvbuf, recvcounts, displs, recvtype));
}

int api_ialltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, struct comm *comm,
                  MPI_Request *request)
{
    return launch_alltoall(NONBLOCKING(COLLECTIVE_ALLTOALL, comm, request),
                           REGULAR(sendbuf, sendcount, sendtype),
                           REGULAR(recvbuf, recvcount, recvtype));
}

int api_ialltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                   MPI_Datatype sendtype, void *recvbuf, struct numbers recvcounts,
                   struct numbers rdispls, MPI_Datatype recvtype, struct comm *comm,
                   MPI_Request *request)
{
    return launch_alltoall(NONBLOCKING(COLLECTIVE_ALLTOALLV, comm, request),
                           VARYING(sendbuf, sendcounts, sdispls, sendtype),
                           VARYING(recvbuf, recvcounts, rdispls, recvtype));
}

int api_ialltoallw(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                   const MPI_Datatype sendtypes[], void *recvbuf, struct numbers recvcounts,
                   struct numbers rdispls, const MPI_Datatype recvtypes[], struct comm *comm,
                   MPI_Request *request)
{
    return launch_alltoall(NONBLOCKING(COLLECTIVE_ALLTOALLW, comm, request),
                           TYPED(sendbuf, sendcounts, sdispls, sendtypes),
                           TYPED(recvbuf, recvcounts, rdispls, recvtypes));
}

int api_ireduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                MPI_Op op, int root, struct comm *comm, MPI_Request *request)
{
    return launch_reduce(NONBLOCKING(COLLECTIVE_REDUCE, comm, request),
                         REGULAR(sendbuf, count, datatype), recvbuf, op, root);
}

int api_iallreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, struct comm *comm, MPI_Request *request)
{
    return launch_reduce_to_all(NONBLOCKING(COLLECTIVE_ALLREDUCE, comm, request),
                                REGULAR(sendbuf, count, datatype), recvbuf, op);
}

int api_ireduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount,
                              MPI_Datatype datatype, MPI_Op op, struct comm *comm,
                              MPI_Request *request)
{
    return launch_reduce_scatter(NONBLOCKING(COLLECTIVE_REDUCE_SCATTER_BLOCK, comm, request),
                                 REGULAR(sendbuf, recvcount, datatype), recvbuf, op);
}

int api_ireduce_scatter(const void *sendbuf, void *recvbuf, struct numbers recvcounts,
                        MPI_Datatype datatype, MPI_Op op, struct comm *comm, MPI_Request *request)
{
    return launch_reduce_scatter(NONBLOCKING(COLLECTIVE_REDUCE_SCATTER, comm, request),
                                 VARYING(sendbuf, recvcounts, addresses(NULL), datatype), recvbuf,
                                 op);
}

int api_iscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
              struct comm *comm, MPI_Request *request)
{
    return launch_reduce_to_all(NONBLOCKING(COLLECTIVE_SCAN, comm, request),
                                REGULAR(sendbuf, count, datatype), recvbuf, op);
}

int api_iexscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                MPI_Op op, struct comm *comm, MPI_Request *request)
{
    return launch_reduce_to_all(NONBLOCKING(COLLECTIVE_EXSCAN, comm, request),
                                REGULAR(sendbuf, count, datatype), recvbuf, op);
}

int api_ineighbor_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                            void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                            struct comm *comm, MPI_Request *request)
{
    return launch_neighbourhood(NONBLOCKING(COLLECTIVE_NEIGHBOR_ALLGATHER, comm, request),
                                REGULAR(sendbuf, sendcount, sendtype),
                                REGULAR(recvbuf, recvcount, recvtype));
}

int api_ineighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                             void *recvbuf, struct numbers recvcounts, struct numbers displs,
                             MPI_Datatype recvtype, struct comm *comm, MPI_Request *request)
{
    return launch_neighbourhood(NONBLOCKING(COLLECTIVE_NEIGHBOR_ALLGATHERV, comm, request),
                                REGULAR(sendbuf, sendcount, sendtype),
                                VARYING(recvbuf, recvcounts, displs, recvtype));
}

int api_ineighbor_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                           void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                           struct comm *comm, MPI_Request *request)
{
    return launch_neighbourhood(NONBLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALL, comm, request),
                                REGULAR(sendbuf, sendcount, sendtype),
                                REGULAR(recvbuf, recvcount, recvtype));
}

int api_ineighbor_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                            MPI_Datatype sendtype, void *recvbuf, struct numbers recvcounts,
                            struct numbers rdispls, MPI_Datatype recvtype, struct comm *comm,
                            MPI_Request *request)
{
    return launch_neighbourhood(NONBLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALLV, comm, request),
                                VARYING(sendbuf, sendcounts, sdispls, sendtype),
                                VARYING(recvbuf, recvcounts, rdispls, recvtype));
}

int api_ineighbor_alltoallw(const void *sendbuf, struct numbers sendcounts,
                            const MPI_Aint sdispls[], const MPI_Datatype sendtypes[], void *recvbuf,
                            struct numbers recvcounts, const MPI_Aint rdispls[],
                            const MPI_Datatype recvtypes[], struct comm *comm, MPI_Request *request)
{
    return launch_neighbourhood(NONBLOCKING(COLLECTIVE_NEIGHBOR_ALLTOALLW, comm, request),
                                TYPED(sendbuf, sendcounts, addresses(sdispls), sendtypes),
                                TYPED(recvbuf, recvcounts, addresses(rdispls), recvtypes));
}
