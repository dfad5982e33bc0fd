#include "io/access.h"

#include "base/error.h"
#include "io/aggregate.h"
#include "io/shared.h"
#include "p2p/trouble.h"

#include <stdlib.h>

static struct list unfinished;

static struct file_access *access_of(struct request *request)
{
    return CONTAINER_OF(request, struct file_access, request);
}

static void access_blocker(struct request *request, struct blocker *blocker)
{
    blocker->cause = access_of(request)->on_disk ? CAUSE_PROGRAM : CAUSE_STRAGGLER;
}

static void access_destroy(struct request *request)
{
    struct file_access *access = access_of(request);
    datatype_release(access->user.type);
    file_release(access->file);
    free(access->staged);
    free(access);
}

/* Turns the bytes moved in the file's form into bytes of the program's buffer. */
static int access_convert(struct file_access *access)
{
    char *staged = access->staged;
    int64_t done = access->transfer.done, *bytes = &access->request.bytes;
    access->staged = NULL;
    int error = access->transfer.writing
                    ? datarep_measure(access->datarep, &access->user, done, bytes)
                    : datarep_decode(access->datarep, &access->user, staged, done, bytes);
    free(staged);
    return error;
}

static int access_finish(struct request *request)
{
    struct file_access *access = access_of(request);
    if (access->fault) {
        TRY(file_trouble(access->file));
        return fail(access->fault, "a rank that shares \"%s\" has died", access->file->name);
    }
    if (access->staged)
        request->error = access_convert(access);
    TRY(file_error(access->file->name, access->transfer.writing ? "write" : "read",
                   access->number));
    return request->error;
}

/* Once started, file access is never cancelled, which the standard allows. */
static int access_cancel(struct request *request)
{
    (void)request;
    return MPI_SUCCESS;
}

static const struct request_kind access_kind = {.blocker = access_blocker,
                                                .destroy = access_destroy,
                                                .cancel = access_cancel,
                                                .finish = access_finish};

void access_complete(struct file_access *access)
{
    access->request.bytes = access->transfer.done;
    access->request.error = access->fault;
    /* The program's own conversions wait for its thread. */
    if (access->staged && access->datarep->kind != DATAREP_REGISTERED)
        access_convert(access);
    if (access->request.abandoned && access->transfer.writing && access->number)
        access->file->unreported = access->number;
    access->file->unfinished--;
    list_remove(&unfinished, &access->link);
    request_complete(&access->request);
}

void access_post(struct file_access *access, struct disk_job *work)
{
    access->on_disk = true;
    access->file->dirty |= access->transfer.writing;
    if (access->blocking)
        access->due = work;
    else
        disk_post(work);
}

void access_leave_disk(struct file_access *access)
{
    access->on_disk = false;
}

static void alone_work(struct disk_job *work)
{
    struct file_access *access = CONTAINER_OF(work, struct file_access, alone);
    access->number = file_transfer_run(&access->transfer, access->file->atomic);
}

static void alone_then(struct disk_job *work)
{
    access_complete(CONTAINER_OF(work, struct file_access, alone));
}

void access_go_alone(struct file_access *access)
{
    access->alone = (struct disk_job){.work = alone_work, .then = alone_then};
    if (access->transfer.memory.bytes == 0)
        access_complete(access);
    else
        access_post(access, &access->alone);
}

/* Fills in the transfer's memory, converting what is to be written. */
static int access_stage(struct file_access *access, const struct access_call *call)
{
    const struct view *view = &access->file->view;
    struct data *memory = &access->transfer.memory;
    struct datatype *stored;
    int64_t bytes;
    TRY(datarep_translate(view->datarep, call->type, &stored));
    bool overflows = __builtin_mul_overflow(call->count, stored->size, &bytes);
    datatype_release(stored);
    if (overflows)
        return fail(MPI_ERR_COUNT, "the data's size in the file overflows");
    if (bytes % view->unit != 0)
        return fail(MPI_ERR_TYPE, "the data has %lld bytes, but must be whole etypes of %lld",
                    (long long)bytes, (long long)view->unit);
    if (bytes == 0 || view->tile->size == 0)
        return MPI_SUCCESS;
    if (view->datarep->kind == DATAREP_NATIVE) {
        *memory = data_of(call->buffer, call->count, call->type);
        return MPI_SUCCESS;
    }
    access->staged = malloc((size_t)bytes);
    if (!access->staged)
        return fail(MPI_ERR_NO_MEM, "cannot allocate %lld bytes to convert the data",
                    (long long)bytes);
    *memory = data_of_bytes(access->staged, bytes);
    return call->writing ? datarep_encode(view->datarep, &access->user, access->staged, bytes)
                         : MPI_SUCCESS;
}

/* Finds where the access starts, and moves the pointer by all that was asked for. */
static int access_place(struct file_access *access, const struct access_call *call)
{
    struct file *file = access->file;
    struct file_transfer *transfer = &access->transfer;
    int64_t etypes = transfer->memory.bytes / file->view.unit, start = call->offset, end;
    if (call->positioning == AT_OWN_POINTER)
        start = file->pointer;
    else if (call->positioning == AT_SHARED_POINTER)
        TRY((call->collective ? shared_advance_in_order : shared_advance)(file, etypes, &start));
    if (start < 0)
        return fail(MPI_ERR_ARG, "offset is %lld, but must not be negative", (long long)start);
    if (__builtin_mul_overflow(start, file->view.unit, &transfer->offset) ||
        __builtin_add_overflow(transfer->offset, transfer->memory.bytes, &end) ||
        (etypes > 0 && !view_reaches(&file->view, end)))
        return fail(MPI_ERR_ARG, "an access at offset %lld of this view lies outside any file",
                    (long long)start);
    if (call->positioning == AT_OWN_POINTER)
        file->pointer += etypes;
    return MPI_SUCCESS;
}

int access_begin(struct file *file, const struct access_call *call, struct file_access **started)
{
    TRY(file_permits(file, call->writing));
    if (call->positioning != AT_SHARED_POINTER)
        TRY(file_seekable(file));
    struct file_access *access = memory_allocate(sizeof *access);
    *access = (struct file_access){
        .file = file,
        .blocking = call->blocking,
        .user = {(char *)call->buffer, call->count * call->type->size, call->type},
        .transfer = {.storage = &file->storage, .writing = call->writing, .view = &file->view},
        .datarep = file->view.datarep};
    request_init(&access->request, &access_kind);
    access->request.target = &file->target;
    datatype_retain(call->type);
    file->references++;
    int error = access_stage(access, call);
    if (error == MPI_SUCCESS)
        error = access_place(access, call);
    if (error == MPI_SUCCESS && call->collective)
        error = file_trouble(file);
    if (error_is_fault(error)) { /* a request reports that when it completes */
        access->fault = error;
    } else if (error != MPI_SUCCESS) {
        access_destroy(&access->request);
        return error;
    }
    request_activate(&access->request);
    file->unfinished++;
    list_append(&unfinished, &access->link);
    *started = access;
    if (access->fault)
        access_complete(access);
    else if (call->collective && (call->writing ? file->gathers_writes : file->gathers_reads) &&
             file->hints.collective_buffering && !file->atomic && file->comm->size > 1)
        aggregate_start(access);
    else
        access_go_alone(access);
    return MPI_SUCCESS;
}

struct access_wait {
    struct wait wait;
    struct file_access *access;
};

static bool access_needs_caller(struct wait *wait)
{
    const struct file_access *access = CONTAINER_OF(wait, struct access_wait, wait)->access;
    return access->request.done || access->due;
}

static void access_wait_blocker(struct wait *wait, struct blocker *blocker)
{
    access_blocker(&CONTAINER_OF(wait, struct access_wait, wait)->access->request, blocker);
}

int access_end(struct file_access *access, int64_t *bytes)
{
    while (!access->request.done) {
        struct access_wait wait = {{.done = access_needs_caller, .blocker = access_wait_blocker},
                                   access};
        engine_wait(&wait.wait);
        struct disk_job *due = access->due;
        access->due = NULL;
        if (due) {
            WORK(WORK_SYSTEM, -1, access->transfer.memory.bytes, ON_DISK(due->work(due)));
            due->then(due);
        }
    }
    int error = access_finish(&access->request);
    *bytes = access->request.bytes;
    access_destroy(&access->request);
    return error;
}

static struct file_access *first_freed(void)
{
    LIST_EACH (link, &unfinished) {
        struct file_access *access = CONTAINER_OF(link, struct file_access, link);
        if (access->request.abandoned)
            return access;
    }
    return NULL;
}

static bool none_freed(struct wait *wait)
{
    (void)wait;
    return !first_freed();
}

static void freed_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    struct file_access *access = first_freed();
    if (access)
        access_blocker(&access->request, blocker);
}

void access_finish_freed(void)
{
    if (first_freed())
        engine_wait(&(struct wait){.done = none_freed, .blocker = freed_blocker});
}
