#include "io/file.h"

#include "base/error.h"
#include "base/settings_text.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "derive/derive.h"
#include "engine/death.h"
#include "io/disk.h"
#include "io/shared.h"
#include "p2p/trouble.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Runs this long are written well enough without being gathered first. */
#define COARSE_RUN (256 * KIB)
#define BUFFER_SIZE (4 * MIB)
#define BUFFER_SIZE_LEAST (4 * KIB)
#define BUFFER_SIZE_MOST (1024 * MIB)
enum { AGGREGATORS_A_HOST = 4 };

/* Sets `number` to 0, or to errno if the call returns a negative value. */
#define SYSTEM(number, call) ON_DISK((number) = (call) < 0 ? errno : 0)

static int class_of(int number)
{
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return MPI_ERR_BAD_FILE;
    case ENOMEM:
        return MPI_ERR_NO_MEM;
    default:
        return MPI_ERR_IO;
    }
}

int file_error(const char *name, const char *action, int number)
{
    if (number == 0)
        return MPI_SUCCESS;
    return fail(class_of(number), "cannot %s \"%s\": %s", action, name, strerror(number));
}

int file_trouble(const struct file *file)
{
    int error = follower_trouble(&file->follower);
    if (error != MPI_SUCCESS) /* so that shares which nobody will take do not fill the budget */
        context_break(file->comm->contexts[CONTEXT_POINT_TO_POINT], error);
    return error;
}

static int file_share_error(struct file *file, const char *action, int number)
{
    int64_t worst = number;
    TRY(file_trouble(file));
    TRY(coll_allreduce_int64(&worst, 1, MPI_MAX, file->comm));
    return file_error(file->name, action, (int)worst);
}

static int require_same(struct comm *comm, int64_t value, const char *name)
{
    int64_t extremes[] = {value, ~value};
    TRY(coll_allreduce_int64(extremes, 2, MPI_MAX, comm));
    if (extremes[0] != ~extremes[1])
        return fail(MPI_ERR_NOT_SAME, "%s must be the same on every rank, but is not", name);
    return MPI_SUCCESS;
}

int file_agree_on(const struct file *file, int64_t value, const char *name)
{
    TRY(file_trouble(file));
    return require_same(file->comm, value, name);
}

int file_permits(const struct file *file, bool writing)
{
    if (writing && file->mode & MPI_MODE_RDONLY)
        return fail(MPI_ERR_READ_ONLY, "\"%s\" was opened with MPI_MODE_RDONLY", file->name);
    if (!writing && file->mode & MPI_MODE_WRONLY)
        return fail(MPI_ERR_ACCESS, "\"%s\" was opened with MPI_MODE_WRONLY", file->name);
    return MPI_SUCCESS;
}

int file_seekable(const struct file *file)
{
    if (file->mode & MPI_MODE_SEQUENTIAL)
        return fail(MPI_ERR_UNSUPPORTED_OPERATION,
                    "\"%s\" was opened with MPI_MODE_SEQUENTIAL, which allows only reading and "
                    "writing at the shared file pointer",
                    file->name);
    return MPI_SUCCESS;
}

struct idle_wait {
    struct wait wait;
    const struct file *file;
};

static bool file_idle(struct wait *wait)
{
    return CONTAINER_OF(wait, struct idle_wait, wait)->file->unfinished == 0;
}

static void idle_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_PROGRAM;
}

/* The program should have waited for its accesses, but it may have freed their requests. */
static void file_settle(struct file *file)
{
    engine_wait(&(struct idle_wait){{.done = file_idle, .blocker = idle_blocker}, file}.wait);
}

int file_set_hints(struct file *file, const struct info *info)
{
    struct file_hints chosen = file->hints, *hints = &chosen;
    const char *given = info_get(info, "cb_buffer_size");
    char size_text[MPI_MAX_INFO_VAL + 1];
    snprintf(size_text, sizeof size_text, "%s", given ? given : "");
    int64_t size, aggregators = info_get_integer(info, "cb_nodes", 0);
    hints->collective_buffering =
        info_get_boolean(info, "collective_buffering", hints->collective_buffering);
    if (quantity_parse(text_trim(size_text), size_units, &size) && size > 0)
        hints->buffer_size = MIN(MAX(size, BUFFER_SIZE_LEAST), BUFFER_SIZE_MOST);
    if (aggregators > 0)
        hints->aggregators = aggregators;
    hints->aggregators = MIN(hints->aggregators, file->comm->size);
    TRY(coll_bcast_bytes(hints, sizeof *hints, 0, file->comm));
    file->hints = chosen;
    return MPI_SUCCESS;
}

struct info *file_get_hints(const struct file *file)
{
    struct info *info = info_copy(file->info);
    info_set(info, "collective_buffering", file->hints.collective_buffering ? "true" : "false");
    info_set_integer(info, "cb_buffer_size", file->hints.buffer_size);
    info_set_integer(info, "cb_nodes", file->hints.aggregators);
    return info;
}

static int mode_check(int mode)
{
    int directions = mode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
    if (mode & ~(directions | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE |
                 MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND))
        return fail(MPI_ERR_AMODE, "amode is %#x, which has bits that are no file mode", mode);
    if (__builtin_popcount((unsigned)directions) != 1)
        return fail(MPI_ERR_AMODE, "amode must have exactly one of MPI_MODE_RDONLY, "
                                   "MPI_MODE_WRONLY and MPI_MODE_RDWR");
    if (mode & MPI_MODE_RDONLY && mode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        return fail(MPI_ERR_AMODE,
                    "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL");
    if (mode & MPI_MODE_RDWR && mode & MPI_MODE_SEQUENTIAL)
        return fail(MPI_ERR_AMODE, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL");
    return MPI_SUCCESS;
}

/* Programs written for other libraries name the file system's driver before a colon. */
static const char *path_of(const char *name)
{
    static const char *const drivers[] = {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:"};
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (strncasecmp(name, drivers[i], strlen(drivers[i])) == 0)
            return name + strlen(drivers[i]);
    return name;
}

/* The program may change directory before it closes the file. */
static char *path_made_absolute(const char *path)
{
    char *directory = *path == '/' ? NULL : getcwd(NULL, 0), *whole;
    if (!directory || asprintf(&whole, "%s/%s", directory, path) < 0)
        whole = memory_copy_of(path, strlen(path) + 1);
    free(directory);
    return whole;
}

static mode_t permissions_of(const struct info *info)
{
    const char *text = info_get(info, "file_perm");
    char *end;
    long permissions = text ? strtol(text, &end, 8) : -1;
    bool valid = permissions >= 0 && permissions <= 07777 && end != text &&
                 end[strspn(end, " \t\r\n")] == '\0';
    return valid ? (mode_t)permissions : 0666;
}

static int descriptor_open(struct file *file, bool first, const struct info *info)
{
    int mode = file->mode, flags = O_CLOEXEC | O_NOCTTY, number;
    if (!(mode & MPI_MODE_RDONLY))
        flags |= mode & MPI_MODE_WRONLY ? O_WRONLY : O_RDWR;
    if (first && mode & MPI_MODE_CREATE)
        flags |= O_CREAT | (mode & MPI_MODE_EXCL ? O_EXCL : 0);
    mode_t permissions = permissions_of(info);
    bool sole_user = mode & MPI_MODE_UNIQUE_OPEN && file->comm->size == 1;
    ON_DISK(number =
                storage_open(&file->storage, path_of(file->name), flags, permissions, sole_user));
    if (number == 0 && mode & MPI_MODE_APPEND)
        ON_DISK(number = storage_size(&file->storage, &file->pointer));
    file->shared_pointer = file->pointer;
    return number;
}

/* Locks make patching safe on NFS only if all writers take them, those on the server too. */
static int open_agree(struct file *file, int number)
{
    int64_t any[] = {number, file->storage.uncached, file->storage.locks_stay_on_host};
    TRY(coll_allreduce_int64(any, COUNT_OF(any), MPI_MAX, file->comm));
    file->storage.locks_writes = any[1] && !any[2];
    return file_error(file->name, "open", (int)any[0]);
}

static struct file *file_new(struct comm *private, const char *name, int mode,
                             const struct info *info)
{
    struct file *file = memory_allocate(sizeof *file);
    *file = (struct file){
        .target = {HANDLE_FILE, handle_new(HANDLE_FILE, file), errhandler_null_file()->errhandler},
        .references = 1,
        .comm = private,
        .storage.descriptor = -1,
        .mode = mode,
        .name = memory_copy_of(name, strlen(name) + 1),
        .hints = {true, BUFFER_SIZE, (int64_t)AGGREGATORS_A_HOST * job.host_count},
        .info = info_new()};
    errhandler_retain(file->target.errhandler);
    if (strlen(name) < MPI_MAX_INFO_VAL)
        info_set(file->info, "filename", name);
    info_set_memory_kinds(file->info, info);
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    const struct datarep *native;
    datarep_find("native", &native);
    view_make(&file->view, 0, byte, byte, native, false);
    return file;
}

void file_release(struct file *file)
{
    if (--file->references > 0)
        return;
    errhandler_release(file->target.errhandler);
    follower_end(&file->follower);
    comm_release(file->comm);
    view_release(&file->view);
    info_free(file->info);
    free(file->doomed_path);
    free(file->name);
    free(file);
}

/* Rank 0 goes first, since only one rank may create the file. */
static int open_in_turn(struct file *file, const struct info *info)
{
    bool first = file->comm->rank == 0;
    int64_t news[] = {first ? descriptor_open(file, true, info) : 0, file->target.handle};
    TRY(coll_bcast_bytes(news, sizeof news, 0, file->comm));
    file->keeper = (uint32_t)news[1];
    TRY(open_agree(file, first || news[0] ? (int)news[0] : descriptor_open(file, false, info)));
    return file_set_hints(file, info);
}

int file_open(struct comm *comm, const char *name, int mode, const struct info *info,
              struct file **opened)
{
    struct comm *private;
    shared_start();
    TRY(require_same(comm, mode, "amode"));
    TRY(mode_check(mode));
    TRY(derive_private(comm, &private));
    struct file *file = file_new(private, name, mode, info);
    follower_begin(&file->follower, private, comm, FOLLOW_REVOCATION);
    int error = open_in_turn(file, info);
    if (error != MPI_SUCCESS) {
        if (file->storage.descriptor >= 0)
            close(file->storage.descriptor);
        handle_free(file->target.handle);
        file_release(file);
        return error;
    }
    if (mode & MPI_MODE_DELETE_ON_CLOSE)
        file->doomed_path = path_made_absolute(path_of(name));
    *opened = file;
    return MPI_SUCCESS;
}

static int descriptor_flush(struct file *file)
{
    int number = 0;
    if (file->dirty) {
        file->dirty = false;
        SYSTEM(number, fdatasync(file->storage.descriptor));
    }
    if (number == 0 || number == EINVAL) /* the latter is a device that keeps nothing */
        number = file->unreported;
    file->unreported = 0;
    return number;
}

int file_sync(struct file *file)
{
    file_settle(file);
    TRY(file_share_error(file, "synchronize", descriptor_flush(file)));
    int number; /* by now, all that the others wrote is on the server */
    ON_DISK(number = storage_refresh(&file->storage));
    return file_error(file->name, "synchronize", number);
}

static bool is_lowest_living(const struct comm *comm)
{
    int rank = 0;
    while (rank < comm->rank && process_has_died(group_process(comm->group, rank)))
        rank++;
    return rank == comm->rank;
}

/* Ranks that each opened one file by themselves all try to delete it. */
static int doomed_delete(const struct file *file)
{
    int number = 0;
    if (is_lowest_living(file->comm))
        SYSTEM(number, unlink(file->doomed_path));
    return number == ENOENT ? 0 : number;
}

int file_close(struct file *file)
{
    bool doomed = file->mode & MPI_MODE_DELETE_ON_CLOSE;
    file_settle(file);
    int number = doomed ? 0 : descriptor_flush(file), closing;
    SYSTEM(closing, close(file->storage.descriptor));
    /* Past this, no rank asks rank 0 for the shared pointer. */
    int error = file_share_error(file, "close", number ? number : closing);
    handle_free(file->target.handle);
    if (!doomed)
        return error;
    bool first = is_lowest_living(file->comm);
    int deleting = file_share_error(file, "delete", doomed_delete(file));
    if (!first) /* the rank that should have deleted it may have died meanwhile */
        doomed_delete(file);
    return deleting != MPI_SUCCESS ? deleting : error;
}

int file_delete(const char *name)
{
    int number;
    ON_DISK(number = storage_delete(path_of(name)));
    return file_error(name, "delete", number);
}

int file_get_size(struct file *file, int64_t *size)
{
    int number;
    ON_DISK(number = storage_size(&file->storage, size));
    return file_error(file->name, "find the size of", number);
}

int file_set_size(struct file *file, int64_t size, bool grow_only)
{
    file_settle(file);
    TRY(file_agree_on(file, size, "size"));
    if (size < 0)
        return fail(MPI_ERR_ARG, "size is %lld, but must not be negative", (long long)size);
    TRY(file_seekable(file));
    TRY(file_permits(file, true));
    int number = 0;
    if (file->comm->rank == 0) {
        file->dirty = true;
        if (!grow_only)
            SYSTEM(number, ftruncate(file->storage.descriptor, size));
        else if (size > 0)
            ON_DISK(number = storage_reserve(&file->storage, size));
    }
    return file_share_error(file, grow_only ? "reserve space for" : "resize", number);
}

int file_set_atomicity(struct file *file, bool atomic)
{
    file_settle(file);
    TRY(file_agree_on(file, atomic, "flag"));
    file->atomic = atomic;
    return MPI_SUCCESS;
}

int file_set_view(struct file *file, struct view *view, int error)
{
    bool good = error == MPI_SUCCESS, used = good && view->tile->size > 0;
    int64_t run = used && !view->tile->dense ? view_run_bytes(view) : INT64_MAX;
    /* A local page cache already holds each page once for all of its readers. */
    int64_t coarse_read = file->storage.mappable ? storage_call_cost(&file->storage) : COARSE_RUN;
    int64_t any[] = {!good, used && !view->ascending, run < COARSE_RUN, run < coarse_read};
    file_settle(file);
    int trouble = file_trouble(file);
    if (trouble == MPI_SUCCESS)
        trouble = coll_allreduce_int64(any, COUNT_OF(any), MPI_MAX, file->comm);
    TRY(error);
    if (trouble != MPI_SUCCESS || any[0]) {
        view_release(view);
        TRY(trouble);
        return fail(MPI_ERR_ARG, "the view of another rank was refused");
    }
    view_release(&file->view);
    file->view = *view;
    file->gathers_writes = any[2] && !any[1];
    file->gathers_reads = any[3] && !any[1];
    file->pointer = file->shared_pointer = 0;
    return coll_barrier(file->comm);
}
