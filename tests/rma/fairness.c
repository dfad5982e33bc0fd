/* Exclusive locks are granted in the order in which they were asked for: a rank that unlocks and at
 * once locks again goes behind all who wait. The test looks inside to know when they do. */
#include "rma/window.h"
#include "windows.h"

#include <unistd.h>

static void wait_for_writers(MPI_Win win, uint32_t count)
{
    const struct window *window = handle_find(HANDLE_WIN, HANDLE_VALUE(win));
    int flag;
    while (window->control->next_ticket - window->control->first_ticket != count) {
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        usleep(100);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    struct test_window window = window_open(ALLOCATED, sizeof(int));
    int one = 1, turn;
    int *volatile result = &turn; /* or link-time optimisation warns of copies of other sizes */
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        for (int waiting = 1; waiting < ranks; waiting++) {
            MPI_Send(NULL, 0, MPI_INT, ranks - waiting, 0, MPI_COMM_WORLD);
            wait_for_writers(window.win, (uint32_t)waiting);
        }
        MPI_Win_unlock(0, window.win);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
    MPI_Fetch_and_op(&one, result, MPI_INT, 0, 0, MPI_SUM, window.win);
    MPI_Win_unlock(0, window.win);
    CHECK_EQUAL(turn, ranks - 1 - rank);
    window_close(&window);
    return test_end();
}
