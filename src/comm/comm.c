#include "comm/comm.h"

#include "boot/boot.h"
#include "comm/connections.h"
#include "comm/fault/agreement.h"
#include "comm/fault/revocation.h"
#include "comm/fault/trouble.h"
#include "comm/info.h"
#include "comm/session.h"
#include "comm/topology.h"

#include <stdlib.h>

/* A new id leaves room after it for the `local` of an intercommunicator. */
enum {
    WORLD_ID = 0,
    SELF_ID = CONTEXT_USES,
    JOB_ID = 2 * CONTEXT_USES,
    ID_STRIDE = 2 * CONTEXT_USES
};

struct list communicators;
struct comm *comm_world, *comm_self, *comm_job;

static struct comm *predefined_new(int first, int size, uint64_t id, const char *name)
{
    struct group *group = group_of_range(first, size, 0);
    struct comm *comm = comm_new(group, NULL);
    group_release(group);
    comm_open(comm, id);
    memcpy(comm->name, name, strlen(name) + 1);
    return comm;
}

void comm_start(void)
{
    group_start();
    connections_start();
    deaths_start();
    revocation_start();
    agreement_start();
    comm_world = predefined_new(0, job.size, WORLD_ID, "MPI_COMM_WORLD");
    comm_self = predefined_new(job.rank, 1, SELF_ID, "MPI_COMM_SELF");
    comm_job = predefined_new(0, job.size, JOB_ID, "");
    comm_world->target.errhandler = comm_self->target.errhandler = errhandler_initial(NULL);
    comm_world->target.handle = HANDLE_VALUE(MPI_COMM_WORLD);
    comm_self->target.handle = HANDLE_VALUE(MPI_COMM_SELF);
}

/* Within a job, the counter and the rank keep ids apart. Each job starts at its own arbitrary point
 * among 2^59, so the chance that two given ids of different jobs are equal is 2^-59. */
uint64_t comm_id_new(void)
{
    const uint64_t above_predefined = UINT64_C(1) << 62;
    static uint64_t made;
    uint64_t number = boot_job_id() * UINT64_C(0x9e3779b97f4a7c15) + made++ * job.size + job.rank;
    return above_predefined + number * ID_STRIDE % above_predefined;
}

static bool has_other_jobs(const struct comm *comm)
{
    return comm->group->has_other_jobs || comm->remote->has_other_jobs;
}

static struct comm *comm_allocate(struct group *group, struct group *remote)
{
    struct comm *comm = memory_allocate(sizeof *comm);
    *comm = (struct comm){
        .target = {HANDLE_COMM, HANDLE_VALUE(MPI_COMM_NULL),
                   errhandler_predefined(MPI_ERRORS_ARE_FATAL)},
        .rank = group->rank,
        .size = group->size,
        .group = group,
        .remote = remote,
        .references = 1,
    };
    group_retain(group);
    group_retain(remote);
    list_append(&communicators, &comm->link);
    if (has_other_jobs(comm))
        connections_count(comm, +1);
    return comm;
}

struct comm *comm_new(struct group *group, struct group *remote)
{
    struct comm *comm = comm_allocate(group, remote ? remote : group);
    comm->inter = remote;
    if (remote)
        comm->local = comm_allocate(group, group);
    return comm;
}

static void contexts_open(struct comm *comm, uint64_t id)
{
    comm->id = id;
    comm->label.name = comm->name;
    label_add(id, &comm->label);
    for (int use = 0; use < CONTEXT_USES; use++)
        comm->contexts[use] = context_open(id + use);
}

void comm_open(struct comm *comm, uint64_t id)
{
    contexts_open(comm, id);
    if (comm->local)
        contexts_open(comm->local, id + CONTEXT_USES);
    comm_learn_deaths(comm);
    comm_learn_revocation(comm);
}

static void groups_replace(struct comm *comm, struct group *group, struct group *remote)
{
    struct comm old = *comm;
    group_retain(comm->group = group);
    group_retain(comm->remote = remote);
    comm->rank = group->rank;
    comm->size = group->size;
    if (has_other_jobs(comm))
        connections_count(comm, +1);
    if (has_other_jobs(&old))
        connections_count(&old, -1);
    group_release(old.group);
    group_release(old.remote);
}

void comm_regroup(struct comm *comm, struct group *group, struct group *remote)
{
    groups_replace(comm, group, remote ? remote : group);
    if (comm->local)
        groups_replace(comm->local, group, group);
}

struct group *comm_members(const struct comm *comm)
{
    if (!comm->inter || !comm->remote->size) {
        group_retain(comm->group);
        return comm->group;
    }
    return group_precedes(comm->group, comm->remote) ? group_union(comm->group, comm->remote)
                                                     : group_union(comm->remote, comm->group);
}

MPI_Comm comm_publish(struct comm *comm, struct errhandler *errhandler)
{
    struct session *session = handle_find(HANDLE_SESSION, comm->group->session);
    comm->session_bsend = session ? &session->bsend : NULL;
    errhandler_retain(errhandler);
    label_note_site(&comm->label);
    comm->target.errhandler = errhandler;
    comm->target.handle = handle_new(HANDLE_COMM, comm);
    return HANDLE_AS(MPI_Comm, comm->target.handle);
}

const struct info *comm_update_hints(struct comm *comm, const struct info *given)
{
    static const char *const assertions[] = {
        "mpi_assert_no_any_tag",
        "mpi_assert_no_any_source",
        "mpi_assert_exact_length",
        "mpi_assert_allow_overtaking",
        "mpi_assert_strict_persistent_collective_ordering",
    };
    if (!comm->hints)
        comm->hints = info_new();
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        if (strlen(assertions[i]) >= MPI_MAX_INFO_KEY) /* as the last is in Open MPI's ABI */
            continue;
        bool before = info_get_boolean(comm->hints, assertions[i], false);
        info_set(comm->hints, assertions[i],
                 info_get_boolean(given, assertions[i], before) ? "true" : "false");
    }
    info_set_memory_kinds(comm->hints, given);
    return comm->hints;
}

void comm_destroy(struct comm *comm)
{
    while (comm) {
        struct comm *local = comm->local;
        if (comm->label.name)
            agreement_end(comm);
        if (comm->revoked)
            revocation_end(comm);
        free(comm->dead.processes);
        if (comm->collective)
            comm->collective_free(comm->collective);
        for (int use = 0; use < CONTEXT_USES; use++)
            if (comm->contexts[use])
                context_close(comm->contexts[use]);
        if (comm->label.name)
            label_remove(comm->id);
        list_remove(&communicators, &comm->link);
        if (has_other_jobs(comm))
            connections_count(comm, -1);
        topology_release(comm->topology);
        info_free(comm->hints);
        errhandler_release(comm->target.errhandler);
        group_release(comm->group);
        group_release(comm->remote);
        free(comm);
        comm = local && --local->references == 0 ? local : NULL;
    }
}
