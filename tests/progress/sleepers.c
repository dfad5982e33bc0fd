/* Threads that are blocked are not woken by another thread's messages or by the clock, and still
 * get their own. */
#include "check.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum { THREADS = 48, EXCHANGES = 3000, IN_BARRIERS = 6 };

static long wakings[THREADS];

static void *await_message(void *argument)
{
    int index = (int)((long *)argument - wakings), tag = index + 1, which;
    struct rusage before, after;
    MPI_Request request;
    getrusage(RUSAGE_THREAD, &before);
    if (index % 3 == 0)
        MPI_Probe(1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, &request);
    if (index % 3 == 1)
        MPI_Waitany(1, &request, &which, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    getrusage(RUSAGE_THREAD, &after);
    wakings[index] = after.ru_nvcsw - before.ru_nvcsw;
    return NULL;
}

static MPI_Comm comms[IN_BARRIERS];

static void *await_barrier(void *argument)
{
    long *count = argument;
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    MPI_Barrier(comms[count - wakings]);
    getrusage(RUSAGE_THREAD, &after);
    *count = after.ru_nvcsw - before.ru_nvcsw;
    return NULL;
}

/* Once a communicator has been used for a while, its barrier waits on shared memory. */
static void barriers_rest(void)
{
    pthread_t threads[IN_BARRIERS];
    int restless = 0;
    for (int i = 0; i < IN_BARRIERS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        for (int round = 0; round < 20; round++)
            MPI_Barrier(comms[i]);
    }
    double began = MPI_Wtime();
    if (rank == 1)
        usleep(700000);
    for (int i = 0; i < IN_BARRIERS; i++)
        CHECK(pthread_create(&threads[i], NULL, await_barrier, &wakings[i]) == 0);
    for (int i = 0; i < IN_BARRIERS; i++) {
        pthread_join(threads[i], NULL);
        restless += (double)wakings[i] > 50 + 200 * (MPI_Wtime() - began);
        MPI_Comm_free(&comms[i]);
    }
    CHECK(restless <= 2);
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int provided, value = 0;
    long all_wakings = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    test_find_rank();
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, await_message, &wakings[i]) == 0);
    usleep(100000);
    for (int i = 0; i < EXCHANGES; i++)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    for (int i = 0; i < THREADS; i++) {
        MPI_Send(NULL, 0, MPI_INT, 1 - rank, i + 1, MPI_COMM_WORLD);
        pthread_join(threads[i], NULL);
        all_wakings += wakings[i];
    }
    /* If the working thread has to sleep too, the others take turns at being the guard. */
    CHECK(all_wakings < EXCHANGES * THREADS / 4);
    barriers_rest();
    return test_end();
}
