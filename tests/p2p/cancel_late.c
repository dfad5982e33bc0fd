/* A send that nothing received is cancelled, whenever its receiver freed the communicator. */
#include "check.h"

enum { LARGE = 1 << 20, FORGOTTEN_AFTER = 4096, MANY = 50000 };
static char payload[LARGE];

static void expect_cancelled(MPI_Request *request, int expected)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK_EQUAL(cancelled, expected);
}

/* One message is received, one comes before the receiver frees, and one after. */
static void around_free(int bytes, int synchronous, int others_freed)
{
    MPI_Comm comm, other;
    MPI_Request requests[3];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int tag = 0; tag < 2 && rank == 0; tag++)
        (synchronous ? MPI_Issend : MPI_Isend)(payload, bytes, MPI_CHAR, 1, tag, comm,
                                               &requests[tag]);
    if (rank == 1) {
        MPI_Recv(payload, bytes, MPI_CHAR, 0, 1, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
        for (int i = 0; i < others_freed; i++) {
            MPI_Comm_dup(MPI_COMM_SELF, &other);
            MPI_Comm_free(&other);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Isend(payload, bytes, MPI_CHAR, 1, 2, comm, &requests[2]);
        MPI_Comm_free(&comm);
        for (int tag = 0; tag < 3; tag++)
            expect_cancelled(&requests[tag], tag != 1);
    }
}

/* In an order that would take a search of the whole queue for each. */
static void many_in_any_order(void)
{
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY && rank == 0; i++)
        MPI_Isend(payload, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
    for (int64_t i = 0; i < MANY && rank == 0; i++)
        MPI_Cancel(&requests[i * 7919 % MANY]);
    for (int i = 0; i < MANY && rank == 0; i++)
        expect_cancelled(&requests[i], 1);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    for (int bytes = 4; bytes <= LARGE; bytes *= 64) {
        around_free(bytes, 0, 0);
        around_free(bytes, 1, 0);
    }
    around_free(4, 0, 10 * FORGOTTEN_AFTER);
    around_free(LARGE, 0, FORGOTTEN_AFTER);
    many_in_any_order();
    return test_end();
}
