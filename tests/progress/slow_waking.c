/* A tight exchange recovers from a busy hypervisor. Hooks make every waking take longer than a rank
 * stays awake, and make a few yields long. Linked with the library's objects, to reach the hooks.
 */
#include "check.h"

#include "base/clock.h"
#include "engine/hook.h"
#include "observe/counters.h"

#include <unistd.h>

enum { EXCHANGES = 3000 };

static int long_yields_left;

static void stall(enum hook_point point)
{
    if (point == HOOK_AFTER_SLEEP || (point == HOOK_YIELDING && long_yields_left-- > 0))
        for (int64_t until = clock_now() + 3 * MILLISECOND; clock_now() < until;)
            continue;
}

int main(int argc, char **argv)
{
    int value = 0;
    test_begin(&argc, &argv);
    long_yields_left = 8;
    race_hook = stall;
    if (rank == 0) /* so that the other is asleep at the start */
        usleep(20000);
    int64_t sleeps = counters.sleeps;
    for (int i = 0; i < EXCHANGES; i++) {
        if (rank == i % 2)
            MPI_Send(&i, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    race_hook = NULL;
    /* Caught in the cycle, a rank sleeps at least once for every message that it receives. */
    CHECK(counters.sleeps - sleeps < EXCHANGES / 4);
    return test_end();
}
