/* MPI_Finalize succeeds although a rank has died unnoticed, freed requests and a buffered send
 * wait for it, and another rank dies instead of finalizing. The survivors must all print. */
#include "fault.h"

enum { LARGE = 1 << 20 };

int main(int argc, char **argv)
{
    static char large[LARGE], buffer[2 * LARGE];
    fault_begin(&argc, &argv);
    MPI_Comm revoked = copy_of(WORLD);
    MPI_Request request;
    MPI_Buffer_attach(buffer, sizeof buffer);
    if (rank != 0) {
        MPI_Bsend(large, LARGE, MPI_BYTE, 0, 0, WORLD);
        MPI_Isend(large, LARGE, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Issend(large, LARGE, MPI_BYTE, 1, 0, revoked, &request);
        MPI_Request_free(&request);
    }
    kill_rank(0);
    if (rank == 2)
        MPIX_Comm_revoke(revoked);
    if (rank == ranks - 1) {
        await_death(0);
        raise(SIGKILL);
    }
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    printf("rank %d has finalized\n", rank);
    return 0;
}
