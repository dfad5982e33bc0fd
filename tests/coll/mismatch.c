/* Under WEIR_CHECK, ranks that disagree about a collective all hear how, and can go on. */
#include "check.h"

#include <string.h>

static void expect(int error, int class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    CHECK_CLASS(error, class);
    MPI_Error_string(error, text, &length);
    if (!strstr(text, words))
        fprintf(stderr, "the message is: %s\n", text);
    CHECK(strstr(text, words));
}

static void within_group(MPI_Comm comm)
{
    int odd = rank == ranks - 1;
    int out[16] = {0}, in[64] = {0};
    expect(odd ? MPI_Barrier(comm) : MPI_Bcast(in, 1, MPI_INT, 0, comm), MPI_ERR_NOT_SAME,
           "called MPI_Barrier");
    expect(MPI_Bcast(in, 1, MPI_INT, odd, comm), MPI_ERR_ROOT, "rank 0 gave root 0, but rank");
    expect(MPI_Allreduce(out, in, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm), MPI_ERR_OP,
           "gave MPI_MAX");
    expect(MPI_Gather(out, 1 + odd, MPI_INT, in, 1, MPI_INT, 0, comm), MPI_ERR_COUNT,
           "rank 0 expects 4 bytes");
    expect(MPI_Bcast(in, !odd, MPI_INT, 0, comm), MPI_ERR_COUNT, "which gave 0");
    float real = 0;
    expect(MPI_Allgather(odd ? (void *)&real : out, 1, odd ? MPI_FLOAT : MPI_INT, in, 1, MPI_INT,
                         comm),
           MPI_ERR_TYPE, "different basic types");

    MPI_Request request;
    if (odd)
        MPI_Ibarrier(comm, &request);
    expect(odd ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Barrier(comm), MPI_ERR_NOT_SAME,
           "called MPI_Ibarrier");
    CHECK_CLASS(MPI_Allreduce(&odd, in, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    CHECK_EQUAL(in[0], 1);
}

static void between_groups(void)
{
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0, 0, &inter);
    int value = rank + 1;
    expect(MPI_Bcast(&value, 1, MPI_INT, rank == 0 ? MPI_PROC_NULL : 0, inter), MPI_ERR_ROOT,
           "root MPI_PROC_NULL");
    expect(MPI_Bcast(&value, rank != 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, inter), MPI_ERR_COUNT,
           "of the other group");
    CHECK_CLASS(MPI_Bcast(&value, 1, MPI_INT, rank == 0 ? MPI_ROOT : 0, inter), MPI_SUCCESS);
    CHECK_EQUAL(value, 1);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* The root of a broadcast is held until the others have called. */
static void synchronizes(void)
{
    int value = 0, done;
    MPI_Request request;
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    if (rank > 0)
        MPI_Barrier(other);
    MPI_Ibcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    if (rank == 0) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Barrier(other);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&other);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    within_group(MPI_COMM_WORLD);
    between_groups();
    synchronizes();
    return test_end();
}
