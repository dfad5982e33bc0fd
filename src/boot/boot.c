#include "boot/boot.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/launcher.h"

#include <limits.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct job job;
struct boot boot;

/* A launcher turns the terminal into a pipe, in which stdio would hold back whole blocks of lines
 * and lose them in a crash. */
static void buffer_output_by_line(void)
{
    struct stat output;
    if (__fbufsize(stdout) != 1 && fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode)) {
        setvbuf(stdout, NULL, _IOLBF, 0);
        fflush(stdout);
    }
}

void boot_identify(void)
{
    if (boot.identified)
        return;
    boot.identified = true;
    settings_load();
    /* mpiexec hides other launchers from its ranks, so one that shows is nearer than mpiexec. */
    if (!boot.foreign)
        boot.foreign = pmi_connect();
    if (!boot.foreign)
        boot.foreign = pmix_connect();
    if (boot.foreign || mpiexec_connect())
        buffer_output_by_line();
    else
        singleton_connect();
    error_attach(job.rank, boot_abort);
    deaths_check_launcher();
}

void boot_start(void)
{
    if (boot.started)
        return;
    boot.started = true;
    boot_identify();
    /* Under Yama, this admits the launcher's descendants and nobody else. */
    if (job.size > 1)
        prctl(PR_SET_PTRACER, boot.foreign ? getppid() : boot.board->mpiexec.pid);
    if (boot.foreign)
        foreign_join();
    else
        mpiexec_join();
    job.oversubscribed = job.local_size > MIN(cpus_count(&boot.board->cpus), boot.board->cpu_quota);
}

void boot_set_active(bool active)
{
    if (active)
        boot.slot->finished = false;
    boot.slot->state = active ? RANK_ACTIVE : RANK_FINALIZED;
    if (active && boot.foreign)
        boot.foreign->allow_exit(false);
}

bool boot_has_left(int local_rank)
{
    return board_left(boot.board, boot.board_descriptor, local_rank, boot.slot->programs);
}

/* Without mpiexec's count of slots, spawned jobs stay on this host, and get its spare CPUs. */
int boot_universe_size(void)
{
    static int size;
    const char *const variables[] = {"WEIR_UNIVERSE_SIZE", "MPIEXEC_UNIVERSE_SIZE"};
    for (size_t i = 0; i < COUNT_OF(variables) && size < 1; i++) {
        const char *text = getenv(variables[i]);
        size = text ? (int)MIN(strtoul(text, NULL, 10), INT_MAX) : 0;
    }
    if (size < 1)
        size = job.size + MAX(cpus_count(boot_allowed_cpus()) - job.local_size, 0);
    return size;
}

bool boot_is_mpiexecs_own(void)
{
    return boot.board->mpiexec.pid && boot.slot->programs == 1;
}

uint64_t boot_job_id(void)
{
    return boot.board->id + (uint64_t)boot.slot->programs;
}

const uint8_t *boot_secret(void)
{
    return boot.board->secret;
}

const struct host_map *boot_host_map(void)
{
    return &boot.hosts;
}

int boot_host_of(int rank)
{
    return job.host_count == 1 ? 0 : host_map_host_of(&boot.hosts, rank);
}

int boot_local_rank_of(int rank)
{
    if (job.host_count == 1)
        return rank < job.size ? rank : -1;
    return board_slot_of(boot.board, rank);
}

int boot_rank_of_local(int local_rank)
{
    return job.host_count == 1 ? local_rank : boot.board->slots[local_rank].rank;
}

const char *boot_host_name(int rank)
{
    static char own[HOST_NAME_MAX + 1];
    int host = rank == job.rank ? boot.host : boot_host_of(rank);
    if (host == boot.host) {
        if (!own[0])
            gethostname(own, sizeof own - 1);
        return own;
    }
    if (boot.foreign)
        return foreign_host_name(host);
    const char *name = board_appendix(boot.board) + boot.board->mpiexec.map_bytes;
    while (host--)
        name += strlen(name) + 1;
    return name;
}

int boot_host_memory(void)
{
    return boot.host_memory;
}

const struct cpus *boot_allowed_cpus(void)
{
    return &boot.board->cpus;
}
