/* Shrinking an intercommunicator whose other group has all died gives nothing to communicate on. */
#include "fault.h"

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    MPI_Comm half, inter, rest, made;
    MPI_Request request;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    for (int victim = 1; victim < ranks; victim += 2)
        kill_rank(victim);
    CHECK_SUCCESS(MPIX_Comm_shrink(inter, &rest));
    CHECK(rest == MPI_COMM_NULL);

    CHECK_SUCCESS(MPIX_Comm_ishrink(inter, &rest, &request));
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Allreduce(&rank, &(int){0}, 1, MPI_INT, MPI_SUM, rest));
    CHECK_REVOKED(MPI_Comm_dup(rest, &made));
    CHECK_REVOKED(MPI_Intercomm_merge(rest, 0, &made));
    MPI_Comm_free(&rest);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    return fault_end(ranks / 2);
}
