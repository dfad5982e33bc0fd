/* With the initial error handler mpi_errors_return, errors return from the start to the end. */
#include "check.h"

#include <string.h>

int main(int argc, char **argv)
{
    char name[MPI_MAX_INFO_VAL];
    int length = sizeof name, found;
    CHECK(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS);
    test_begin(&argc, &argv);
    MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &length, name, &found);
    CHECK(found && strcmp(name, "mpi_errors_return") == 0);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, ranks, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_SELF), MPI_ERR_RANK);
    MPI_Finalize();
    return MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS;
}
