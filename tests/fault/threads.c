/* A death wakes every thread that waits for the dead rank, and one thread's revoking wakes the
 * others. The threads then recover side by side. */
#include "fault.h"

#include <pthread.h>

enum { THREADS = 3, VICTIM = 0 };

static MPI_Comm comms[THREADS], common;

static void *work(void *argument)
{
    MPI_Comm *comm = argument, survivors;
    int index = (int)(comm - comms), count = 1;
    CHECK_PROC_FAILED(index == 0   ? MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, *comm, MPI_STATUS_IGNORE)
                      : index == 1 ? MPI_Barrier(*comm)
                                   : MPI_Probe(MPI_ANY_SOURCE, 0, *comm, MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPIX_Comm_shrink(*comm, &survivors));
    CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors));
    CHECK_EQUAL(count, ranks - 1);
    MPI_Comm_free(&survivors);
    if (index == 0 && rank == 1)
        MPIX_Comm_revoke(common);
    CHECK_REVOKED(MPI_Recv(NULL, 0, MPI_INT, 1, 0, common, MPI_STATUS_IGNORE));
    return NULL;
}

int main(int argc, char **argv)
{
    int level;
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    test_find_rank();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    common = copy_of(WORLD);
    for (int i = 0; i < THREADS; i++)
        comms[i] = copy_of(WORLD);
    for (int i = 0; rank != VICTIM && i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, &comms[i]), 0);
    kill_rank(VICTIM);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Comm_free(&common);
    return fault_end(1);
}
