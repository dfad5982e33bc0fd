#include "io/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A mapping costs about as much as this many small writes, and a rewrite takes two requests. */
enum { RUNS_WORTH_MAPPING = 32, RUNS_WORTH_REWRITING = 3 };

/* See storage_call_cost(). The last is a round trip over a network. */
enum { LOCAL_CALL_COST = 4 * KIB, CACHED_CALL_COST = 8 * KIB, SERVER_CALL_COST = 128 * KIB };

/* File systems in which a shared mapping is the page cache itself, and a page that has been made
 * writable has its space. On those that copy on write, a later store could still raise SIGBUS. */
static bool type_is_mappable(const struct statfs *system)
{
    return system->f_type == EXT4_SUPER_MAGIC || system->f_type == XFS_SUPER_MAGIC ||
           system->f_type == TMPFS_MAGIC || system->f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool nfs_locks_reach_server(dev_t device)
{
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    char *line = NULL;
    size_t room = 0;
    bool reach = false;
    while (mounts && getline(&line, &room, mounts) > 0) {
        char wanted[32], found[32];
        snprintf(wanted, sizeof wanted, "%u:%u", major(device), minor(device));
        if (sscanf(line, "%*s %*s %31s", found) == 1 && strcmp(found, wanted) == 0)
            reach = strstr(line, ",local_lock=none") || strstr(line, ",local_lock=flock");
    }
    free(line);
    if (mounts)
        fclose(mounts);
    return reach;
}

/* An NFS client remembers for up to a minute that a name was missing, or which file it stood for,
 * unless it sees that the directory has changed. */
static void directory_refresh(const char *path)
{
    char *copy = memory_copy_of(path, strlen(path) + 1);
    statx(AT_FDCWD, dirname(copy), AT_STATX_FORCE_SYNC, STATX_MTIME, &(struct statx){0});
    free(copy);
}

/* The NFS client widens a cached write to its whole page, over other hosts' bytes, and ignores the
 * server's changes while the file is open for writing. O_DIRECT avoids both, and on NFS it asks for
 * no alignment. A file that is only read keeps its cache and read-ahead. */
static int nfs_prepare(struct storage *storage, dev_t device, bool writable)
{
    storage->nfs = true;
    if (!writable)
        return storage_refresh(storage);
    storage->uncached = true;
    storage->locks_stay_on_host = !nfs_locks_reach_server(device);
    return fcntl(storage->descriptor, F_SETFL, O_DIRECT) == 0 ? 0 : errno;
}

static int open_once(struct storage *storage, const char *path, int flags, mode_t permissions,
                     bool sole_user)
{
    directory_refresh(path);
    *storage = (struct storage){.readable = true, .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool write_only = (flags & O_ACCMODE) == O_WRONLY;
    /* Patching and reserving need to read, so a file is write-only only if it must be. */
    storage->descriptor =
        open(path, write_only ? (flags & ~O_ACCMODE) | O_RDWR : flags, permissions);
    if (storage->descriptor < 0 && errno == EACCES && write_only) {
        storage->readable = false;
        storage->descriptor = open(path, flags, permissions);
    }
    struct stat facts;
    struct statfs system;
    if (storage->descriptor < 0 || fstat(storage->descriptor, &facts) != 0 ||
        fstatfs(storage->descriptor, &system) != 0)
        return errno;
    if (!S_ISREG(facts.st_mode))
        return S_ISDIR(facts.st_mode) ? EISDIR : 0;
    storage->mappable = type_is_mappable(&system);
    if (system.f_type == NFS_SUPER_MAGIC && !sole_user)
        return nfs_prepare(storage, facts.st_dev, (flags & O_ACCMODE) != O_RDONLY);
    return 0;
}

/* A name may still lead to a file that another host has just deleted. The error corrects that. */
int storage_open(struct storage *storage, const char *path, int flags, mode_t permissions,
                 bool sole_user)
{
    int number = open_once(storage, path, flags, permissions, sole_user);
    if (number != ESTALE)
        return number;
    if (storage->descriptor >= 0)
        close(storage->descriptor);
    return open_once(storage, path, flags, permissions, sole_user);
}

int storage_delete(const char *path)
{
    directory_refresh(path);
    return unlink(path) == 0 ? 0 : errno;
}

int storage_size(const struct storage *storage, int64_t *size)
{
    struct statx facts;
    int flags = AT_EMPTY_PATH | (storage->nfs ? AT_STATX_FORCE_SYNC : 0);
    int number = statx(storage->descriptor, "", flags, STATX_SIZE, &facts) == 0 ? 0 : errno;
    *size = number ? 0 : (int64_t)facts.stx_size;
    return number;
}

int storage_refresh(const struct storage *storage)
{
    if (!storage->nfs || storage->uncached)
        return 0;
    int64_t size; /* a cached read stops at the size that this host knows */
    int number = storage_size(storage, &size);
    return number ? number : posix_fadvise(storage->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

int storage_move(const struct storage *storage, bool writing, char *memory, int64_t bytes,
                 int64_t position, int64_t *done)
{
    int descriptor = storage->descriptor;
    for (int64_t at = 0; at < bytes;) {
        ssize_t moved = writing
                            ? pwrite(descriptor, memory + at, (size_t)(bytes - at), position + at)
                            : pread(descriptor, memory + at, (size_t)(bytes - at), position + at);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved < 0)
            return errno;
        if (moved == 0)
            return writing ? EIO : 0;
        at += moved;
        *done += moved;
    }
    return 0;
}

/* Reads the runs with one system call, and their gaps into a buffer that is thrown away. False if
 * the gaps are too long for that to pay, or if the call fell short. */
static bool runs_read_at_once(const struct storage *storage, char *memory,
                              const struct file_run *runs, int count, int64_t *done)
{
    char gaps[CACHED_CALL_COST];
    struct iovec parts[2 * STORAGE_BATCH], *part = parts;
    int64_t end = runs[0].position, bytes = 0;
    for (const struct file_run *run = runs; run < runs + count; run++) {
        if (run->position < end || run->position - end > storage_call_cost(storage))
            return false;
        *part++ = (struct iovec){gaps, (size_t)(run->position - end)};
        *part++ = (struct iovec){memory + bytes, (size_t)run->bytes};
        bytes += run->bytes;
        end = run->position + run->bytes;
    }
    if (preadv(storage->descriptor, parts, 2 * count, runs[0].position) != end - runs[0].position)
        return false;
    *done += bytes;
    return true;
}

int storage_move_runs(const struct storage *storage, bool writing, char *memory,
                      const struct file_run *runs, int count, int64_t *done)
{
    /* Without a cache, each part of a scattered read would be a request of its own. */
    if (!writing && !storage->uncached && count > 1 &&
        runs_read_at_once(storage, memory, runs, count, done))
        return 0;
    for (const struct file_run *run = runs; run < runs + count; run++) {
        int64_t expected = *done + run->bytes;
        int number = storage_move(storage, writing, memory, run->bytes, run->position, done);
        if (*done != expected)
            return number;
        memory += run->bytes;
    }
    return 0;
}

static int range_set(const struct storage *storage, short type, int64_t position, int64_t bytes)
{
    struct flock range = {.l_type = type, .l_start = position, .l_len = bytes};
    while (fcntl(storage->descriptor, F_OFD_SETLKW, &range) != 0)
        if (errno != EINTR)
            return errno;
    return 0;
}

int storage_lock(struct storage *storage, bool writing, int64_t position, int64_t bytes)
{
    pthread_mutex_lock(&storage->mutex);
    int number = range_set(storage, writing ? F_WRLCK : F_RDLCK, position, bytes);
    if (number)
        pthread_mutex_unlock(&storage->mutex);
    return number;
}

int storage_unlock(struct storage *storage, int number)
{
    int unlocking = range_set(storage, F_UNLCK, 0, 0);
    pthread_mutex_unlock(&storage->mutex);
    return number ? number : unlocking;
}

/* Reads the stretch, with zeroes beyond the end of the file, lets the patch fill in its runs if it
 * has any, and writes all of it back. */
static int stretch_rewrite(const struct storage *storage, const struct patch *patch)
{
    int64_t bytes = patch->high - patch->low, got = 0, put = 0;
    char *image = memory_allocate((size_t)bytes);
    int number =
        storage->readable ? storage_move(storage, false, image, bytes, patch->low, &got) : 0;
    if (number == 0) {
        memset(image + got, 0, (size_t)(bytes - got));
        if (patch->fill)
            patch->fill(patch->argument, image);
        number = storage_move(storage, true, image, bytes, patch->low, &put);
    }
    free(image);
    return number;
}

/* Writing is the only way to allocate here. The holes of a file that cannot be read stay. */
static int reserve_by_writing(const struct storage *storage, int64_t size)
{
    int64_t low = 0;
    int number = storage->readable ? 0 : storage_size(storage, &low);
    for (; low < size && number == 0; low += MIN(MIB, size - low))
        number = stretch_rewrite(storage,
                                 &(struct patch){.low = low, .high = low + MIN(MIB, size - low)});
    return number;
}

int storage_reserve(struct storage *storage, int64_t size)
{
    int number;
    do
        number = fallocate(storage->descriptor, 0, 0, size) == 0 ? 0 : errno;
    while (number == EINTR);
    if (number != EOPNOTSUPP)
        return number;
    if (!storage->locks_writes)
        return reserve_by_writing(storage, size);
    number = storage_lock(storage, true, 0, size);
    return number ? number : storage_unlock(storage, reserve_by_writing(storage, size));
}

int64_t storage_call_cost(const struct storage *storage)
{
    if (storage->uncached)
        return SERVER_CALL_COST;
    return storage->mappable ? LOCAL_CALL_COST : CACHED_CALL_COST;
}

/* Stores into the page cache touch only the runs' own bytes, so they need no lock. */
static bool patch_through_mapping(const struct storage *storage, const struct patch *patch)
{
    /* Unlike ftruncate(), this never shortens a file that another writer has just lengthened. */
    int64_t done = 0;
    if (storage_move(storage, true, (char *)patch->last_byte, 1, patch->high - 1, &done) != 0)
        return false;
    int64_t start = patch->low - patch->low % sysconf(_SC_PAGESIZE);
    size_t bytes = (size_t)(patch->high - start);
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, storage->descriptor, start);
    if (pages == MAP_FAILED)
        return false;
    /* A full disk makes this fail, where the first store would have raised SIGBUS. */
    bool writable = madvise(pages, bytes, MADV_POPULATE_WRITE) == 0;
    if (writable)
        patch->fill(patch->argument, pages + (patch->low - start));
    munmap(pages, bytes);
    return writable;
}

bool storage_patch(const struct storage *storage, const struct patch *patch)
{
    if (!storage->readable || patch->runs < (patch->high - patch->low) / storage_call_cost(storage))
        return false;
    if (storage->mappable)
        return patch->runs >= RUNS_WORTH_MAPPING && patch_through_mapping(storage, patch);
    return storage->uncached && storage->locks_writes && patch->runs >= RUNS_WORTH_REWRITING &&
           stretch_rewrite(storage, patch) == 0;
}
