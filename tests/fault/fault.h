/* What the programs that test fault tolerance share. */
#pragma once

#include "payload.h"

#include <mpi-ext.h>
#include <signal.h>
#include <stdbool.h>

#define WORLD MPI_COMM_WORLD
#define CHECK_SUCCESS(call) CHECK_CLASS(call, MPI_SUCCESS)
#define CHECK_PROC_FAILED(call) CHECK_CLASS(call, MPIX_ERR_PROC_FAILED)
#define CHECK_REVOKED(call) CHECK_CLASS(call, MPIX_ERR_REVOKED)

static inline void fault_begin(int *argc, char ***argv)
{
    test_begin(argc, argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline MPI_Comm copy_of(MPI_Comm comm)
{
    MPI_Comm copy;
    CHECK_SUCCESS(MPI_Comm_dup(comm, &copy));
    return copy;
}

/* The world ranks in a group, as bits. Frees the group. */
static inline int group_members(MPI_Group group)
{
    MPI_Group world;
    int size, members = 0;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_size(group, &size);
    for (int i = 0, member; i < size; i++) {
        MPI_Group_translate_ranks(group, 1, &i, world, &member);
        members |= 1 << member;
    }
    MPI_Group_free(&world);
    if (group != MPI_GROUP_EMPTY)
        MPI_Group_free(&group);
    return members;
}

/* `query` is MPI_Comm_group, MPIX_Comm_get_failed or the like. */
static inline int members_by(int (*query)(MPI_Comm, MPI_Group *), MPI_Comm comm)
{
    MPI_Group group;
    CHECK_SUCCESS(query(comm, &group));
    return group_members(group);
}

/* A barrier that works among the survivors, and on a revoked communicator. */
static inline void meet(MPI_Comm comm)
{
    int flag = 1;
    MPIX_Comm_agree(comm, &flag);
    CHECK_EQUAL(flag, 1);
}

/* The world rank `victim` dies once all the living have called this, and so have ended what they
 * did before. The others go on at once. */
static inline void kill_rank(int victim)
{
    meet(WORLD);
    if (rank == victim)
        raise(SIGKILL);
}

static inline void await_death(int victim)
{
    CHECK_PROC_FAILED(MPI_Recv(NULL, 0, MPI_INT, victim, 32000, WORLD, MPI_STATUS_IGNORE));
}

/* A rank that crashes is one more death to mpiexec, so the survivors must count themselves. */
static inline int fault_end(int deaths)
{
    MPI_Comm survivors;
    CHECK_SUCCESS(MPIX_Comm_shrink(WORLD, &survivors));
    CHECK_EQUAL(size_of(survivors), ranks - deaths);
    MPI_Comm_free(&survivors);
    return test_end();
}
