#include "comm/errhandler.h"

#include "base/error.h"
#include "boot/boot.h"
#include "comm/error_code.h"
#include "engine/lock.h"
#include "observe/check.h"
#include "observe/stack.h"

#include <stdio.h>
#include <stdlib.h>

/* It keeps its one handle for as long as anything refers to it. */
struct errhandler {
    void (*function)(void); /* NULL in the predefined ones, whose references are not counted */
    enum handle_kind kind;
    uint32_t handle;
    int64_t references;
    int64_t program_references; /* those of `references` that MPI_Errhandler_free may drop */
    bool fortran;
};

static struct errhandler errors_are_fatal, errors_abort, errors_return;
static bool self_handler_chosen;

void (*errhandler_before_abort)(void);

struct errhandler *errhandler_predefined(MPI_Errhandler handle)
{
    struct errhandler *errhandler;
    if (handle == MPI_ERRORS_ARE_FATAL)
        errhandler = &errors_are_fatal;
    else if (handle == MPI_ERRORS_ABORT)
        errhandler = &errors_abort;
    else if (handle == MPI_ERRORS_RETURN)
        errhandler = &errors_return;
    else
        return NULL;
    errhandler->handle = HANDLE_VALUE(handle);
    return errhandler;
}

struct errhandler *errhandler_initial(const char **name)
{
    static const char *const names[] = {"mpi_errors_are_fatal", "mpi_errors_abort",
                                        "mpi_errors_return"};
    const MPI_Errhandler handles[] = {MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT, MPI_ERRORS_RETURN};
    settings_load();
    if (name)
        *name = names[settings.initial_errhandler];
    return errhandler_predefined(handles[settings.initial_errhandler]);
}

void errhandler_retain(struct errhandler *errhandler)
{
    errhandler->references++;
}

void errhandler_release(struct errhandler *errhandler)
{
    if (--errhandler->references > 0 || !errhandler->function)
        return;
    handle_free(errhandler->handle);
    free(errhandler);
}

MPI_Errhandler errhandler_create(enum handle_kind kind, void (*function)(void))
{
    struct errhandler *errhandler = memory_allocate(sizeof *errhandler);
    *errhandler =
        (struct errhandler){function, kind, handle_new(HANDLE_ERRHANDLER, errhandler), 1, 1, false};
    return HANDLE_AS(MPI_Errhandler, errhandler->handle);
}

void errhandler_mark_fortran(struct errhandler *errhandler)
{
    errhandler->fortran = true;
}

static int errhandler_find(MPI_Errhandler handle, struct errhandler **errhandler)
{
    *errhandler = errhandler_predefined(handle);
    if (*errhandler)
        return MPI_SUCCESS;
    if (handle == MPI_ERRHANDLER_NULL)
        return fail(MPI_ERR_ERRHANDLER,
                    "errhandler is MPI_ERRHANDLER_NULL, but must be a valid error handler");
    *errhandler = handle_find(HANDLE_ERRHANDLER, HANDLE_VALUE(handle));
    if (!*errhandler)
        return fail(MPI_ERR_ERRHANDLER,
                    "errhandler is %#x, which is no live error handler: it was freed, or never "
                    "made",
                    HANDLE_VALUE(handle));
    return MPI_SUCCESS;
}

int errhandler_free(MPI_Errhandler *handle)
{
    struct errhandler *errhandler;
    TRY(errhandler_find(*handle, &errhandler));
    if (errhandler->function && errhandler->program_references == 0)
        return fail(MPI_ERR_ERRHANDLER, "errhandler was already freed");
    errhandler->program_references--;
    errhandler_release(errhandler);
    *handle = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}

int errhandler_argument(MPI_Errhandler handle, enum handle_kind kind,
                        struct errhandler **errhandler)
{
    static const char *const nouns[] = {[HANDLE_COMM] = "communicators",
                                        [HANDLE_WIN] = "windows",
                                        [HANDLE_FILE] = "files",
                                        [HANDLE_SESSION] = "sessions"};
    TRY(errhandler_find(handle, errhandler));
    if ((*errhandler)->function && (*errhandler)->kind != kind)
        return fail(MPI_ERR_ARG, "errhandler was made for %s, but must be one for %s",
                    nouns[(*errhandler)->kind], nouns[kind]);
    return MPI_SUCCESS;
}

int errhandler_set(struct error_target *target, MPI_Errhandler handle)
{
    struct errhandler *errhandler;
    TRY(errhandler_argument(handle, target->kind, &errhandler));
    errhandler_retain(errhandler);
    errhandler_release(target->errhandler);
    target->errhandler = errhandler;
    self_handler_chosen |= target->handle == HANDLE_VALUE(MPI_COMM_SELF);
    return MPI_SUCCESS;
}

MPI_Errhandler errhandler_get(const struct error_target *target)
{
    errhandler_retain(target->errhandler);
    target->errhandler->program_references++;
    return HANDLE_AS(MPI_Errhandler, target->errhandler->handle);
}

struct error_target *errhandler_null_file(void)
{
    static struct error_target null_file;
    if (!null_file.errhandler)
        null_file = (struct error_target){HANDLE_FILE, HANDLE_VALUE(MPI_FILE_NULL),
                                          errhandler_predefined(MPI_ERRORS_RETURN)};
    return &null_file;
}

/* Naming the frames takes a moment, so this follows the error's own line and does not delay it. */
static void print_callers(void)
{
    enum { CALLERS_SHOWN = 8 };
    const void *callers[CALLERS_SHOWN];
    char *text;
    size_t bytes;
    FILE *lines = current_call.site ? open_memstream(&text, &bytes) : NULL;
    if (!lines)
        return;
    stack_write(lines, callers, stack_capture_call(current_call.site, callers, NULL, CALLERS_SHOWN),
                "  ");
    fclose(lines);
    warn("%s was called from\n%.*s", current_call.name, (int)bytes - 1, text);
    free(text);
}

static _Noreturn void die_of(int error)
{
    const char *words = error_words(error);
    fflush(stdout);
    warn("%s: %s (%s)", current_call.name, words ? words : error_code_text(error),
         error_code_class_name(error));
    print_callers();
    if (errhandler_before_abort)
        errhandler_before_abort();
    boot_abort(1);
}

#define CALL_HANDLER(Type)                                                                         \
    ((Type##_errhandler_function *)errhandler.function)(&(Type){HANDLE_AS(Type, handle)}, error)

static void handler_call(struct errhandler errhandler, uint32_t handle, int *error)
{
    if (errhandler.fortran)
        ((void (*)(int *, int *))errhandler.function)(&(int){abi_handle_to_fortran(handle)}, error);
    else if (errhandler.kind == HANDLE_COMM)
        CALL_HANDLER(MPI_Comm);
    else if (errhandler.kind == HANDLE_WIN)
        CALL_HANDLER(MPI_Win);
    else if (errhandler.kind == HANDLE_FILE)
        CALL_HANDLER(MPI_File);
    else
        CALL_HANDLER(MPI_Session);
}

int errhandler_invoke(const struct error_target *target, int error)
{
    /* Before MPI-4 these errors went to MPI_COMM_WORLD, so many programs set a handler only there.
     */
    if (!target)
        target = handle_find(HANDLE_COMM,
                             HANDLE_VALUE(self_handler_chosen ? MPI_COMM_SELF : MPI_COMM_WORLD));
    if (!target && errhandler_initial(NULL) == &errors_return)
        return error;
    if (!target || (target->errhandler != &errors_return && !target->errhandler->function))
        die_of(error);
    if (settings.check)
        check_error_returned(error, error_code_class_name(error));
    if (target->errhandler == &errors_return)
        return error;
    /* Copies, since the handler may free the object or replace itself. */
    struct errhandler errhandler = *target->errhandler;
    uint32_t handle = target->handle;
    UNLOCKED(handler_call(errhandler, handle, &error));
    return error; /* as the handler left it */
}
