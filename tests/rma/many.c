/* Many windows take few mappings, freed ones leave nothing behind, and a dynamic window takes any
 * number of regions. */
#include "mappings.h"

#include <string.h>
#include <sys/resource.h>

static void hold_windows(void)
{
    enum { WINDOWS = 100 };
    static MPI_Win windows[WINDOWS];
    static int *cells[WINDOWS];
    int before = count_mappings();
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cells[i], &windows[i]);
        MPI_Win_lock_all(0, windows[i]);
        MPI_Put(&i, 1, MPI_INT, (rank + 1) % ranks, 0, 1, MPI_INT, windows[i]);
        MPI_Win_unlock_all(windows[i]);
    }
    CHECK(count_mappings() - before < WINDOWS / 2);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_sync(windows[i]);
        CHECK_EQUAL(*cells[i], i);
        MPI_Win_free(&windows[i]);
    }
}

/* Together these windows are several times the limit on the size of the host's shared file. */
static void reuse_places(void)
{
    enum { BYTES = 64 << 20 };
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = (rlim_t)ranks * 8 * BYTES;
    setrlimit(RLIMIT_FSIZE, &limit);
    for (int i = 0; i < 20; i++) {
        char *memory;
        MPI_Win win;
        MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
        CHECK(memory[0] == 0 && memory[BYTES - 1] == 0);
        memory[0] = memory[BYTES - 1] = 1;
        MPI_Win_fence(0, win);
        MPI_Win_free(&win);
    }
}

static void attach_regions(void)
{
    enum { REGIONS = 100000 };
    static int pool[REGIONS], sevens[REGIONS];
    MPI_Win win;
    MPI_Aint ours, theirs;
    int to = (rank + 1) % ranks;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, pool + 4, 0);
    MPI_Win_attach(win, pool + 4, 0);
    for (int i = REGIONS - 1; i >= 0; i--) {
        MPI_Win_attach(win, &pool[i], sizeof(int));
        sevens[i] = 7;
    }
    MPI_Win_detach(win, pool + 4);
    MPI_Win_detach(win, pool + 4);
    MPI_Get_address(pool, &ours);
    MPI_Sendrecv(&ours, 1, MPI_AINT, (rank + ranks - 1) % ranks, 0, &theirs, 1, MPI_AINT, to, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, win);
    MPI_Put(sevens, REGIONS, MPI_INT, to, theirs, REGIONS, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK(memcmp(pool, sevens, sizeof pool) == 0);
    for (int i = 0; i < REGIONS; i += 2)
        MPI_Win_detach(win, &pool[i]);
    MPI_Win_free(&win);
}

/* An origin waits once it has 256 operations in flight; this starts ten times as many of each kind.
 */
static void outrun_the_target(void)
{
    enum { OPERATIONS = 2560, WORDS = 1024 };
    static int memory[2][OPERATIONS][WORDS], values[OPERATIONS][WORDS];
    MPI_Win win;
    MPI_Win_create(memory, sizeof memory, sizeof memory[0][0], MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    for (int i = 0; rank == 0 && i < 2 * OPERATIONS; i++) {
        int *value = values[i % OPERATIONS];
        if (i < OPERATIONS) {
            value[WORDS - 1] = i;
            MPI_Put(value, WORDS, MPI_INT, ranks - 1, i, WORDS, MPI_INT, win);
        } else {
            MPI_Accumulate(value, WORDS, MPI_INT, ranks - 1, i, WORDS, MPI_INT, MPI_SUM, win);
        }
    }
    MPI_Win_fence(0, win);
    for (int i = 0; rank == ranks - 1 && i < OPERATIONS; i++)
        CHECK(memory[0][i][WORDS - 1] == i && memory[1][i][WORDS - 1] == i);
    MPI_Win_free(&win);
}

/* Every rank has its own size and displacement unit, so an origin has to ask for them. */
static void differ(void)
{
    int64_t cells[64] = {0}, value = rank + 1, got;
    int to = (rank + 1) % ranks;
    MPI_Win win;
    MPI_Win_create(cells, (MPI_Aint)16 * (rank + 1), 8 * (rank + 1), MPI_INFO_NULL, MPI_COMM_WORLD,
                   &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    CHECK_CLASS(MPI_Get(&got, 1, MPI_INT64_T, to, 2, 1, MPI_INT64_T, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Put(&value, 1, MPI_INT64_T, to, 1, 1, MPI_INT64_T, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(cells[rank + 1], (rank + ranks - 1) % ranks + 1);
    MPI_Win_free(&win);
}

/* MPI_Finalize completes an operation whose request was freed, on a window that never is. */
static int finalize_with_a_get_pending(void)
{
    enum { BYTES = 4 << 20 };
    static char memory[BYTES], got[BYTES];
    MPI_Win win;
    MPI_Request request;
    MPI_Datatype strided;
    MPI_Type_vector(BYTES / 64, 32, 64, MPI_CHAR, &strided);
    MPI_Type_commit(&strided);
    memset(memory, 5, BYTES);
    MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    MPI_Rget(got, BYTES / 2, MPI_CHAR, (rank + 1) % ranks, 0, 1, strided, win, &request);
    MPI_Request_free(&request);
    MPI_Type_free(&strided);
    return test_end() || got[BYTES / 2 - 1] != 5;
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    hold_windows();
    reuse_places();
    attach_regions();
    outrun_the_target();
    differ();
    return finalize_with_a_get_pending();
}
