/* One read or write, in any of the standard's forms. All are requests that advance in steps; they
 * differ in who makes the system calls: the caller if it blocks, and otherwise the disk thread. */
#pragma once

#include "io/disk.h"
#include "io/file.h"
#include "io/transfer.h"

enum positioning { AT_OFFSET, AT_OWN_POINTER, AT_SHARED_POINTER };

struct access_call {
    bool writing;
    enum positioning positioning;
    bool collective, blocking;
    int64_t offset; /* in etypes, for AT_OFFSET */
    const void *buffer;
    int64_t count;
    struct datatype *type;
};

struct file_access {
    struct request request;
    struct file *file;
    bool blocking;
    struct data user;              /* always with its type */
    struct file_transfer transfer; /* its memory is `staged` if values are converted */
    const struct datarep *datarep;
    char *staged;
    int number; /* the errno that stopped it */
    int fault;  /* the error class, if a death or a revocation stopped it */
    struct disk_job alone;
    struct disk_job *due; /* for the blocked caller to do */
    bool on_disk;         /* a disk job is under way */
    struct link link;     /* among the unfinished */
};

/* On success the request is active, and may be done. */
int access_begin(struct file *file, const struct access_call *call, struct file_access **started);

/* Waits for it, frees it, and tells how many bytes of the buffer it moved. */
int access_end(struct file_access *access, int64_t *bytes);

/* Waits for every access, to any file, whose request the program has freed. */
void access_finish_freed(void);

/* For aggregation. The job's `then` starts with access_leave_disk(). */
void access_post(struct file_access *access, struct disk_job *work);
void access_leave_disk(struct file_access *access);

/* Moves this rank's bytes without the other ranks, and completes the access. */
void access_go_alone(struct file_access *access);

/* `number` and `transfer.done` are final. */
void access_complete(struct file_access *access);
