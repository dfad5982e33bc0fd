/* Asking about a communicator, naming it and ending it. */
#include "api/buffered.h"
#include "api/comm/arguments.h"
#include "api/dynamic.h"
#include "api/ending.h"
#include "api_calls.h"
#include "coll/coll.h"
#include "comm/fault/agreement.h"
#include "derive/derive.h"
#include "p2p/trouble.h"

int api_comm_rank(struct comm *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

int api_comm_size(struct comm *comm, int *size)
{
    *size = comm->size;
    return MPI_SUCCESS;
}

int api_comm_group(struct comm *comm, MPI_Group *group)
{
    *group = group_publish(comm->group);
    return MPI_SUCCESS;
}

int api_comm_test_inter(struct comm *comm, int *flag)
{
    *flag = comm->inter;
    return MPI_SUCCESS;
}

int api_comm_remote_size(struct comm *comm, int *size)
{
    TRY(intercomm_argument(comm));
    *size = comm->remote->size;
    return MPI_SUCCESS;
}

int api_comm_remote_group(struct comm *comm, MPI_Group *group)
{
    TRY(intercomm_argument(comm));
    *group = group_publish(comm->remote);
    return MPI_SUCCESS;
}

int api_comm_compare(struct comm *comm1, struct comm *comm2, int *result)
{
    int local = group_compare(comm1->group, comm2->group);
    int remote = group_compare(comm1->remote, comm2->remote);
    if (comm1 == comm2)
        *result = MPI_IDENT;
    else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
        *result = MPI_UNEQUAL;
    else
        *result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
    return MPI_SUCCESS;
}

int api_comm_set_name(struct comm *comm, const char *comm_name)
{
    return name_set(comm->name, comm_name);
}

int api_comm_get_name(MPI_Comm comm, char *comm_name, int *resultlen)
{
    struct comm *object = NULL;
    if (comm != MPI_COMM_NULL)
        TRY(HANDLE_ARGUMENT(HANDLE_COMM, comm, "comm", &object));
    return text_return(object ? object->name : "MPI_COMM_NULL", comm_name, MPI_MAX_OBJECT_NAME,
                       resultlen);
}

int api_comm_set_info(struct comm *comm, MPI_Info info)
{
    struct info *given;
    TRY(info_argument(info, &given));
    comm_update_hints(comm, given);
    return MPI_SUCCESS;
}

int api_comm_get_info(struct comm *comm, MPI_Info *info_used)
{
    *info_used = info_publish(info_copy(comm_update_hints(comm, NULL)));
    return MPI_SUCCESS;
}

static int barrier_of_both_groups(struct comm *comm)
{
    TRY(coll_barrier(comm->inter ? comm->local : comm));
    char ours = 0, theirs;
    return comm->inter ? derive_exchange(comm, data_of_bytes(&ours, 1), data_of_bytes(&theirs, 1))
                       : MPI_SUCCESS;
}

/* A rank that has revoked the communicator stays out of the barrier. So the barrier fails in all
 * the others, and they join that rank in the agreement. After a death some ranks may have failed to
 * make the communicator, and so never come; the agreement then goes on without this call. */
static void wait_for_all_ranks(struct comm *comm)
{
    if (!settings.fault_tolerance && !comm->revoked &&
        !error_is_fault(barrier_of_both_groups(comm)))
        return;
    struct group *members = comm_members(comm);
    struct request *vote = comm_meet(comm);
    derive_await(vote, members);
    p2p_free(vote);
    group_release(members);
}

static int comm_end(MPI_Comm *handle, bool together)
{
    struct comm *comm;
    TRY(HANDLE_ARGUMENT(HANDLE_COMM, *handle, "comm", &comm));
    if (comm == comm_world || comm == comm_self)
        return call_blame(&comm->target,
                          fail(MPI_ERR_COMM, "comm is %s, which cannot be freed",
                               comm == comm_world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF"));
    TRY(call_blame(&comm->target, attributes_delete_all(comm_attributes(comm))));
    struct comm_ending ending = together ? ending_begin_one(comm) : (struct comm_ending){0};
    bsend_detach(&comm->bsend);
    if (together) {
        ending_flush(&ending);
        wait_for_all_ranks(comm);
        ending_finish(&ending);
    }
    handle_free(comm->target.handle);
    dynamic_note_freed(comm);
    comm_release(comm);
    if (together)
        dynamic_collect();
    *handle = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int api_comm_free(MPI_Comm *comm)
{
    return comm_end(comm, false);
}

int api_comm_disconnect(MPI_Comm *comm)
{
    return comm_end(comm, true);
}
