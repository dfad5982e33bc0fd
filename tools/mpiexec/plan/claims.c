#include "claims.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The n-th job on a CPU locks that CPU's byte in the n-th layer. Later jobs share the last one. */
enum { LAYERS = 8, TRIES_FOR_TURN = 200, MICROSECONDS_A_TRY = 500 };

static int file = -1;
static uint8_t claimed_layers[CPU_LIMIT];
static int claimed_end; /* no CPU from here on is claimed */

/* Notes every lock on these bytes. The kernel names any one of them, and those of one job in order,
 * so the recursion is no deeper than there are jobs. */
static void find_claims(off_t first, off_t end)
{
    while (first < end) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = end - first};
        if (fcntl(file, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
            return;
        find_claims(first, lock.l_start);
        off_t lock_end = lock.l_len ? MIN(lock.l_start + lock.l_len, end) : end;
        for (first = MAX(first, lock.l_start); first < lock_end; first++) {
            claimed_layers[first % CPU_LIMIT] |= (uint8_t)(1 << first / CPU_LIMIT);
            claimed_end = MAX(claimed_end, (int)(first % CPU_LIMIT) + 1);
        }
    }
}

void claims_open(void)
{
    file = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
    /* A process that was stopped during its turn must not hold us up for long. */
    for (int tries = 0;
         tries < TRIES_FOR_TURN && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         tries++)
        usleep(MICROSECONDS_A_TRY);
    memset(claimed_layers, 0, sizeof claimed_layers);
    find_claims(0, (off_t)LAYERS * CPU_LIMIT);
}

int claims_count(const struct cpus *cpus)
{
    int count = 0;
    for (int cpu = 0; cpu < claimed_end; cpu++)
        if (claimed_layers[cpu] && cpus_has(cpus, cpu))
            count += __builtin_popcount(claimed_layers[cpu]);
    return count;
}

static int free_layer(int cpu)
{
    return MIN(__builtin_ctz(~(unsigned)claimed_layers[cpu]), LAYERS - 1);
}

void claims_close(const struct cpus *ours)
{
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (!cpus_has(ours, cpu))
            continue;
        int layer = free_layer(cpu);
        struct flock run = {.l_type = F_RDLCK, .l_start = layer * CPU_LIMIT + cpu, .l_len = 1};
        for (; cpus_has(ours, cpu + 1) && free_layer(cpu + 1) == layer; cpu++)
            run.l_len++;
        fcntl(file, F_OFD_SETLK, &run);
    }
    flock(file, LOCK_UN);
}
