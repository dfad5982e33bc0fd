/* What Open MPI's ABI has beyond the standard's: callbacks that are symbols, more ways to split a
 * communicator, and what its header makes C++ programs link. */
#include "api/fortran.h"
#include "api_calls.h"
#include "base/error.h"
#include "comm/info.h"

#define CALLBACKS(OWNER, Handle)                                                                   \
    EXPORTED int OMPI_C_MPI_##OWNER##DUP_FN(Handle object, int key, void *state, void *value,      \
                                            void *copy, int *copied)                               \
    {                                                                                              \
        (void)object, (void)key, (void)state;                                                      \
        *(void **)copy = value;                                                                    \
        *copied = true;                                                                            \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    EXPORTED int OMPI_C_MPI_##OWNER##NULL_COPY_FN(Handle object, int key, void *state,             \
                                                  void *value, void *copy, int *copied)            \
    {                                                                                              \
        (void)object, (void)key, (void)state, (void)value, (void)copy;                             \
        *copied = false;                                                                           \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    EXPORTED int OMPI_C_MPI_##OWNER##NULL_DELETE_FN(Handle object, int key, void *value,           \
                                                    void *state)                                   \
    {                                                                                              \
        (void)object, (void)key, (void)value, (void)state;                                         \
        return MPI_SUCCESS;                                                                        \
    }

CALLBACKS(, MPI_Comm)
CALLBACKS(COMM_, MPI_Comm)
CALLBACKS(TYPE_, MPI_Datatype)
CALLBACKS(WIN_, MPI_Win)

const char *abi_split_resource(int split_type)
{
    static const char *const names[] = {
        [OMPI_COMM_TYPE_HWTHREAD] = "PU",     [OMPI_COMM_TYPE_CORE] = "Core",
        [OMPI_COMM_TYPE_L1CACHE] = "L1Cache", [OMPI_COMM_TYPE_L2CACHE] = "L2Cache",
        [OMPI_COMM_TYPE_L3CACHE] = "L3Cache", [OMPI_COMM_TYPE_SOCKET] = "Package",
        [OMPI_COMM_TYPE_NUMA] = "NUMANode",   [OMPI_COMM_TYPE_BOARD] = "Machine",
        [OMPI_COMM_TYPE_HOST] = "Machine",
    };
    return (size_t)split_type < COUNT_OF(names) ? names[split_type] : NULL;
}

/* No hint changes a session that is open. */
int api_session_set_info(struct session *session, MPI_Info info)
{
    (void)session;
    return info_argument(info, &(struct info *){NULL});
}

int api_query_rocm_support(void)
{
    return false;
}

/* Open MPI 4.1's mpi.h puts the MPI:: classes into every C++ program. These are what that code
 * imports even if the program uses only the C interface, and then never calls. */
EXPORTED void ompi_mpi_cxx_op_intercept(void)
{
    fatal("this program uses the MPI:: classes of C++, which MPI-3.0 removed and Weir does not "
          "have. Change it to the C interface, or start it with its own MPI's mpiexec");
}

WEAK_ALIAS(ompi_op_set_cxx_callback, ompi_mpi_cxx_op_intercept);
WEAK_ALIAS_NAMED(win_free, "_ZN3MPI3Win4FreeEv", ompi_mpi_cxx_op_intercept);
WEAK_ALIAS_NAMED(datatype_free, "_ZN3MPI8Datatype4FreeEv", ompi_mpi_cxx_op_intercept);
WEAK_ALIAS_NAMED(comm_construct, "_ZN3MPI4CommC2Ev", ompi_mpi_cxx_op_intercept);
