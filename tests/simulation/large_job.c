/* One whole host, of 128 ranks, in a job of up to 100,000. Each rank initializes, duplicates the
 * world ten times, does a halo exchange and an allreduce on each, and finalizes. None may hold more
 * than 2 MiB or make more than 50 requests of its launcher.
 *
 * `large_job all` prints every figure of docs/limits.md. */
#include "base/error.h"
#include "boot/boot.h"
#include "mock_launcher.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fatal("line %d: " #condition, __LINE__))

enum { RANKS_A_HOST = 128, DUPLICATES = 10, NEIGHBOURS = 6 };
enum { MOST_KIB = 2048, MOST_REQUESTS = 50 };

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { MEMORY_COUNTS = false };
#else
enum { MEMORY_COUNTS = true };
#endif

struct rank_needs {
    long heap_kib, private_kib, requests;
};

/* All of the process's private pages, those of its stacks and of libc too. */
static long private_kib(void)
{
    char line[128];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    EXPECT(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", strlen("RssAnon:")) == 0)
            kib = strtol(line + strlen("RssAnon:"), NULL, 10);
    fclose(status);
    return kib;
}

/* The ranks fill a cube, near enough, whose faces are joined. */
static void exchange_halo(MPI_Comm comm)
{
    int side = 1;
    while (side * side * side < job.size)
        side++;
    const int strides[NEIGHBOURS] = {1, -1, side, -side, side * side, -side * side};
    int got[NEIGHBOURS], from[NEIGHBOURS];
    MPI_Request requests[2 * NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++) {
        from[i] = (job.rank + job.size - strides[i]) % job.size;
        MPI_Irecv(&got[i], 1, MPI_INT, from[i], i, comm, &requests[2 * i]);
        MPI_Isend(&job.rank, 1, MPI_INT, (job.rank + job.size + strides[i]) % job.size, i, comm,
                  &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < NEIGHBOURS; i++)
        EXPECT(got[i] == (boot_local_rank_of(from[i]) < 0 ? 0 : from[i]));
}

static struct rank_needs run_program(void)
{
    MPI_Comm comms[DUPLICATES];
    MPI_Init(NULL, NULL);
    for (int i = 0; i < DUPLICATES; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < DUPLICATES; i++) {
        int sum;
        exchange_halo(comms[i]);
        MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comms[i]);
        EXPECT(sum == RANKS_A_HOST || sum == 0); /* another host may have the last word */
    }
    struct mallinfo2 heap = mallinfo2();
    struct rank_needs needs = {(long)(heap.uordblks + heap.hblkhd) / 1024, private_kib(), 0};
    MPI_Finalize();
    needs.requests = mock_launcher_cost().requests;
    return needs;
}

static _Noreturn void run_host(struct mock_shape shape)
{
    struct rank_needs *needs = mock_shared_memory(RANKS_A_HOST * sizeof *needs), most = {0};
    int rank = mock_launcher_enter(shape), status;
    needs[rank % RANKS_A_HOST] = run_program();
    if (rank != shape.rank)
        _exit(0);
    for (int i = 1; i < RANKS_A_HOST; i++)
        EXPECT(wait(&status) > 0 && status == 0);
    for (int i = 0; i < RANKS_A_HOST; i++)
        most = (struct rank_needs){MAX(most.heap_kib, needs[i].heap_kib),
                                   MAX(most.private_kib, needs[i].private_kib),
                                   MAX(most.requests, needs[i].requests)};
    printf("%-7s %6d ranks, host %3d: heap %4ld KiB, private pages %4ld KiB, %2ld requests\n",
           (const char *[]){"mpiexec", "PMI-1", "PMIx"}[shape.launcher], shape.ranks,
           rank / RANKS_A_HOST, most.heap_kib, most.private_kib, most.requests);
    fflush(stdout);
    EXPECT(!MEMORY_COUNTS || MAX(most.heap_kib, most.private_kib) <= MOST_KIB);
    EXPECT(most.requests <= MOST_REQUESTS);
    _exit(0);
}

static bool passes(int launcher, int ranks, int host)
{
    int status;
    if (fork() == 0)
        run_host(
            (struct mock_shape){launcher, ranks, RANKS_A_HOST, host * RANKS_A_HOST,
                                .mapping = launcher == MOCK_PMI ? MAPPING_TRUE : MAPPING_NONE});
    return wait(&status) > 0 && status == 0;
}

int main(int argc, char **argv)
{
    bool all = argc > 1 && strcmp(argv[1], "all") == 0, ok = true;
    clearenv();
    /* On a busy machine a wait could last long enough to ask the other hosts, who never answer. */
    setenv("WEIR_DEADLOCK", "off", true);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (int ranks = all ? 1000 : 100000; ranks <= 100000; ranks *= 10) {
        for (int launcher = MOCK_MPIEXEC; launcher <= MOCK_PMIX; launcher++) {
            if (all || launcher != MOCK_PMIX)
                ok &= passes(launcher, ranks, 0);
            if (all || launcher == MOCK_PMIX)
                ok &= passes(launcher, ranks, ranks / RANKS_A_HOST / 2 | 1);
        }
    }
    return !ok;
}
