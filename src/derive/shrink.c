/* A communicator of the survivors. One agreement tells who they are, and gives the id. */
#include "comm/fault/agreement.h"
#include "comm/fault/revocation.h"
#include "derive/derive.h"

struct shrinking {
    struct vote vote;
    struct comm *comm;
};

static void shrinking_finish(struct vote *vote, struct group *members)
{
    struct comm *parent = vote->comm, *comm = ((struct shrinking *)vote)->comm;
    struct rank_map processes = {0};
    for (int i = 0; i < vote->ballot.count; i++)
        rank_map_append(&processes, group_process(members, ballot_dead_member(&vote->ballot, i)));
    struct group *dead = group_of_members(processes, members->session);
    struct group *group = group_filter(parent->group, dead, false);
    struct group *remote = parent->inter ? group_filter(parent->remote, dead, false) : NULL;
    comm_regroup(comm, group, remote);
    comm_open(comm, vote->ballot.id);
    if (remote && !remote->size) /* MPIX_Comm_ishrink has given its handle out already */
        comm_revoke_here(comm);
    comm_release(comm);
    group_release(dead);
    group_release(group);
    if (remote)
        group_release(remote);
}

struct comm *derive_shrink_begin(struct comm *parent, struct request **request)
{
    struct shrinking *shrinking = memory_allocate(sizeof *shrinking);
    struct comm *comm = comm_new(parent->group, parent->inter ? parent->remote : NULL);
    comm_retain(shrinking->comm = comm);
    *request = agreement_vote(&shrinking->vote, parent, 0, shrinking_finish);
    return comm;
}

struct comm *derive_shrink(struct comm *parent)
{
    struct request *request;
    struct comm *comm = derive_shrink_begin(parent, &request);
    request_wait(request);
    p2p_free(request);
    return comm;
}
