/* Contiguous puts and gets round a ring, up to ten times what a fabric has in flight for one peer,
 * from ordinary memory and from within the window. */
#include "check.h"

#include <string.h>

enum { WORDS = (10 << 20) / sizeof(int) };

static void expect_pattern(const int *words, int count, int owner)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(words[i], owner + count + i);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    int *exposed = calloc(2 * WORDS, sizeof(int)), *ordinary = calloc(WORDS, sizeof(int));
    MPI_Win window;
    MPI_Win_create(exposed, 2 * sizeof(int) * WORDS, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Win_lock_all(0, window);
    static const int counts[] = {1, 1000, 4097, 100001, WORDS};
    for (int round = 0; round < 10; round++) {
        int count = counts[round / 2], *local = round % 2 ? exposed + WORDS : ordinary;
        for (int i = 0; i < count; i++)
            local[i] = rank + count + i;
        MPI_Put(local, count, MPI_INT, next, WORDS - count, count, MPI_INT, window);
        MPI_Win_flush(next, window);
        memset(local, 0, sizeof(int) * (size_t)count);
        MPI_Get(local, count, MPI_INT, next, WORDS - count, count, MPI_INT, window);
        MPI_Win_flush(next, window);
        expect_pattern(local, count, rank);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(window);
        expect_pattern(exposed + WORDS - count, count, previous);
        memset(exposed + WORDS - count, 0, sizeof(int) * (size_t)count);
        MPI_Win_sync(window);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(exposed);
    free(ordinary);
    return test_end();
}
