/* Start-up at 1,000, 10,000 and 100,000 ranks, 128 a host: every rank learns the right map, and
 * none makes more than 50 requests of its launcher. Prints the figures of docs/limits.md. */
#include "base/error.h"
#include "boot/boot.h"
#include "mock_launcher.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fatal("line %d: " #condition, __LINE__))

enum { MOST_REQUESTS = 50, PEERS = 6, ADDRESS_BYTES = 200 };

static void check_map(struct mock_shape shape)
{
    EXPECT(job.rank == shape.rank && job.size == shape.ranks);
    EXPECT(boot_host_map()->segment_count == 1);
    int local = 0;
    for (int rank = 0; rank < job.size; rank++) {
        EXPECT(boot_host_of(rank) == mock_launcher_host_of(rank));
        EXPECT(boot_local_rank_of(rank) ==
               (boot_host_of(rank) == boot_host_of(job.rank) ? local++ : -1));
    }
    EXPECT(local == job.local_size && boot_rank_of_local(job.local_rank) == job.rank);
}

static void use_addresses(void)
{
    char address[ADDRESS_BYTES] = "here";
    boot_publish("network", address, sizeof address);
    boot_exchange();
    for (int rank = 0, found = 0; found < PEERS; rank++) {
        if (boot_local_rank_of(rank) < 0) {
            EXPECT(boot_lookup(rank, "network", address, sizeof address) == sizeof address);
            found++;
        }
    }
    boot_finish();
}

static void be_a_rank(struct mock_shape shape, bool bounded)
{
    int own_rank = mock_launcher_enter(shape);
    boot_start();
    while (own_rank != shape.rank)
        pause();
    check_map(shape);
    /* The rank that really ran and the one that was played must have asked alike. */
    struct mock_cost own = mock_launcher_cost(), most = own;
    EXPECT(shape.launcher == MOCK_MPIEXEC ||
           own.requests == mock_launcher_played(job.rank).requests);
    for (int rank = 0; rank < job.size; rank++) {
        most.requests = MAX(most.requests, mock_launcher_played(rank).requests);
        most.bytes = MAX(most.bytes, mock_launcher_played(rank).bytes);
    }
    use_addresses();
    struct mock_cost all = mock_launcher_cost();
    most.requests += all.requests - own.requests;
    most.bytes += all.bytes - own.bytes;
    printf("%-7s %-6s map %-5s %6d ranks: rank %d: %2d requests, %5d bytes; most: %3d, %5d\n",
           (const char *[]){"mpiexec", "PMI-1", "PMIx"}[shape.launcher],
           shape.cyclic ? "cyclic" : "block",
           (const char *[]){"true", "none", "false"}[shape.mapping], shape.ranks, job.rank,
           (int)all.requests, (int)all.bytes, (int)most.requests, (int)most.bytes);
    fflush(stdout);
    EXPECT(!bounded || most.requests <= MOST_REQUESTS);
    EXPECT(strcmp(boot_host_name(shape.cyclic ? 5 : 5 * 128), "node5") == 0);
    _exit(0);
}

static bool passes(struct mock_shape shape, bool bounded)
{
    int status;
    shape.ranks_per_host = 128;
    if (fork() == 0)
        be_a_rank(shape, bounded);
    return wait(&status) > 0 && status == 0;
}

int main(void)
{
    bool ok = true;
    for (int ranks = 1000; ranks <= 100000; ranks *= 10) {
        ok &= passes((struct mock_shape){MOCK_MPIEXEC, .ranks = ranks}, true);
        ok &= passes((struct mock_shape){MOCK_PMI, .ranks = ranks}, true);
        ok &= passes((struct mock_shape){MOCK_PMIX, ranks, .mapping = MAPPING_NONE}, true);
    }
    ok &= passes((struct mock_shape){MOCK_MPIEXEC, 100000, .rank = 99999, .cyclic = true}, true);
    ok &= passes((struct mock_shape){MOCK_PMI, 100000, .rank = 33, .cyclic = true}, true);
    ok &= passes((struct mock_shape){MOCK_PMIX, 100000, 0, 1, true, MAPPING_NONE}, true);
    ok &= passes((struct mock_shape){MOCK_PMI, 100000, .rank = 7, .mapping = MAPPING_NONE}, true);
    /* These cost more, but must still be right. */
    ok &= passes((struct mock_shape){MOCK_PMI, 100000, 0, 1, true, MAPPING_NONE}, false);
    ok &= passes((struct mock_shape){MOCK_PMI, 100000, .mapping = MAPPING_FALSE}, false);
    return !ok;
}
