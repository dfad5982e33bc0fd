/* Messages for communicators that a rank has yet to make take no memory beyond their charge. */
#include "outside.h"

#include <malloc.h>

enum { AHEAD = 20000 };

static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static void run_through(void)
{
    for (int i = 0; i < AHEAD; i++) {
        MPI_Comm comm;
        int value = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
        else
            MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
        MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    outside_begin();
    int64_t before = heap_bytes();
    if (rank == 0)
        run_through();
    outside_follow(0);
    if (rank == 1) {
        /* The cells are mapped apart. Each message is charged 64 bytes for what finds it. */
        CHECK(heap_bytes() - before <= 2 * AHEAD * 64);
        run_through();
    }
    outside_end();
    return test_end();
}
