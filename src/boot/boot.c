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

/* What this rank has published: entries of a key, a NUL, a 16-bit length and a value. */
static struct card published;
static int published_round;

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

void boot_start(void)
{
    if (boot.launcher)
        return;
    settings_load();
    const struct launcher *launcher = mpiexec_connect();
    if (!launcher)
        launcher = pmi_connect();
    if (!launcher)
        launcher = pmix_connect();
    if (launcher)
        buffer_output_by_line();
    boot.launcher = launcher ? launcher : singleton_connect();
    error_attach(job.rank, boot_abort);

    /* Under Yama, this admits the launcher's descendants and nobody else. */
    if (job.size > 1)
        prctl(PR_SET_PTRACER, boot.board ? boot.board->mpiexec.pid : getppid());
    if (!boot.board) {
        hosts_discover();
        watch_start();
    }
    job.oversubscribed = job.local_size > CPU_COUNT(&boot.board->cpus);
}

void boot_set_active(bool active)
{
    boot.slot->state = active ? RANK_ACTIVE : RANK_FINALIZED;
}

bool boot_has_left(int local_rank)
{
    return board_left(boot.board, boot.board_descriptor, local_rank, boot.slot->programs);
}

uint64_t boot_job_id(void)
{
    return boot.board->id + (uint64_t)boot.slot->programs;
}

const struct host_map *boot_host_map(void)
{
    static struct host_map map;
    while (map.ranks < job.size)
        host_map_append(&map, boot_host_of(map.ranks));
    return &map;
}

int boot_host_of(int rank)
{
    return boot.host_of ? boot.host_of[rank] : 0;
}

static int compare_with_slot(const void *rank, const void *slot)
{
    return *(const int *)rank - ((const struct slot *)slot)->rank;
}

int boot_local_rank_of(int rank)
{
    if (job.host_count == 1)
        return rank;
    const struct slot *slots = boot.board->slots;
    const struct slot *found =
        bsearch(&rank, slots, (size_t)job.local_size, sizeof *slots, compare_with_slot);
    return found ? (int)(found - slots) : -1;
}

int boot_rank_of_local(int local_rank)
{
    return job.host_count == 1 ? local_rank : boot.board->slots[local_rank].rank;
}

const char *boot_host_name(int rank)
{
    static char own[HOST_NAME_MAX + 1];
    if (boot.host_names)
        return boot.host_names[boot.host_of[rank]];
    if (!own[0])
        gethostname(own, sizeof own - 1);
    return own;
}

int boot_host_memory(void)
{
    return boot.host_memory;
}

void boot_allowed_cpus(cpu_set_t *cpus)
{
    *cpus = boot.board->cpus;
}

const uint8_t *boot_secret(void)
{
    return boot.board->secret;
}

/* Finds the value under `key` among a card's entries. */
static char *find_value(char *entries, size_t bytes, const char *key, uint16_t *length)
{
    for (size_t at = 0; at < bytes; at += *length) {
        const char *name = entries + at;
        at += strnlen(name, bytes - at) + 1 + sizeof *length;
        if (at > bytes)
            break;
        memcpy(length, entries + at - sizeof *length, sizeof *length);
        if (at + *length <= bytes && strcmp(name, key) == 0)
            return entries + at;
    }
    return NULL;
}

void boot_publish(const char *key, const void *value, size_t bytes)
{
    uint16_t length;
    size_t head = strlen(key) + 1 + sizeof length;
    char *old = find_value(published.data, published.bytes, key, &length);
    if (old) {
        memmove(old - head, old + length,
                published.bytes - (size_t)(old + length - published.data));
        published.bytes -= head + length;
    }
    if (head + bytes > CARD_LIMIT - published.bytes)
        fatal("the address '%s' has %zu bytes, but a rank can publish %d in all", key, bytes,
              CARD_LIMIT);
    length = (uint16_t)bytes;
    char *at = mempcpy(published.data + published.bytes, key, strlen(key) + 1);
    memcpy(mempcpy(at, &length, sizeof length), value, bytes);
    published.bytes += head + bytes;
}

void boot_exchange(void)
{
    published_round = boot.rounds++;
    boot.launcher->put(published_round, published.data, published.bytes);
    boot.launcher->fence();
}

size_t boot_lookup(int rank, const char *key, void *value, size_t room)
{
    size_t bytes;
    uint16_t length;
    char *entries = boot.launcher->get(published_round, rank, &bytes);
    const char *found = find_value(entries, bytes, key, &length);
    if (found && length > room)
        fatal("rank %d's address '%s' has %d bytes, but at most %zu were expected", rank, key,
              length, room);
    if (found)
        memcpy(value, found, length);
    free(entries);
    return found ? length : 0;
}
