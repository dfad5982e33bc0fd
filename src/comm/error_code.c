#include "comm/error_code.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define CLASS(name, text)                                                                          \
    {                                                                                              \
        name, #name, text                                                                          \
    }

static const struct predefined_class {
    int class;
    const char *name, *text;
} predefined[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid reduction operation"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "error of no other class"),
    CLASS(MPI_ERR_INTERN, "internal error"),
    CLASS(MPI_ERR_PENDING, "request still pending"),
    CLASS(MPI_ERR_IN_STATUS, "the error is in a status"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_AMODE, "invalid access mode"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_CONVERSION, "a data conversion function failed"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_DUP_DATAREP, "data representation already registered"),
    CLASS(MPI_ERR_FILE_EXISTS, "file exists"),
    CLASS(MPI_ERR_FILE_IN_USE, "file in use"),
    CLASS(MPI_ERR_FILE, "invalid file handle"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_IO, "input or output failed"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    CLASS(MPI_ERR_NAME, "no such service name"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_NOT_SAME, "arguments differ between ranks"),
    CLASS(MPI_ERR_NO_SPACE, "no space left"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_PORT, "invalid port name"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "read-only file or file system"),
    CLASS(MPI_ERR_RMA_ATTACH, "memory cannot be attached"),
    CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    CLASS(MPI_ERR_RMA_RANGE, "access outside the window"),
    CLASS(MPI_ERR_RMA_SHARED, "memory cannot be shared"),
    CLASS(MPI_ERR_RMA_SYNC, "wrong synchronization of one-sided calls"),
    CLASS(MPI_ERR_SERVICE, "invalid service name"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_SPAWN, "processes could not be spawned"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_RMA_FLAVOR, "wrong kind of window"),
    CLASS(MPI_ERR_PROC_ABORTED, "a peer has aborted"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "value too large to store"),
    CLASS(MPI_ERR_SESSION, "invalid session"),
    CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    CLASS(MPI_ERR_ABI, "Fortran properties already set"),
    CLASS(MPIX_ERR_PROC_FAILED, "a process has died"),
    CLASS(MPIX_ERR_PROC_FAILED_PENDING, "a possible sender has died, and the receive is pending"),
    CLASS(MPIX_ERR_REVOKED, "the communicator has been revoked"),
    CLASS(MPI_ERR_LASTCODE, "the last predefined error code"),
    CLASS(MPI_T_ERR_CANNOT_INIT, "the tool interface cannot start"),
    CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    CLASS(MPI_T_ERR_NOT_INITIALIZED, "the tool interface is not initialized"),
    CLASS(MPI_T_ERR_NOT_SUPPORTED, "not supported by the tool interface"),
    CLASS(MPI_T_ERR_MEMORY, "the tool interface is out of memory"),
    CLASS(MPI_T_ERR_INVALID, "invalid use of the tool interface"),
    CLASS(MPI_T_ERR_INVALID_INDEX, "invalid index"),
    CLASS(MPI_T_ERR_INVALID_ITEM, "invalid item"),
    CLASS(MPI_T_ERR_INVALID_SESSION, "invalid performance session"),
    CLASS(MPI_T_ERR_INVALID_HANDLE, "invalid tool handle"),
    CLASS(MPI_T_ERR_INVALID_NAME, "no such variable or category"),
    CLASS(MPI_T_ERR_OUT_OF_HANDLES, "no tool handles left"),
    CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "no performance sessions left"),
    CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    CLASS(MPI_T_ERR_CVAR_SET_NEVER, "the variable can no longer be set"),
    CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"),
    CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
};

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1, REMOVED = -1 };

static struct added_code {
    int class; /* the code itself if it is a class; or REMOVED */
    int codes; /* of a class: how many were added to it */
    char *text;
} * added;
static int added_count;

int error_last_class = MPI_ERR_LASTCODE;

static const struct predefined_class *predefined_find(int code)
{
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        if (predefined[i].class == code)
            return &predefined[i];
    return NULL;
}

static struct added_code *added_find(int code)
{
    if (code < FIRST_ADDED || code - FIRST_ADDED >= added_count)
        return NULL;
    struct added_code *entry = &added[code - FIRST_ADDED];
    return entry->class == REMOVED ? NULL : entry;
}

int error_code_class(int code, int *class)
{
    const struct added_code *entry = added_find(code);
    if (!entry && !predefined_find(code))
        return fail(MPI_ERR_ARG, "%d is no error code or class", code);
    *class = entry ? entry->class : code;
    return MPI_SUCCESS;
}

const char *error_code_text(int code)
{
    const struct added_code *entry = added_find(code);
    if (entry)
        return entry->text ? entry->text : "";
    const struct predefined_class *class = predefined_find(code);
    return class ? class->text : "unknown error code";
}

const char *error_code_class_name(int code)
{
    const struct added_code *entry = added_find(code);
    const struct predefined_class *class = predefined_find(entry ? entry->class : code);
    return class ? class->name : "a class of the program's";
}

static int code_append(int class)
{
    added = memory_resize(added, (added_count + 1) * sizeof *added);
    added[added_count] = (struct added_code){.class = class};
    return FIRST_ADDED + added_count++;
}

int error_class_add(void)
{
    error_last_class = code_append(FIRST_ADDED + added_count);
    return error_last_class;
}

int error_code_add(int class, int *code)
{
    int its_class;
    TRY(error_code_class(class, &its_class));
    if (its_class != class || class == MPI_SUCCESS)
        return fail(MPI_ERR_ARG, "errorclass is %d, which is no error class", class);
    *code = code_append(class);
    struct added_code *parent = added_find(class);
    if (parent)
        parent->codes++;
    return MPI_SUCCESS;
}

static int added_remove(int code, bool is_class)
{
    struct added_code *entry = added_find(code);
    if (!entry || (entry->class == code) != is_class)
        return fail(MPI_ERR_ARG, "%d is no error %s that the program added", code,
                    is_class ? "class" : "code");
    if (entry->text || entry->codes > 0)
        return fail(MPI_ERR_ARG, "%d still has %s first", code,
                    entry->text ? "a string: remove it" : "error codes: remove them");
    struct added_code *parent = is_class ? NULL : added_find(entry->class);
    if (parent)
        parent->codes--;
    entry->class = REMOVED;
    while (added_count > 0 && added[added_count - 1].class == REMOVED)
        added_count--;
    return MPI_SUCCESS;
}

int error_class_remove(int class)
{
    TRY(added_remove(class, true));
    for (; error_last_class >= FIRST_ADDED; error_last_class--) {
        const struct added_code *entry = added_find(error_last_class);
        if (entry && entry->class == error_last_class)
            break;
    }
    return MPI_SUCCESS;
}

int error_code_remove(int code)
{
    return added_remove(code, false);
}

int error_code_set_text(int code, const char *text)
{
    struct added_code *entry = added_find(code);
    if (!entry)
        return fail(MPI_ERR_ARG, "errorcode is %d, which the program did not add", code);
    if (!text && !entry->text)
        return fail(MPI_ERR_ARG, "error code %d has no string", code);
    if (text && strlen(text) > MPI_MAX_ERROR_STRING)
        return fail(MPI_ERR_ARG, "string has %zu characters, but may have at most %d", strlen(text),
                    MPI_MAX_ERROR_STRING);
    free(entry->text);
    entry->text = text ? memory_copy_of(text, strlen(text) + 1) : NULL;
    return MPI_SUCCESS;
}
