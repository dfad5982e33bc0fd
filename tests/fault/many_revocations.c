/* A revocation is not forgotten, however many others come before its communicator is made. */
#include "fault.h"

enum { COMMUNICATORS = 1500 };

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    static MPI_Comm copies[COMMUNICATORS];
    MPI_Comm side = copy_of(WORLD);
    /* Rank 0 chooses the ids, so it can make all the copies before the others begin. */
    if (rank != 0)
        meet(side);
    for (int i = 0; i < COMMUNICATORS; i++) {
        copies[i] = copy_of(WORLD);
        if (rank == 0)
            MPIX_Comm_revoke(copies[i]);
    }
    if (rank == 0)
        meet(side);
    for (int i = 0; i < COMMUNICATORS; i++) {
        CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_INT, 0, 0, copies[i], MPI_STATUS_IGNORE));
        meet(copies[i]);
        MPI_Comm_free(&copies[i]);
    }
    MPI_Comm_free(&side);
    return fault_end(0);
}
