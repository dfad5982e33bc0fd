/* MPI_Finalize completes a freed receive whose sender is in another job, and comes late. */
#include "check.h"

#include <unistd.h>

enum { COUNT = 1 << 16 };
static int numbers[COUNT], never;

int main(int argc, char **argv)
{
    MPI_Comm inter;
    MPI_Request request;
    test_begin(&argc, &argv);
    MPI_Comm_get_parent(&inter);
    if (inter != MPI_COMM_NULL) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = i + 1;
        usleep(300000);
        MPI_Send(numbers, COUNT, MPI_INT, 0, 0, inter);
        return test_end();
    }
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter,
                   MPI_ERRCODES_IGNORE);
    MPI_Irecv(rank ? &never : numbers, rank ? 1 : COUNT, MPI_INT, MPI_ANY_SOURCE, 0, inter,
              &request);
    MPI_Request_free(&request);
    int status = test_end();
    for (int i = 0; rank == 0 && i < COUNT; i++)
        CHECK_EQUAL(numbers[i], i + 1);
    return status;
}
