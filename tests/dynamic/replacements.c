/* Round after round, a child dies and its parents revoke and shrink. They keep none of its
 * descriptors. */
#include "peers.h"

#include <mpi-ext.h>
#include <signal.h>

enum { ROUNDS = 30, SLACK = 12 };

static MPI_Comm merge(MPI_Comm inter, int is_child)
{
    MPI_Comm merged;
    MPI_Intercomm_merge(inter, is_child, &merged);
    MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
    MPI_Comm_free(&inter);
    MPIX_Comm_agree(merged, &(int){1});
    return merged;
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm inter, survivors;
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) {
        merge(inter, 1);
        raise(SIGKILL);
    }
    long before = count_entries("/proc/self/fd", NULL);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                       MPI_ERRCODES_IGNORE);
        MPI_Comm all = merge(inter, 0);
        MPI_Recv(NULL, 0, MPI_INT, ranks, 0, all, MPI_STATUS_IGNORE);
        MPIX_Comm_revoke(all);
        CHECK_EQUAL(MPIX_Comm_shrink(all, &survivors), MPI_SUCCESS);
        MPI_Comm_free(&all);
        MPI_Comm_free(&survivors);
    }
    CHECK_EQUAL(count_entries("/proc/self/fd", NULL) <= before + SLACK, 1);
    return test_end();
}
