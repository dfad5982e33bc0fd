/* Work that waits for a disk, and the thread that does it for non-blocking access.
 *
 * Invariant: all such work, on any thread, is counted in `disk_source`, so deadlock detection never
 * takes a slow disk for a rank that is stuck. */
#pragma once

#include "engine/lock.h"
#include "engine/source.h"

extern struct progress_source disk_source;

/* Runs a statement that may wait for a disk, on this thread and without the engine's lock. */
#define ON_DISK(statement)                                                                         \
    do {                                                                                           \
        source_begin(&disk_source);                                                                \
        UNLOCKED(statement);                                                                       \
        source_end(&disk_source);                                                                  \
    } while (0)

struct disk_job {
    struct link link;
    void (*work)(struct disk_job *self); /* without the lock */
    void (*then)(struct disk_job *self); /* with it, like a task */
};

/* Has the disk thread do it, after those that came before. Call with the lock held. */
void disk_post(struct disk_job *posted);
