/* The shared memory of collectives comes back if a revocation cuts its opening short, and if the
 * rank that allocated it dies. */
#include "fault.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WARM_UP_MOST = 24, COMMUNICATORS = 8, COUNT = 8192 };

static long mappings(void)
{
    long count = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "memfd") != NULL;
    fclose(maps);
    return count;
}

static long shared_kilobytes(void)
{
    long sum = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        char path[40], target[64] = "";
        struct stat status;
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "memfd") &&
            fstat(descriptor, &status) == 0)
            sum += status.st_blocks / 2;
    }
    return sum;
}

/* One of these revocations meets the collective that opens the memory. */
static void revoke_at_every_step(void)
{
    for (int steps = 0; steps < WARM_UP_MOST; steps++) {
        MPI_Comm comm = copy_of(WORLD);
        for (int i = 0; i < steps; i++)
            CHECK_SUCCESS(MPI_Barrier(comm));
        meet(comm);
        if (rank == 1) {
            usleep(200);
            MPIX_Comm_revoke(comm);
        }
        CHECK_REVOKED(MPI_Barrier(comm));
        MPI_Comm_free(&comm);
    }
}

static void lose_the_owner(void)
{
    static int numbers[COUNT];
    MPI_Comm comms[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++) {
        comms[i] = copy_of(WORLD);
        for (int step = 0; step < WARM_UP_MOST; step++)
            CHECK_SUCCESS(MPI_Barrier(comms[i]));
    }
    meet(WORLD);
    long before = shared_kilobytes();
    for (int i = 0; i < COMMUNICATORS * 16; i++)
        MPI_Allreduce(MPI_IN_PLACE, numbers, COUNT, MPI_INT, MPI_SUM, comms[i % COMMUNICATORS]);
    kill_rank(0);
    await_death(0);
    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_free(&comms[i]);
    meet(WORLD);
    CHECK(shared_kilobytes() < before + 4096);
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    revoke_at_every_step();
    long before = mappings();
    for (int i = 0; i < 12; i++)
        revoke_at_every_step();
    CHECK(mappings() <= before + 6);
    lose_the_owner();
    return fault_end(1);
}
