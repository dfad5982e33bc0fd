/* MPI_Comm_disconnect ends and succeeds although only some ranks know of a revocation when they
 * call it. With the setting on, a member also dies. */
#include "fault.h"

#include <unistd.h>

static void revoke_late(MPI_Comm comm, int revoker)
{
    if (rank == revoker) {
        usleep(20000);
        MPIX_Comm_revoke(comm);
    }
    CHECK_SUCCESS(MPI_Comm_disconnect(&comm));
    CHECK_EQUAL(comm == MPI_COMM_NULL, true);
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    MPI_Comm half, inter, last = copy_of(WORLD);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    for (int revoker = 0; revoker < ranks; revoker++) {
        revoke_late(copy_of(WORLD), revoker);
        CHECK_SUCCESS(MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter));
        revoke_late(inter, revoker);
    }
    MPI_Comm_free(&half);
    int *tolerant, found;
    MPI_Comm_get_attr(WORLD, MPIX_FT, &tolerant, &found);
    if (*tolerant)
        kill_rank(0);
    CHECK_SUCCESS(MPI_Comm_disconnect(&last));
    return fault_end(*tolerant);
}
