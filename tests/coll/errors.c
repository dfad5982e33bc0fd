/* Bad arguments are refused. A rank that is sent the wrong amount says so, writes nothing past its
 * buffer, and leaves nobody waiting. */
#include "check.h"

#include <string.h>

#define WORLD MPI_COMM_WORLD

static void bad_arguments(void)
{
    int out[64] = {0}, in[64], counts[64] = {0}, places[64] = {0};
    MPI_Request request;
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, ranks, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Ibcast(in, -1, MPI_INT, 0, WORLD, &request), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, WORLD), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BXOR, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(out, in, 1, MPI_INT, MPI_REPLACE, WORLD), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Exscan(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgatherv(out, 0, MPI_INT, in, NULL, places, MPI_INT, WORLD), MPI_ERR_ARG);
    counts[ranks - 1] = -1;
    CHECK_CLASS(MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
}

static void insignificant_arguments(void)
{
    int in[64], sum = 0, first = rank == 0;
    CHECK_CLASS(MPI_Gather(&rank, 1, MPI_INT, first ? in : NULL, first ? 1 : -1,
                           first ? MPI_INT : MPI_DATATYPE_NULL, 0, WORLD),
                MPI_SUCCESS);
    CHECK(!first || in[ranks - 1] == ranks - 1);
    CHECK_CLASS(MPI_Exscan(&rank, first ? NULL : &sum, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_EQUAL(sum, rank * (rank - 1) / 2);
    CHECK_CLASS(MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
}

static void wrong_amounts(int count)
{
    int *data = calloc((size_t)count, sizeof(int));
    int victim = rank == ranks - 1;
    data[count - 1] = rank;
    CHECK_CLASS(MPI_Bcast(data, count - victim, MPI_INT, 0, WORLD),
                victim ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQUAL(data[count - 1], victim ? rank : 0);

    MPI_Request request;
    MPI_Ibcast(data, count - !victim, MPI_INT, 0, WORLD, &request);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), victim ? MPI_ERR_OTHER : MPI_SUCCESS);

    int *all = calloc((size_t)count * (size_t)ranks, sizeof(int));
    CHECK_CLASS(MPI_Gather(data, count - !victim, MPI_INT, all, count - 1, MPI_INT, 0, WORLD),
                rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_EQUAL(all[(count - 1) * ranks], 0);
    free(all);
    free(data);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    bad_arguments();
    insignificant_arguments();
    for (int warm = 0; warm < 2; warm++) { /* by messages, and then in shared memory */
        wrong_amounts(2);
        wrong_amounts(50000);
        for (int i = 0; i < 100; i++)
            MPI_Barrier(WORLD);
    }
    insignificant_arguments();
    return test_end();
}
