/* Rounds of a sparse exchange that follow each other on one tag do not mix, however late a rank is
 * to see the barrier end. And a program that probes without testing its barrier is not left
 * hanging.
 */
#include "check.h"

#include <unistd.h>

enum { ROUNDS = 60 };

static void take_if_any(int round, int *received)
{
    MPI_Status status;
    int found, value;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
    if (!found)
        return;
    MPI_Recv(&value, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, round);
    ++*received;
}

static void sparse_exchange(int round)
{
    MPI_Request send, barrier = MPI_REQUEST_NULL;
    int sent = 0, over = 0, received = 0;
    MPI_Issend(&round, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &send);
    while (!over) {
        take_if_any(round, &received);
        if (sent) {
            MPI_Test(&barrier, &over, MPI_STATUS_IGNORE);
            continue;
        }
        MPI_Test(&send, &sent, MPI_STATUS_IGNORE);
        if (sent)
            MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
        if (sent && rank == round % ranks)
            usleep(3000);
    }
    CHECK_EQUAL(received, 1);
}

static void probe_without_testing(void)
{
    MPI_Request barrier;
    int value = 0, received = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    while (rank == 0 && !received)
        take_if_any(0, &received);
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    for (int round = 0; round < ROUNDS; round++)
        sparse_exchange(round);
    probe_without_testing();
    return test_end();
}
