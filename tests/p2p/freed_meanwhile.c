/* A call that is blocked on a communicator completes when another thread frees that. */
#include "check.h"

#include <pthread.h>
#include <unistd.h>

static MPI_Comm comm;

/* The first message shows that the main thread is at its next call, which is given time to block.
 */
static void *free_meanwhile(void *unused)
{
    MPI_Comm freed = comm;
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    usleep(200000);
    MPI_Comm_free(&freed);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return unused;
}

enum call { RECEIVE, PROBE, MATCHED_PROBE, CALLS };

static void block_in(enum call call)
{
    MPI_Status status;
    MPI_Message message;
    pthread_t thread;
    int value = 0;
    pthread_create(&thread, NULL, free_meanwhile, NULL);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    if (call == RECEIVE) {
        MPI_Recv(&value, 1, MPI_INT, 1, MPI_ANY_TAG, comm, &status);
    } else if (call == PROBE) {
        MPI_Probe(1, MPI_ANY_TAG, comm, &status);
    } else {
        MPI_Mprobe(1, MPI_ANY_TAG, comm, &message, &status);
        MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    }
    CHECK_EQUAL(status.MPI_TAG, 7);
    CHECK_EQUAL(value, call == PROBE ? 0 : 42);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    test_find_rank();
    for (enum call call = 0; call < CALLS; call++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 0) {
            block_in(call);
            continue;
        }
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&(int){42}, 1, MPI_INT, 0, 7, comm);
        MPI_Comm_free(&comm);
    }
    return test_end();
}
