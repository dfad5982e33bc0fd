/* A window over two jobs: each shares memory within itself, and reaches the other by its transport.
 */
#include "check.h"

enum { WORDS = 4096 };

static void use(MPI_Win win, const int *memory)
{
    static int out[WORDS], in[WORDS];
    int one = 1, old;
    for (int i = 0; i < WORDS; i++)
        out[i] = rank;
    for (int step = 0; step < ranks; step++) {
        MPI_Win_fence(0, win);
        MPI_Put(out, WORDS, MPI_INT, (rank + step) % ranks, 0, WORDS, MPI_INT, win);
        MPI_Win_fence(0, win);
        CHECK_EQUAL(memory[WORDS - 1], (rank + ranks - step) % ranks);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int round = 0; round < 20; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Get(in, WORDS, MPI_INT, 0, 0, WORDS, MPI_INT, win);
        MPI_Win_flush(0, win);
        in[0]++;
        MPI_Put(in, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Fetch_and_op(&one, &old, MPI_INT, 0, 1, MPI_SUM, win);
        MPI_Win_unlock(0, win);
        CHECK_EQUAL(in[0], old + 1);
    }
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    static int cells[WORDS];
    MPI_Comm other, all, near;
    MPI_Win win;
    int *memory;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    int spawned = other != MPI_COMM_NULL;
    if (!spawned)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, spawned, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &ranks);
    MPI_Win_allocate(sizeof cells, sizeof(int), MPI_INFO_NULL, all, &memory, &win);
    use(win, memory);
    MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, all, &win);
    use(win, cells);
    MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, all, &memory, &win),
                MPI_ERR_RMA_SHARED);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
    CHECK_CLASS(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, near, &memory, &win), MPI_SUCCESS);
    MPI_Win_free(&win);
    MPI_Comm_free(&near);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
    return test_end();
}
