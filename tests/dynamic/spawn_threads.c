/* Several threads spawn at once, and one accepts what another connects. */
#include "peers.h"

#include <pthread.h>

enum { THREADS = 3 };

static char *self, port[MPI_MAX_PORT_NAME];
static MPI_Comm own[THREADS];

static void *spawn(void *argument)
{
    for (int round = 0; round < 3; round++) {
        MPI_Comm inter;
        MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, *(MPI_Comm *)argument, &inter,
                       MPI_ERRCODES_IGNORE);
        exercise_inter(inter);
        MPI_Comm_disconnect(&inter);
    }
    return NULL;
}

/* A process cannot be in both groups, and closing the port ends the next wait. */
static void *serve(void *unused)
{
    MPI_Comm inter;
    CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, own[0], &inter), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, own[0], &inter), MPI_ERR_PORT);
    return unused;
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    self = argv[0];
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) {
        exercise_inter(inter);
        MPI_Comm_disconnect(&inter);
        return test_end();
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
        pthread_create(&threads[i], NULL, spawn, &own[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_set_errhandler(own[i], MPI_ERRORS_RETURN);
    }
    MPI_Open_port(MPI_INFO_NULL, port);
    pthread_create(&threads[0], NULL, serve, NULL);
    CHECK_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, own[1], &inter), MPI_ERR_COMM);
    MPI_Close_port(port);
    pthread_join(threads[0], NULL);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&own[i]);
    return test_end();
}
