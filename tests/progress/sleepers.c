/* Threads that are blocked are not woken by another thread's messages, and still get their own.
 */
#include "check.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum { THREADS = 48, EXCHANGES = 3000 };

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

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    int provided, value = 0, restless = 0;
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
        restless += wakings[i] > EXCHANGES / 6;
    }
    CHECK(restless <= 2); /* the guard, and one that took over from it */
    return test_end();
}
