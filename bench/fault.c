/* Fault tolerance: the time from a kill until every survivor's receive has failed, and the time
 * that revoking and shrinking then take. A job gives one sample of each. */
#include "yardstick.h"

#include <mpi-ext.h>
#include <signal.h>

static const char *const names[] = {"kill-to-error", "revoke-shrink"};

/* Rank 0 kills the last rank. Returns the moment of the kill at rank 0, and 0 at the others. */
static double kill_last_rank(void)
{
    int victim = getpid();
    MPI_Bcast(&victim, 1, MPI_INT, ranks - 1, WORLD);
    MPI_Barrier(WORLD);
    while (rank == ranks - 1)
        pause();
    if (rank != 0)
        return 0;
    usleep(100000); /* so that the other survivors are waiting by then */
    double moment = now();
    kill(victim, SIGKILL);
    return moment;
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "list") == 0)
        return printf("%s\n%s\n", names[0], names[1]) < 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);

    enum { KILLED, FAILED, SHRUNK, MOMENTS };
    double latest[MOMENTS] = {[KILLED] = kill_last_rank()};
    int class, size;
    int code = MPI_Recv(NULL, 0, MPI_INT, ranks - 1, 0, WORLD, MPI_STATUS_IGNORE);
    latest[FAILED] = now();
    MPI_Comm survivors;
    MPIX_Comm_revoke(WORLD);
    require(MPIX_Comm_shrink(WORLD, &survivors) == MPI_SUCCESS, "shrinking");
    latest[SHRUNK] = now();

    MPI_Error_class(code, &class);
    MPI_Comm_size(survivors, &size);
    require(class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED, "the receive's error");
    require(size == ranks - 1, "the number of survivors");
    MPI_Allreduce(MPI_IN_PLACE, latest, MOMENTS, MPI_DOUBLE, MPI_MAX, survivors);
    for (int i = 0; rank == 0 && i < SHRUNK; i++)
        printf("%s %.4f ms 0 0\n", names[i], 1e3 * (latest[i + 1] - latest[i]));
    fflush(stdout);
    MPI_Comm_free(&survivors);
    return MPI_Finalize();
}
