/* The calls with which a program outlives a dead rank (ULFM). */
#include "api/comm/arguments.h"
#include "api_calls.h"
#include "comm/fault/agreement.h"
#include "comm/fault/revocation.h"
#include "comm/fault/trouble.h"
#include "derive/derive.h"

int api_comm_revoke(struct comm *comm)
{
    comm_revoke(comm);
    return MPI_SUCCESS;
}

/* It makes progress, like MPIX_Comm_get_failed, so that a program can poll with either. */
int api_comm_is_revoked(struct comm *comm, int *flag)
{
    comm_retain(comm); /* another thread may free it meanwhile */
    if (!comm->revoked)
        engine_poll();
    *flag = comm->revoked;
    comm_release(comm);
    return MPI_SUCCESS;
}

static MPI_Group dead_publish(const struct comm *comm, int count)
{
    struct rank_map members = {0};
    for (int i = 0; i < count; i++)
        rank_map_append(&members, comm->dead.processes[i]);
    struct group *group = group_of_members(members, comm->group->session);
    MPI_Group handle = group_publish(group);
    group_release(group);
    return handle;
}

int api_comm_get_failed(struct comm *comm, MPI_Group *failedgrp)
{
    comm_retain(comm);
    engine_poll();
    *failedgrp = dead_publish(comm, comm->dead.count);
    comm_release(comm);
    return MPI_SUCCESS;
}

int api_comm_ack_failed(struct comm *comm, int num_to_ack, int *num_acked)
{
    TRY(size_argument(num_to_ack, "num_to_ack"));
    comm_acknowledge(comm, num_to_ack);
    *num_acked = comm->dead.acknowledged;
    return MPI_SUCCESS;
}

int api_comm_failure_ack(struct comm *comm)
{
    comm_acknowledge(comm, comm->dead.count);
    return MPI_SUCCESS;
}

int api_comm_failure_get_acked(struct comm *comm, MPI_Group *failedgrp)
{
    *failedgrp = dead_publish(comm, comm->dead.acknowledged);
    return MPI_SUCCESS;
}

int api_comm_agree(struct comm *comm, int *flag)
{
    struct request *request = comm_agree(comm, flag);
    return p2p_conclude(request);
}

int api_comm_iagree(struct comm *comm, int *flag, MPI_Request *request)
{
    *request = request_publish(comm_agree(comm, flag));
    return MPI_SUCCESS;
}

int api_comm_shrink(struct comm *comm, MPI_Comm *newcomm)
{
    struct comm *child = derive_shrink(comm);
    if (!child->remote->size) { /* an intercommunicator has lost its whole other group */
        comm_release(child);
        child = NULL;
    }
    return child_return(child, comm, newcomm);
}

int api_comm_ishrink(struct comm *comm, MPI_Comm *newcomm, MPI_Request *request)
{
    struct request *shrinking;
    TRY(child_return(derive_shrink_begin(comm, &shrinking), comm, newcomm));
    *request = request_publish(shrinking);
    return MPI_SUCCESS;
}
