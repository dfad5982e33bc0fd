#include "api/arguments.h"

int handle_refuse(enum handle_kind kind, uint32_t value, const char *name)
{
#define KIND(class, noun, null)                                                                    \
    {                                                                                              \
        class, noun, #null, HANDLE_VALUE(null)                                                     \
    }
    const struct {
        int class;
        const char *noun, *null_name;
        uint32_t null;
    } kinds[] = {
        [HANDLE_COMM] = KIND(MPI_ERR_COMM, "communicator", MPI_COMM_NULL),
        [HANDLE_GROUP] = KIND(MPI_ERR_GROUP, "group", MPI_GROUP_NULL),
        [HANDLE_DATATYPE] = KIND(MPI_ERR_TYPE, "datatype", MPI_DATATYPE_NULL),
        [HANDLE_OP] = KIND(MPI_ERR_OP, "operation", MPI_OP_NULL),
        [HANDLE_REQUEST] = KIND(MPI_ERR_REQUEST, "request", MPI_REQUEST_NULL),
        [HANDLE_MESSAGE] = KIND(MPI_ERR_REQUEST, "message", MPI_MESSAGE_NULL),
        [HANDLE_INFO] = KIND(MPI_ERR_INFO, "info object", MPI_INFO_NULL),
        [HANDLE_ERRHANDLER] = KIND(MPI_ERR_ERRHANDLER, "error handler", MPI_ERRHANDLER_NULL),
        [HANDLE_WIN] = KIND(MPI_ERR_WIN, "window", MPI_WIN_NULL),
        [HANDLE_FILE] = KIND(MPI_ERR_FILE, "file", MPI_FILE_NULL),
        [HANDLE_SESSION] = KIND(MPI_ERR_SESSION, "session", MPI_SESSION_NULL),
    };
#undef KIND
    if (value == kinds[kind].null)
        return fail(kinds[kind].class, "%s is %s, but must be a valid %s", name,
                    kinds[kind].null_name, kinds[kind].noun);
    return fail(kinds[kind].class, "%s is %#x, which is no live %s: it was freed, or never made",
                name, value, kinds[kind].noun);
}

int buffer_argument(const void *buffer, int64_t count, const struct datatype *type,
                    const char *name)
{
    int64_t bytes;
    if (__builtin_mul_overflow(count, type->size, &bytes))
        return fail(MPI_ERR_COUNT, "%s would hold %lld elements of %lld bytes, which overflows",
                    name, (long long)count, (long long)type->size);
    if (bytes == 0)
        return MPI_SUCCESS;
    if (buffer == MPI_IN_PLACE)
        return fail(MPI_ERR_BUFFER, "%s is MPI_IN_PLACE, which is not allowed here", name);
    /* MPI_BOTTOM is null too, but its datatype holds absolute addresses. */
    if (!buffer && type->true_lower_bound == 0)
        return fail(MPI_ERR_BUFFER, "%s is a null pointer, but must hold %lld bytes", name,
                    (long long)bytes);
    return MPI_SUCCESS;
}
