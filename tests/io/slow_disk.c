/* Ranks that all wait for one slow disk are not in deadlock, whichever thread is at the disk. */
#include "scratch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static atomic_bool armed;

/* Longer than deadlock detection takes. */
static void stall(void)
{
    if (atomic_exchange(&armed, false))
        usleep(1500000);
}

__attribute__((visibility("default"))) ssize_t pwrite(int descriptor, const void *memory,
                                                      size_t bytes, off_t position)
{
    stall();
    return syscall(SYS_pwrite64, descriptor, memory, bytes, position);
}

static void *write_then_send(void *file)
{
    MPI_File_write_at(*(MPI_File *)file, 0, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return NULL;
}

int main(int argc, char **argv)
{
    int provided, values[100] = {0};
    MPI_Request request;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    test_find_rank();
    MPI_File file = scratch_open(MPI_INFO_NULL);
    view_cyclic(file, MPI_INT, "native");

    armed = rank == 0; /* the aggregator */
    MPI_File_iwrite_all(file, values, 100, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(!armed);

    armed = rank == 0;
    MPI_File_iwrite(file, values, 1, MPI_INT, &request);
    MPI_Request_free(&request);
    MPI_File_sync(file);
    CHECK(!armed);

    if (rank == 0) {
        pthread_t writer;
        armed = true;
        CHECK(pthread_create(&writer, NULL, write_then_send, &file) == 0);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pthread_join(writer, NULL);
        CHECK(!armed);
    }
    MPI_File_close(&file);
    return test_end();
}
