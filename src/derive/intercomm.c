/* Joining two groups into an intercommunicator, and merging one. */
#include "base/error.h"
#include "coll/coll.h"
#include "derive/derive.h"
#include "derive/introduce.h"
#include "p2p/trouble.h"

#include <stdlib.h>

static int leaders_exchange(const struct bridge *bridge, struct data mine, struct data theirs)
{
    /* Counted down from the top, away from the tags that programs give MPI_Comm_create_group. */
    int tag = TAG_LIMIT - bridge->tag;
    struct route to = setup_route_to(bridge->comm, bridge->remote_leader, tag);
    struct route from = setup_route_from(bridge->comm, bridge->remote_leader, tag);
    struct request *receive = p2p_ireceive(&from, &theirs);
    int error = p2p_send(&to, &mine);
    request_wait(receive);
    if (error_is_fault(receive->error))
        error = request_error(receive);
    p2p_free(receive);
    return error;
}

int derive_exchange(struct comm *inter, struct data mine, struct data theirs)
{
    if (inter->rank == 0)
        TRY(coll_give_up(inter, coll_shift(inter, 0, mine, 0, theirs)));
    return coll_give_up(inter, coll_bcast_bytes(theirs.base, theirs.bytes, 0, inter->local));
}

/* What one group tells the other. The lower of the two ids is used. */
struct group_introduction {
    uint64_t id;
    int64_t value;
};

static struct data introduction_data(struct group_introduction *introduction)
{
    return data_of_bytes(introduction, sizeof *introduction);
}

/* The leader's part. It needs no other rank of its group, so no death there leaves the other leader
 * waiting. */
static int members_fetch(const struct comm *local, const struct bridge *bridge,
                         struct group_introduction *theirs, struct member_range **members)
{
    struct group_introduction ours = {comm_id_new(), 0};
    struct member_range *own = group_describe(local->group, &ours.value);
    int error = leaders_exchange(bridge, introduction_data(&ours), introduction_data(theirs));
    if (error == MPI_SUCCESS) {
        int64_t bytes = theirs->value * (int64_t)sizeof *own;
        theirs->id = MIN(theirs->id, ours.id);
        *members = memory_allocate((size_t)bytes);
        error = leaders_exchange(bridge, data_of_bytes(own, ours.value * (int64_t)sizeof *own),
                                 data_of_bytes(*members, bytes));
    }
    free(own);
    return error;
}

/* Gives the other group's members, which the caller frees. A negative count is the leader's error.
 */
static int members_exchange(struct comm *local, int leader, const struct bridge *bridge,
                            struct group_introduction *theirs, struct member_range **members)
{
    if (local->rank == leader) {
        int error = bridge ? members_fetch(local, bridge, theirs, members) : MPI_ERR_ARG;
        if (error != MPI_SUCCESS)
            theirs->value = -error;
    }
    TRY(coll_bcast_bytes(theirs, sizeof *theirs, leader, local));
    if (theirs->value == -MPI_ERR_ARG)
        return fail(MPI_ERR_ARG, "the local leader, rank %d, was given a faulty argument", leader);
    if (theirs->value < 0)
        return fail((int)-theirs->value, "the local leader, rank %d, cannot reach the remote one",
                    leader);
    int64_t bytes = theirs->value * (int64_t)sizeof **members;
    if (!*members)
        *members = memory_allocate((size_t)bytes);
    return coll_bcast_bytes(*members, bytes, leader, local);
}

struct bridge_link {
    struct leader_link link;
    const struct bridge *bridge;
};

static int bridge_exchange(struct leader_link *link, const void *mine, size_t bytes, void *theirs,
                           size_t their_bytes)
{
    return leaders_exchange(CONTAINER_OF(link, struct bridge_link, link)->bridge,
                            data_of_bytes(mine, (int64_t)bytes),
                            data_of_bytes(theirs, (int64_t)their_bytes));
}

/* All ranks of both groups come to the same answer. */
static bool is_one_job(const struct group *local, const struct member_range *remote, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (remote[i].first.job != boot_job_id())
            return false;
    return !local->has_other_jobs;
}

int derive_intercomm(struct comm *local, int leader, const struct bridge *bridge,
                     struct comm **inter)
{
    struct group_introduction theirs = {0};
    struct member_range *members = NULL;
    int error = members_exchange(local, leader, bridge, &theirs, &members);
    /* The other leader may be waiting to be introduced, and then hears that this group has failed.
     */
    bool has_members = error == MPI_SUCCESS || (local->rank == leader && theirs.value > 0);
    if (has_members && !is_one_job(local->group, members, theirs.value)) {
        free(members);
        return derive_introduce(local, leader,
                                &(struct bridge_link){{bridge_exchange}, bridge}.link, MPI_SUCCESS,
                                MPI_ERR_COMM, inter);
    }
    if (error != MPI_SUCCESS) {
        free(members);
        return error;
    }
    struct group *remote = group_of_description(members, theirs.value, local->group->session);
    free(members);
    int common = group_count_common(remote, local->group);
    if (common == 0) {
        *inter = comm_new(local->group, remote);
        comm_open(*inter, theirs.id);
    }
    group_release(remote);
    if (common > 0)
        return fail(MPI_ERR_COMM, "the two groups have %d ranks in common, but must have none",
                    common);
    return MPI_SUCCESS;
}

int derive_merge(struct comm *inter, bool high, struct comm **comm)
{
    struct group_introduction ours = {comm_id_new(), high}, theirs;
    *comm = NULL;
    TRY(coll_give_up(inter, coll_bcast_bytes(&ours, sizeof ours, 0, inter->local)));
    TRY(derive_exchange(inter, introduction_data(&ours), introduction_data(&theirs)));
    bool we_follow =
        ours.value != theirs.value ? ours.value : group_precedes(inter->remote, inter->group);
    struct group *group = we_follow ? group_union(inter->remote, inter->group)
                                    : group_union(inter->group, inter->remote);
    *comm = comm_new(group, NULL);
    group_release(group);
    comm_open(*comm, MIN(ours.id, theirs.id));
    return MPI_SUCCESS;
}
