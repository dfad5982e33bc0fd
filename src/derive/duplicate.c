/* Communicators whose members are known at the start, so that only an id has to travel. */
#include "coll/coll.h"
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

static void duplication_finish(struct task *task)
{
    struct duplication *duplication = CONTAINER_OF(task, struct duplication, join.task);
    comm_open(duplication->comm, duplication->id);
    request_complete(&duplication->request);
}

struct comm *derive_private_begin(struct comm *parent, struct request **request)
{
    static const struct request_kind kind = {
        .blocker = duplication_blocker, .destroy = duplication_destroy, .must_be_waited_for = true};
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

struct comm *derive_private(struct comm *parent)
{
    struct request *request;
    struct comm *comm = derive_private_begin(parent, &request);
    request_wait(request);
    p2p_free(request);
    return comm;
}

static struct comm *opened(struct group *group, uint64_t id)
{
    struct comm *comm = comm_new(group, NULL);
    comm_open(comm, id);
    return comm;
}

struct comm *derive_prefix(struct comm *parent, int size)
{
    uint64_t id = comm_id_new();
    coll_bcast_bytes(&id, sizeof id, 0, parent);
    if (parent->rank >= size)
        return NULL;
    if (size == parent->size)
        return opened(parent->group, id);
    struct rank_map members = {0};
    for (int rank = 0; rank < size; rank++)
        rank_map_append(&members, group_process(parent->group, rank));
    struct group *group = group_of_members(members, parent->group->session);
    struct comm *comm = opened(group, id);
    group_release(group);
    return comm;
}

struct route setup_route_to(struct comm *parent, int process, int tag)
{
    return (struct route){parent->contexts[CONTEXT_SETUP], process, parent->rank, tag};
}

struct route setup_route_from(struct comm *parent, int process, int tag)
{
    int source = parent == comm_job ? (int)process_id_of(process).rank
                                    : group_rank_of(parent->remote, process);
    return (struct route){parent->contexts[CONTEXT_SETUP], process, source, tag};
}

struct comm *derive_from_group(struct comm *parent, struct group *group, int tag)
{
    /* The id goes down a binary tree, since the group has no collectives yet. */
    uint64_t id = comm_id_new();
    struct data data = data_of_bytes(&id, sizeof id);
    if (group->rank > 0) {
        struct route from =
            setup_route_from(parent, group_process(group, (group->rank - 1) / 2), tag);
        p2p_receive(&from, &data, NULL);
    }
    for (int child = 2 * group->rank + 1; child < MIN(2 * group->rank + 3, group->size); child++) {
        struct route to = setup_route_to(parent, group_process(group, child), tag);
        p2p_send(&to, &data);
    }
    return opened(group, id);
}

int derive_tag_of(const char *string)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * 16777619U;
    return (int)(hash & TAG_LIMIT);
}
