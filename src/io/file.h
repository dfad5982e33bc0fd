/* Open files. Every rank has a descriptor of its own, and Weir caches nothing in between.
 *
 * A collective call here fails on every rank or on none, unless a rank has died or the
 * communicator is revoked. From then on all of them fail, and the other calls go on working. */
#pragma once

#include "comm/fault/follower.h"
#include "comm/info.h"
#include "io/storage.h"
#include "io/view.h"

/* The same on every rank. */
struct file_hints {
    int64_t collective_buffering, buffer_size, aggregators;
};

struct file {
    struct error_target target;
    int64_t references; /* the program's, and one for each access that it has not seen end */
    struct comm *comm;  /* private */
    struct comm_follower follower; /* revokes it with the program's communicator */
    struct storage storage;
    int mode;
    char *name;
    char *doomed_path; /* with MPI_MODE_DELETE_ON_CLOSE */
    struct file_hints hints;
    struct info *info; /* the hints that are only reported */
    struct view view;
    /* The same on every rank: the views all ascend, and have runs that are worth aggregating. */
    bool gathers_writes, gathers_reads;
    int64_t pointer;        /* in etypes */
    int64_t shared_pointer; /* on rank 0 */
    uint32_t keeper;        /* the file's handle on rank 0 */
    bool atomic;
    int unreported;            /* the errno of a write whose request was freed */
    bool dirty;                /* written since the last synchronization */
    int64_t unfinished;        /* accesses */
    uint32_t exchanges;        /* started so far; their tags come from it */
    struct file_access *split; /* the split collective that has begun, or NULL */
    int split_form;
};

int file_open(struct comm *comm, const char *name, int mode, const struct info *info,
              struct file **opened);

/* The file is closed even if this fails, but lives until file_release(). */
int file_close(struct file *file);
void file_release(struct file *file);
int file_delete(const char *name);

int file_sync(struct file *file);
int file_get_size(struct file *file, int64_t *size);

/* With `grow_only`, reserves the space too. */
int file_set_size(struct file *file, int64_t size, bool grow_only);
int file_set_atomicity(struct file *file, bool atomic);
int file_set_hints(struct file *file, const struct info *info);
struct info *file_get_hints(const struct file *file);

/* Collective. Takes over `view`, unless `error` says that this rank has none. */
int file_set_view(struct file *file, struct view *view, int error);

/* An error with its words after a death or a revocation. A collective call starts with this, since
 * the ranks may no longer be making the same calls. */
int file_trouble(const struct file *file);

/* Collective. MPI_ERR_NOT_SAME unless every rank has this value. */
int file_agree_on(const struct file *file, int64_t value, const char *name);

/* Records the words for an errno, and returns its class; 0 gives MPI_SUCCESS. */
int file_error(const char *name, const char *action, int number);

/* MPI_ERR_READ_ONLY or MPI_ERR_ACCESS if the access mode forbids it. */
int file_permits(const struct file *file, bool writing);

/* MPI_ERR_UNSUPPORTED_OPERATION in sequential mode. */
int file_seekable(const struct file *file);
