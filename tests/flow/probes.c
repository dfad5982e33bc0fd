/* Any number of probes finds held sends, at any budget, and none is taken for a deadlock. */
#include "check.h"

enum { COUNT = 12000, CYCLE = 3000, SENT = CYCLE - 7 };

static MPI_Request requests[COUNT];
static int values[COUNT];

static void probe_all_then_receive(void)
{
    for (int tag = 0; tag < COUNT && rank == 1; tag++) {
        values[tag] = tag;
        MPI_Isend(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    if (rank == 1)
        MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    for (int tag = COUNT - 1; tag >= 0 && rank == 0; tag--) {
        MPI_Status status;
        MPI_Probe(tag % 2 ? 1 : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
        CHECK(status.MPI_SOURCE == 1 && status.MPI_TAG == tag);
    }
    for (int tag = 0; tag < COUNT && rank == 0; tag++) {
        int found, value;
        MPI_Iprobe(tag % 2 ? 1 : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Recv(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, tag);
    }
}

/* More patterns than are remembered while they find nothing. The loop ends only by finding it. */
static void cycle_through_tags(void)
{
    int value = 5, found = 0;
    if (rank == 1)
        MPI_Send(&value, 1, MPI_INT, 0, SENT, MPI_COMM_WORLD);
    for (int tag = 0; rank == 0 && !found; tag = (tag + 1) % CYCLE) {
        MPI_Iprobe(1, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(!found || tag == SENT);
    }
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 1, SENT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    probe_all_then_receive();
    MPI_Barrier(MPI_COMM_WORLD);
    cycle_through_tags();
    return test_end();
}
