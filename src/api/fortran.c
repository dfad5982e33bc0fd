#include "api/fortran.h"

#include "api/call.h"
#include "rma/window.h"

THREAD_LOCAL const void *weir_fortran_site;

static int enter(const char *call)
{
    call_enter(call, weir_fortran_site);
    weir_fortran_site = NULL;
    return call_require_active();
}

static void *object_find(enum handle_kind kind, int handle)
{
    return handle_find(kind, abi_handle_from_fortran(kind, handle));
}

static int leave(int error, enum handle_kind kind, int object)
{
    return call_leave(error, kind == HANDLE_DATATYPE ? NULL : object_find(kind, object));
}

int weir_fortran_keyval_create(const char *call, enum handle_kind kind,
                               const struct keyval_callbacks *callbacks, int *key)
{
    int error = enter(call);
    if (error == MPI_SUCCESS)
        *key = keyval_create(kind, callbacks);
    return call_leave(error, NULL);
}

static int enter_with_owner(const char *call, enum handle_kind kind, int handle,
                            struct attribute_owner *owner)
{
    TRY(enter(call));
    uint32_t value = abi_handle_from_fortran(kind, handle);
    void *object = handle_find(kind, value);
    if (!object)
        return error_nonzero(handle_refuse(kind, value, "the first argument"));
    struct list *attributes = kind == HANDLE_COMM  ? &((struct comm *)object)->attributes
                              : kind == HANDLE_WIN ? &((struct window *)object)->attributes
                                                   : &((struct datatype *)object)->attributes;
    *owner = (struct attribute_owner){kind, value, attributes};
    return MPI_SUCCESS;
}

int weir_fortran_attribute_set(const char *call, enum handle_kind kind, int object, int key,
                               enum attribute_form form, intptr_t value)
{
    struct attribute_owner owner;
    int error = enter_with_owner(call, kind, object, &owner);
    if (error == MPI_SUCCESS)
        error = attribute_set(owner, key, form, value);
    return leave(error, kind, object);
}

int weir_fortran_attribute_get(const char *call, enum handle_kind kind, int object, int key,
                               enum attribute_form form, intptr_t *value, int *found)
{
    struct attribute_owner owner;
    int error = enter_with_owner(call, kind, object, &owner);
    if (error == MPI_SUCCESS)
        error = attribute_get(owner, abi_key_from_fortran(key), form, value, found);
    return leave(error, kind, object);
}

int weir_fortran_refuse_section(const char *call, enum handle_kind kind, int object)
{
    int error = enter(call);
    if (error == MPI_SUCCESS)
        error = fail(MPI_ERR_BUFFER, "the array section has gaps, but must be contiguous here");
    return leave(error, kind, object);
}

void weir_fortran_callback_mark(enum handle_kind kind, int object)
{
    engine_lock();
    void *found = object_find(kind, object);
    if (found && kind == HANDLE_OP)
        ((struct op *)found)->fortran = true;
    else if (found)
        errhandler_mark_fortran(found);
    engine_unlock();
}

void weir_fortran_handles_widen(enum handle_kind kind, const int *from, void **to, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = HANDLE_AS(void *, abi_handle_from_fortran(kind, from[i]));
}

void weir_fortran_handles_narrow(void *const *from, int *to, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = abi_handle_to_fortran(HANDLE_VALUE(from[i]));
}

enum fortran_request weir_fortran_request_state(int handle)
{
    engine_lock();
    const struct request *request = object_find(HANDLE_REQUEST, handle);
    enum fortran_request state = FORTRAN_REQUEST_GONE;
    if (request && mpi_active)
        state = request->active && !request->done ? FORTRAN_REQUEST_BUSY : FORTRAN_REQUEST_IDLE;
    engine_unlock();
    return state;
}

int weir_fortran_peer_count(int handle)
{
    engine_lock();
    const struct comm *comm = object_find(HANDLE_COMM, handle);
    int count = comm ? comm->remote->size : 0;
    engine_unlock();
    return count;
}

int weir_fortran_neighbour_count(int handle, bool destinations)
{
    engine_lock();
    const struct comm *comm = object_find(HANDLE_COMM, handle);
    int count = 0;
    if (comm && comm->neighbours)
        count = destinations ? comm->neighbours->destination_count : comm->neighbours->source_count;
    engine_unlock();
    return count;
}

bool weir_fortran_is_root(int handle, int root)
{
    engine_lock();
    const struct comm *comm = object_find(HANDLE_COMM, handle);
    bool is_root = comm && comm->rank == root;
    engine_unlock();
    return is_root;
}
