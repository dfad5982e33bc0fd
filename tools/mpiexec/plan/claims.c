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

static bool is_locked(int first, int count)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = first, .l_len = count};
    return fcntl(file, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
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
    for (int layer = 0; layer < LAYERS; layer++) {
        for (int cpu = 0; cpu < CPU_LIMIT && is_locked(layer * CPU_LIMIT + cpu, CPU_LIMIT - cpu);
             cpu++) {
            claimed_layers[cpu] |= (uint8_t)(is_locked(layer * CPU_LIMIT + cpu, 1) << layer);
            claimed_end = MAX(claimed_end, cpu + 1);
        }
    }
}

int claims_count(const struct cpus *cpus)
{
    int count = 0;
    for (int cpu = 0; cpu < claimed_end; cpu++)
        if (claimed_layers[cpu] && cpus_has(cpus, cpu))
            count += __builtin_popcount(claimed_layers[cpu]);
    return count;
}

void claims_close(const struct cpus *ours)
{
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (!cpus_has(ours, cpu))
            continue;
        int layer = MIN(__builtin_ctz(~(unsigned)claimed_layers[cpu]), LAYERS - 1);
        fcntl(file, F_OFD_SETLK,
              &(struct flock){.l_type = F_RDLCK, .l_start = layer * CPU_LIMIT + cpu, .l_len = 1});
    }
    flock(file, LOCK_UN);
}
