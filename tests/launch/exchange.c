/* Uses boot/ alone, under any launcher: the host's memory is shared, values of every length make
 * the trip, and the secret is common. Prints what the rank knows of its place in the job. */
#include "base/error.h"
#include "boot/boot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fatal("line %d: " #condition, __LINE__))

static size_t fill(char *value, int rank, int round)
{
    size_t bytes = (size_t)(rank * 351 + round * 1000) % 3000;
    for (size_t i = 0; i < bytes; i++)
        value[i] = (char)(i * 7 + (size_t)rank);
    return bytes;
}

static void check_peer(int rank, int round)
{
    char expected[3000], got[3000];
    size_t bytes = fill(expected, rank, round);
    EXPECT(boot_lookup(rank, "value", got, sizeof got) == bytes);
    EXPECT(memcmp(got, expected, bytes) == 0);
    EXPECT(boot_lookup(rank, "absent", got, sizeof got) == 0);
    EXPECT(boot_lookup(rank, "secret", got, sizeof got) == JOB_SECRET_BYTES);
    EXPECT(memcmp(got, boot_secret(), JOB_SECRET_BYTES) == 0);

    int local = boot_local_rank_of(rank), mark = 0;
    EXPECT((local >= 0) == (boot_host_of(rank) == boot_host_of(job.rank)));
    EXPECT(local < 0 || boot_rank_of_local(local) == rank);
    EXPECT(pread(boot_host_memory(), &mark, sizeof mark, rank * (off_t)sizeof mark) >= 0);
    EXPECT(mark == (local < 0 ? 0 : rank + 1));
}

int main(int argc, char **argv)
{
    boot_start();
    boot_set_active(true);
    if (argc > 1 && strcmp(argv[1], "oversubscribed") == 0)
        EXPECT(job.oversubscribed);
    if (argc > 1 && strcmp(argv[1], "huge") == 0)
        boot_publish("huge", (char[40000]){0}, 40000);
    struct stat memory;
    EXPECT(fstat(boot_host_memory(), &memory) == 0 && memory.st_size == 0);
    boot_exchange();
    EXPECT(memcmp(boot_secret(), (char[JOB_SECRET_BYTES]){0}, JOB_SECRET_BYTES) != 0);
    boot_publish("secret", boot_secret(), JOB_SECRET_BYTES);
    int mark = job.rank + 1;
    EXPECT(pwrite(boot_host_memory(), &mark, sizeof mark, job.rank * (off_t)sizeof mark) > 0);
    for (int round = 0; round < 3; round++) {
        char value[3000];
        boot_publish("value", value, fill(value, job.rank, round));
        boot_exchange();
        for (int rank = 0; rank < job.size; rank++)
            check_peer(rank, round);
        boot_exchange();
    }
    printf("rank %d/%d app %d host %d/%d local %d/%d\n", job.rank, job.size, job.appnum,
           boot_host_of(job.rank), job.host_count, job.local_rank, job.local_size);
    boot_set_active(false);
    return 0;
}
