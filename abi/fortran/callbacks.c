/* The predefined callbacks, and those of the program that must be called in Fortran's manner. */
#include "binding.h"

#define PREDEFINED(name, NAME, original)                                                           \
    SPELLINGS(mpi_##name, "MPI_" NAME, original);                                                  \
    SPELLINGS(pmpi_##name, "PMPI_" NAME, original);                                                \
    WEAK_ALIAS(__mpi_f08_callbacks_MOD_mpi_##name, original)

#define PREDEFINED_FOR(owner, OWNER)                                                               \
    PREDEFINED(owner##_dup_fn, OWNER "_DUP_FN", copy_address);                                     \
    PREDEFINED(owner##_null_copy_fn, OWNER "_NULL_COPY_FN", copy_nothing);                         \
    PREDEFINED(owner##_null_delete_fn, OWNER "_NULL_DELETE_FN", delete_nothing)

static void copy_address(int *object, int *key, void *state, const MPI_Aint *value, MPI_Aint *copy,
                         int *copied, int *error)
{
    *copy = *value;
    *copied = true;
    *error = MPI_SUCCESS;
}

static void copy_integer(int *object, int *key, void *state, const int *value, int *copy,
                         int *copied, int *error)
{
    *copy = *value;
    *copied = true;
    *error = MPI_SUCCESS;
}

static void copy_nothing(int *object, int *key, void *state, void *value, void *copy, int *copied,
                         int *error)
{
    *copied = false;
    *error = MPI_SUCCESS;
}

static void delete_nothing(int *object, int *key, void *value, void *state, int *error)
{
    *error = MPI_SUCCESS;
}

/* Only its address is used. */
static void convert_nothing(void)
{
}

PREDEFINED_FOR(comm, "COMM");
PREDEFINED_FOR(type, "TYPE");
PREDEFINED_FOR(win, "WIN");
PREDEFINED(dup_fn, "DUP_FN", copy_integer);
PREDEFINED(null_copy_fn, "NULL_COPY_FN", copy_nothing);
PREDEFINED(null_delete_fn, "NULL_DELETE_FN", delete_nothing);
PREDEFINED(conversion_fn_null, "CONVERSION_FN_NULL", convert_nothing);
PREDEFINED(conversion_fn_null_c, "CONVERSION_FN_NULL_C", convert_nothing);

int fortran_keyval_create(const char *call, enum handle_kind kind, enum attribute_form form,
                          fortran_callback *copy, fortran_callback *delete, int *key,
                          intptr_t state)
{
    struct keyval_callbacks callbacks = {
        .form = form, .copy = copy, .delete = delete, .extra_state = state};
    /* The copy of a value that C has set is then still a pointer. */
    callbacks.copy_as_is = copy == (fortran_callback *)mpi_comm_dup_fn_ ||
                           copy == (fortran_callback *)mpi_type_dup_fn_ ||
                           copy == (fortran_callback *)mpi_dup_fn_;
    return weir_fortran_keyval_create(call, kind, &callbacks, key);
}

struct generalized_callbacks {
    void (*query)(MPI_Aint *state, MPI_Status *status, int *error);
    void (*release)(MPI_Aint *state, int *error);
    void (*cancel)(MPI_Aint *state, int *complete, int *error);
    MPI_Aint *state; /* the program's own variable, which its callbacks may change */
};

static int generalized_query(void *argument, MPI_Status *status)
{
    struct generalized_callbacks *request = argument;
    int error = MPI_SUCCESS;
    request->query(request->state, status, &error);
    return error;
}

static int generalized_release(void *argument)
{
    struct generalized_callbacks *request = argument;
    int error = MPI_SUCCESS;
    request->release(request->state, &error);
    free(request);
    return error;
}

static int generalized_cancel(void *argument, int complete)
{
    struct generalized_callbacks *request = argument;
    int error = MPI_SUCCESS;
    request->cancel(request->state, &(int){complete != 0}, &error);
    return error;
}

#define AS_MEMBER(object, member, callback)                                                        \
    ((object)->member = (__typeof__((object)->member))(callback))

int fortran_grequest_start(fortran_callback *query, fortran_callback *release,
                           fortran_callback *cancel, MPI_Aint *state, MPI_Request *request)
{
    struct generalized_callbacks *callbacks = fortran_allocate(sizeof *callbacks);
    AS_MEMBER(callbacks, query, query);
    AS_MEMBER(callbacks, release, release);
    AS_MEMBER(callbacks, cancel, cancel);
    callbacks->state = state;
    int error = MPI_Grequest_start(generalized_query, generalized_release, generalized_cancel,
                                   callbacks, request);
    if (error != MPI_SUCCESS)
        free(callbacks);
    return error;
}

/* `count` is an INTEGER or, in a _c callback, as wide as MPI_Count. */
typedef void conversion(void *user, int *datatype, void *count, void *file, MPI_Offset *position,
                        MPI_Aint *state, int *error);

struct representation {
    conversion *read, *write;
    void (*extent)(int *datatype, MPI_Aint *extent, MPI_Aint *state, int *error);
    MPI_Aint state;
};

/* Defines the C callback for one direction and one width of count. */
#define CONVERSION(name, direction, count_type)                                                    \
    static int name(void *user, MPI_Datatype datatype, count_type count, void *file,               \
                    MPI_Offset position, void *argument)                                           \
    {                                                                                              \
        struct representation *callbacks = argument;                                               \
        int error = MPI_SUCCESS, handle = PMPI_Type_c2f(datatype);                                 \
        callbacks->direction(user, &handle, &count, file, &position, &callbacks->state, &error);   \
        return error;                                                                              \
    }

CONVERSION(convert_read, read, int)
CONVERSION(convert_write, write, int)
CONVERSION(convert_read_c, read, MPI_Count)
CONVERSION(convert_write_c, write, MPI_Count)

static int representation_extent(MPI_Datatype datatype, MPI_Aint *extent, void *argument)
{
    struct representation *callbacks = argument;
    int error = MPI_SUCCESS, handle = PMPI_Type_c2f(datatype);
    callbacks->extent(&handle, extent, &callbacks->state, &error);
    return error;
}

static fortran_callback *unless_null(fortran_callback *callback)
{
    bool null = callback == convert_nothing || callback == mpi_conversion_fn_null_ ||
                callback == mpi_conversion_fn_null_c_;
    return null ? NULL : callback;
}

static int representation_register(const char *name, fortran_callback *read,
                                   fortran_callback *write, fortran_callback *extent,
                                   MPI_Aint state, bool wide)
{
    struct representation *callbacks = fortran_allocate(sizeof *callbacks);
    bool reads = AS_MEMBER(callbacks, read, unless_null(read));
    bool writes = AS_MEMBER(callbacks, write, unless_null(write));
    AS_MEMBER(callbacks, extent, extent);
    callbacks->state = state;
    int error = wide ? MPI_Register_datarep_c(name, reads ? convert_read_c : NULL,
                                              writes ? convert_write_c : NULL,
                                              representation_extent, callbacks)
                     : MPI_Register_datarep(name, reads ? convert_read : NULL,
                                            writes ? convert_write : NULL, representation_extent,
                                            callbacks);
    if (error != MPI_SUCCESS)
        free(callbacks);
    return error;
}

int fortran_register_datarep(const char *name, fortran_callback *read, fortran_callback *write,
                             fortran_callback *extent, const MPI_Aint *state)
{
    return representation_register(name, read, write, extent, *state, false);
}

int fortran_register_datarep_c(const char *name, fortran_callback *read, fortran_callback *write,
                               fortran_callback *extent, const MPI_Aint *state)
{
    return representation_register(name, read, write, extent, *state, true);
}
