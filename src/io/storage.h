/* One rank's descriptor of a file, and what its file system needs so that ranks on any hosts can
 * write different bytes of it.
 *
 * Invariant: a write stores only its caller's bytes, except under a record lock that every other
 * writer takes too. These functions may block, so they run without the engine's lock. Unless they
 * say otherwise, they return 0 or an errno. */
#pragma once

#include "base/base.h"

#include <pthread.h>
#include <sys/types.h>

struct storage {
    int descriptor;
    bool readable;
    bool mappable; /* all its users share this host's page cache */
    bool nfs;
    bool uncached;           /* every read and write goes to the NFS server */
    bool locks_stay_on_host; /* mounted with nolock or local_lock */
    /* The same on every rank of the file. The opener sets it once all ranks have opened. */
    bool locks_writes;
    pthread_mutex_t mutex; /* our threads share the descriptor, and so its record locks */
};

/* `flags` are open()'s. `sole_user` promises that no other process has the file open. */
int storage_open(struct storage *storage, const char *path, int flags, mode_t permissions,
                 bool sole_user);
int storage_delete(const char *path);

/* Counts what other hosts have written and synchronized. */
int storage_size(const struct storage *storage, int64_t *size);

/* Drops what this host has cached, so that reads see what other hosts have synchronized. */
int storage_refresh(const struct storage *storage);

/* Allocates the first `size` bytes, and changes none. No other rank may be writing. */
int storage_reserve(struct storage *storage, int64_t size);

/* Continues after short transfers; only the end of the file or an error stops it. `*done` grows
 * by what was moved. */
int storage_move(const struct storage *storage, bool writing, char *memory, int64_t bytes,
                 int64_t position, int64_t *done);

struct file_run {
    int64_t position, bytes;
};

enum { STORAGE_BATCH = 64 };

/* The same for up to STORAGE_BATCH runs, which follow each other in memory. */
int storage_move_runs(const struct storage *storage, bool writing, char *memory,
                      const struct file_run *runs, int count, int64_t *done);

/* A record lock on `bytes` from `position`, or with 0 on all that follow, against every host and
 * thread. storage_unlock() returns `number` if that is an errno. */
int storage_lock(struct storage *storage, bool writing, int64_t position, int64_t bytes);
int storage_unlock(struct storage *storage, int number);

/* About how many bytes can be copied in the time of one read or write. Runs that start closer
 * together than this are better moved as one stretch. */
int64_t storage_call_cost(const struct storage *storage);

/* Many runs to write in the positions [low, high), with gaps that belong to others. */
struct patch {
    int64_t low, high, runs;
    const char *last_byte;                     /* the one for `high - 1`, which must be in a run */
    void (*fill)(void *argument, char *image); /* stores the runs; image[0] is at `low` */
    void *argument;
};

/* Writes the runs with a few system calls. False if that is unsafe here, does not pay, or failed:
 * the caller then writes them one by one, and so learns of any error. With `locks_writes`, the
 * caller holds the lock. */
bool storage_patch(const struct storage *storage, const struct patch *patch);
