/* Rank 2 leaves the others waiting in a collective that runs in shared memory. */
#include "check.h"

static int terms[100000];

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Request request;
    for (int i = 0; i < 100; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (argc > 1) {
        MPI_Ibcast(terms, 100000, MPI_INT, 2, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return test_end();
}
