/* A request has at least one partition, and may have very many. */
#include "check.h"

enum { PARTITIONS = 10000 };

int main(int argc, char **argv)
{
    static int out[PARTITIONS], in[PARTITIONS];
    MPI_Request requests[2];
    MPI_Comm comm;
    test_begin(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int to = (rank + 1) % ranks, from = (rank + ranks - 1) % ranks;
    CHECK_CLASS(MPI_Psend_init(out, 0, 1, MPI_INT, to, 0, comm, MPI_INFO_NULL, requests),
                MPI_ERR_ARG);
    CHECK_CLASS(MPI_Precv_init(in, 0, 1, MPI_INT, from, 0, comm, MPI_INFO_NULL, requests),
                MPI_ERR_ARG);

    MPI_Psend_init(out, PARTITIONS, 1, MPI_INT, to, 0, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 1, PARTITIONS, MPI_INT, from, 0, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int i = PARTITIONS - 1; i >= 0; i--) {
        out[i] = i + rank;
        MPI_Pready(i, requests[0]);
    }
    CHECK_CLASS(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    for (int i = 0; i < PARTITIONS; i++)
        CHECK_EQUAL(in[i], i + from);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    /* A request that never started has nothing pending, so no ending waits for its partner. */
    MPI_Psend_init(out, 1, 1, MPI_INT, to, 1, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Comm_disconnect(&comm);
    return test_end();
}
