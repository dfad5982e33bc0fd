/* For tests that are linked with the library's objects: communicators whose ranks seem to have a
 * core each, wherever the test says. */
#pragma once

#include "check.h"

#include "coll/node/node.h"
#include "engine/lock.h"

static inline struct node *node_of(MPI_Comm handle)
{
    struct comm *comm = handle_find(HANDLE_COMM, HANDLE_VALUE(handle));
    return comm->collective->host.node;
}

static inline bool has_arenas(MPI_Comm comm)
{
    return node_of(comm) && node_of(comm)->memory;
}

static inline void warm_up(MPI_Comm comm)
{
    for (uint64_t i = 0; i <= node_choices.warm_up; i++)
        MPI_Barrier(comm);
}

/* The first `size` ranks, or MPI_COMM_NULL on the others. */
static inline MPI_Comm with_cores(int size, struct domain (*domain_of_rank)(int rank))
{
    MPI_Comm handle;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, 0, &handle);
    if (rank >= size)
        return handle;
    engine_lock();
    bool oversubscribed = job.oversubscribed;
    job.oversubscribed = false;
    team_survey(handle_find(HANDLE_COMM, HANDLE_VALUE(handle)));
    job.oversubscribed = oversubscribed;
    struct domain *domains = calloc((size_t)size, sizeof *domains);
    for (int seat = 0; seat < size; seat++)
        domains[seat] = domain_of_rank(seat);
    node_of(handle)->hierarchy =
        hierarchy_new(size, rank, size > FEW_RANKS ? domains : NULL, FEW_RANKS);
    free(domains);
    engine_unlock();
    return handle;
}

/* Whether the settings allow arenas. If not, the world must have none. */
static inline bool arenas_allowed(void)
{
    warm_up(MPI_COMM_WORLD);
    bool allowed = settings.transport != TRANSPORT_TCP && settings.transport != TRANSPORT_OFI &&
                   settings.eager_limit && !settings.check;
    CHECK_EQUAL(has_arenas(MPI_COMM_WORLD), allowed);
    return allowed;
}
