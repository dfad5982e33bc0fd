/* Agreeing, shrinking and revoking while every rank lives, with fault tolerance on or off. */
#include "fault.h"

#include <string.h>

enum { LARGE = 1 << 20 };

static void attribute(void)
{
    const char *setting = getenv("WEIR_FAULT_TOLERANCE");
    int *tolerant, found;
    MPI_Comm_get_attr(WORLD, MPIX_FT, (void *)&tolerant, &found);
    CHECK(found);
    CHECK_EQUAL(*tolerant, setting && strcmp(setting, "on") == 0);
}

static void nobody_has_failed(void)
{
    int acknowledged = -1;
    CHECK_EQUAL(members_by(MPIX_Comm_get_failed, WORLD), 0);
    CHECK_SUCCESS(MPIX_Comm_ack_failed(WORLD, ranks, &acknowledged));
    CHECK_EQUAL(acknowledged, 0);
    CHECK_SUCCESS(MPIX_Comm_failure_ack(WORLD));
    CHECK_EQUAL(members_by(MPIX_Comm_failure_get_acked, WORLD), 0);
}

static void agreements(MPI_Comm comm)
{
    enum { AT_ONCE = 5 };
    int flags[AT_ONCE], flag = ~(1 << rank);
    MPI_Request requests[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++) {
        flags[i] = ~(1 << (rank + i));
        CHECK_SUCCESS(MPIX_Comm_iagree(comm, &flags[i], &requests[i]));
    }
    CHECK_SUCCESS(MPIX_Comm_agree(comm, &flag));
    CHECK_EQUAL(flag, -(1 << ranks));
    for (int i = AT_ONCE - 1; i >= 0; i--) {
        CHECK_SUCCESS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
        CHECK_EQUAL(flags[i], ~(((1 << ranks) - 1) << i));
    }
}

static void shrinking(MPI_Comm comm)
{
    MPI_Comm shrunk[2];
    MPI_Request request;
    CHECK_SUCCESS(MPIX_Comm_ishrink(comm, &shrunk[0], &request));
    CHECK_SUCCESS(MPIX_Comm_shrink(comm, &shrunk[1]));
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (int i = 0; i < 2; i++) {
        int likeness, revoked;
        MPI_Comm_compare(comm, shrunk[i], &likeness);
        CHECK_EQUAL(likeness, MPI_CONGRUENT);
        MPIX_Comm_is_revoked(shrunk[i], &revoked);
        CHECK(!revoked);
        CHECK_SUCCESS(MPI_Barrier(shrunk[i]));
        MPI_Comm_free(&shrunk[i]);
    }
}

static void calls_once_revoked(MPI_Comm comm)
{
    int word = 0, found;
    MPI_Comm copy;
    MPI_Message message;
    CHECK_REVOKED(MPI_Send(&word, 1, MPI_INT, 0, 0, comm));
    CHECK_REVOKED(MPI_Recv(&word, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Send(&word, 1, MPI_INT, MPI_PROC_NULL, 0, comm));
    CHECK_REVOKED(MPI_Recv(&word, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Iprobe(0, 0, comm, &found, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Barrier(comm));
    CHECK_REVOKED(MPI_Bcast(&word, 1, MPI_INT, 0, comm));
    CHECK_REVOKED(MPI_Comm_dup(comm, &copy));
    CHECK_REVOKED(MPI_Comm_split(comm, 0, 0, &copy));
    CHECK_SUCCESS(MPIX_Comm_revoke(comm));
}

/* The last rank revokes while all have operations that nothing will match. */
static void revoking(int earlier_collectives)
{
    MPI_Comm comm = copy_of(WORLD), bystander = copy_of(comm);
    for (int i = 0; i < earlier_collectives; i++)
        MPI_Barrier(comm);
    unsigned char *large = payload_new(LARGE, 0);
    int next = (rank + 1) % ranks, revoked;
    MPI_Request requests[4];
    MPI_Irecv(NULL, 0, MPI_INT, next, 1, comm, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
    MPI_Issend(NULL, 0, MPI_INT, next, 2, comm, &requests[2]);
    MPI_Issend(large, LARGE, MPI_BYTE, next, 2, comm, &requests[3]);
    MPIX_Comm_is_revoked(comm, &revoked);
    CHECK(!revoked);
    meet(WORLD);
    if (rank == ranks - 1)
        CHECK_SUCCESS(MPIX_Comm_revoke(comm));
    else
        CHECK_REVOKED(MPI_Barrier(comm));
    for (int i = 0; i < 4; i++)
        CHECK_REVOKED(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    MPIX_Comm_is_revoked(comm, &revoked);
    CHECK(revoked);
    calls_once_revoked(comm);
    agreements(comm);
    shrinking(comm);
    CHECK_SUCCESS(MPI_Barrier(bystander));
    CHECK_SUCCESS(MPI_Comm_free(&comm));
    MPI_Comm_free(&bystander);
    free(large);
}

/* The news must reach all, although the revoker frees the communicator at once, and others may
 * still be making it. */
static void revoking_and_freeing(void)
{
    for (int i = 0; i < 20; i++) {
        MPI_Comm comm = copy_of(WORLD);
        if (rank == i % ranks)
            MPIX_Comm_revoke(comm);
        else
            CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_INT, i % ranks, 0, comm, MPI_STATUS_IGNORE));
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    attribute();
    nobody_has_failed();
    agreements(WORLD);
    shrinking(WORLD);
    revoking(0);
    revoking(40); /* enough for an arena */
    revoking_and_freeing();
    return fault_end(0);
}
