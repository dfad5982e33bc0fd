/* Communicators whose members are known at the start, so that only an id has to travel. */
#include "base/error.h"
#include "coll/coll.h"
#include "comm/fault/revocation.h"
#include "derive/derive.h"

#include <stdlib.h>

struct duplication {
    struct request request;
    struct join join;
    struct request *share;
    struct comm *parent, *comm;
    uint64_t id;
};

static void duplication_blocker(struct request *request, struct blocker *blocker)
{
    struct request *share = CONTAINER_OF(request, struct duplication, request)->share;
    if (share->done) /* and our task is about to run */
        blocker->cause = CAUSE_PROGRAM;
    else
        share->kind->blocker(share, blocker);
}

static void duplication_destroy(struct request *request)
{
    struct duplication *duplication = CONTAINER_OF(request, struct duplication, request);
    p2p_free(duplication->share);
    comm_release(duplication->comm);
    comm_release(duplication->parent);
    free(duplication);
}

static int duplication_explain(struct request *request)
{
    return request_error(CONTAINER_OF(request, struct duplication, request)->share);
}

static void duplication_finish(struct task *task)
{
    struct duplication *duplication = CONTAINER_OF(task, struct duplication, join.task);
    int error = duplication->request.error = duplication->share->error;
    comm_open(duplication->comm, error ? comm_id_new() : duplication->id);
    if (error) /* the program has its handle already, and can only free it */
        comm_revoke_here(duplication->comm);
    request_complete(&duplication->request);
}

struct comm *derive_private_begin(struct comm *parent, struct request **request)
{
    static const struct request_kind kind = {.blocker = duplication_blocker,
                                             .destroy = duplication_destroy,
                                             .explain = duplication_explain,
                                             .must_be_waited_for = true};
    struct comm *comm = comm_new(parent->group, parent->inter ? parent->remote : NULL);
    struct duplication *duplication = memory_allocate(sizeof *duplication);
    *duplication = (struct duplication){
        .join.task.run = duplication_finish, .parent = parent, .comm = comm, .id = comm_id_new()};
    comm_retain(parent);
    comm_retain(comm);
    *request = &duplication->request;
    request_init(*request, &kind);
    request_activate(*request);
    (*request)->target = &parent->target;
    duplication->share = coll_ishare_from_leader(&duplication->id, sizeof duplication->id, parent);
    if (duplication->share->done)
        duplication_finish(&duplication->join.task);
    else
        request_join(duplication->share, &duplication->join);
    return comm;
}

int derive_private(struct comm *parent, struct comm **comm)
{
    struct request *request;
    *comm = derive_private_begin(parent, &request);
    int error = p2p_conclude(request);
    if (error != MPI_SUCCESS) {
        comm_release(*comm);
        *comm = NULL;
    }
    return error;
}

int derive_prefix(struct comm *parent, int size, struct comm **comm)
{
    uint64_t id = comm_id_new();
    *comm = NULL;
    TRY(coll_bcast_bytes(&id, sizeof id, 0, parent));
    if (parent->rank >= size)
        return MPI_SUCCESS;
    struct group *group = parent->group;
    if (size == parent->size) {
        group_retain(group);
    } else {
        struct rank_map members = {0};
        for (int rank = 0; rank < size; rank++)
            rank_map_append(&members, group_process(parent->group, rank));
        group = group_of_members(members, parent->group->session);
    }
    *comm = comm_new(group, NULL);
    comm_open(*comm, id);
    group_release(group);
    return MPI_SUCCESS;
}
