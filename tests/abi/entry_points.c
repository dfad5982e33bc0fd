/* What the generated entry points do around every call. */
#include "check.h"

#include <limits.h>

static int barriers;

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

static void check_narrowing(void)
{
    MPI_Datatype large;
    MPI_Count wide;
    int narrow;
    MPI_Type_contiguous(INT_MAX, MPI_SHORT, &large);
    MPI_Type_size(large, &narrow);
    MPI_Type_size_c(large, &wide);
    CHECK_EQUAL(narrow, MPI_UNDEFINED);
    CHECK_EQUAL(wide, 2LL * INT_MAX);
    MPI_Type_free(&large);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm comm, stale;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    CHECK_EQUAL(barriers, 0);
    MPI_Barrier(comm);
    CHECK_EQUAL(barriers, 1);
    check_narrowing();

    /* Every other handler is still fatal, so these errors are raised where they should be. */
    int number;
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Offset size;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Comm_rank(comm, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, comm, &stale), MPI_ERR_PORT);
    CHECK_CLASS(MPI_File_get_size(MPI_FILE_NULL, &size), MPI_ERR_FILE);

    stale = comm;
    MPI_Comm_free(&comm);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Comm_rank(stale, &number), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_rank(MPI_Comm_fromint(MPI_Type_toint(MPI_INT)), &number), MPI_ERR_COMM);
    return test_end();
}
