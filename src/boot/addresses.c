/* What ranks publish for each other: a list of entries, each a key, a NUL, a 16-bit length and a
 * value. The list is on the host's board, and goes to other hosts through the launcher. */
#include "base/error.h"
#include "boot/launcher.h"

#include <stdlib.h>
#include <string.h>

static int exchanged_round = -1; /* under a foreign launcher */

/* Finds the value under `key` in a list. */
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
    char entries[ADDRESSES_LIMIT];
    size_t used = board_read_addresses(boot.board, job.local_rank, entries);
    uint16_t length;
    size_t head = strlen(key) + 1 + sizeof length;
    char *old = find_value(entries, used, key, &length);
    if (old) {
        memmove(old - head, old + length, used - (size_t)(old + length - entries));
        used -= head + length;
    }
    if (head + bytes > ADDRESSES_LIMIT - used)
        fatal("the address '%s' has %zu bytes, but a rank can publish %d in all", key, bytes,
              ADDRESSES_LIMIT);
    length = (uint16_t)bytes;
    char *at = mempcpy(entries + used, key, strlen(key) + 1);
    memcpy(mempcpy(at, &length, sizeof length), value, bytes);
    board_publish(boot.board, job.local_rank, entries, used + head + bytes);
}

void boot_exchange(void)
{
    if (job.host_count == 1 && !boot.board->mpiexec.fates_offset) {
        board_barrier(boot.board);
    } else if (boot.foreign) {
        char entries[ADDRESSES_LIMIT];
        exchanged_round = boot.rounds++;
        boot.foreign->put(exchanged_round, entries,
                          board_read_addresses(boot.board, job.local_rank, entries));
        boot.foreign->fence();
    } else {
        mpiexec_fence();
    }
}

static size_t fetch_entries(int rank, char *entries)
{
    int slot = boot_local_rank_of(rank);
    if (slot >= 0)
        return board_read_addresses(boot.board, slot, entries);
    if (!boot.foreign)
        return mpiexec_fetch_addresses(rank, entries);
    if (exchanged_round < 0)
        return 0;
    size_t bytes;
    void *value = foreign_get(exchanged_round, rank, &bytes);
    bytes = MIN(bytes, ADDRESSES_LIMIT);
    if (bytes)
        memcpy(entries, value, bytes);
    free(value);
    return bytes;
}

size_t boot_lookup(int rank, const char *key, void *value, size_t room)
{
    char entries[ADDRESSES_LIMIT];
    uint16_t length;
    const char *found = find_value(entries, fetch_entries(rank, entries), key, &length);
    if (found && length > room)
        fatal("rank %d's address '%s' has %d bytes, but at most %zu were expected", rank, key,
              length, room);
    if (found)
        memcpy(value, found, length);
    return found ? length : 0;
}
