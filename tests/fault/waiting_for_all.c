/* Once a request has failed, MPI_Waitall reports those that fail with it, and leaves pending those
 * that need another rank. */
#include "fault.h"

static void all_fail_together(void)
{
    MPI_Comm comm = copy_of(WORLD);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, comm, &requests[0]);
    MPI_Recv_init(NULL, 0, MPI_INT, rank, 0, comm, &requests[1]);
    MPI_Start(&requests[1]);
    meet(WORLD);
    MPIX_Comm_revoke(comm);
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_REVOKED(statuses[0].MPI_ERROR);
    CHECK_REVOKED(statuses[1].MPI_ERROR);
    MPI_Request_free(&requests[1]);
    MPI_Comm_free(&comm);
}

static void agreement_stays_pending(void)
{
    MPI_Comm comm = copy_of(WORLD);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int flag = 1;
    if (rank == 0) {
        MPIX_Comm_revoke(comm);
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comm, &requests[0]);
        MPIX_Comm_iagree(comm, &flag, &requests[1]);
        CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
        CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_PENDING);
    }
    meet(WORLD);
    if (rank != 0)
        MPIX_Comm_iagree(comm, &flag, &requests[1]);
    CHECK_SUCCESS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    all_fail_together();
    agreement_stays_pending();
    return fault_end(0);
}
