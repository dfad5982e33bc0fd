/* What MPICH's ABI has beyond the standard's: constants that are symbols, and the questions
 * about accelerators. */
#include "api/call.h"
#include "api_calls.h"

/* Only the addresses of these matter. */
static int unweighted, weights_empty, all_handles;

EXPORTED int *const MPI_UNWEIGHTED = &unweighted;
EXPORTED int *const MPI_WEIGHTS_EMPTY = &weights_empty;
EXPORTED struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (void *)&all_handles;

EXPORTED int MPIR_Dup_fn(int object, int key, void *state, void *value, void *copy, int *copied)
{
    (void)object, (void)key, (void)state;
    *(void **)copy = value;
    *copied = true;
    return MPI_SUCCESS;
}

/* Weir moves host memory only. */
int api_gpu_query_support(int gpu_type, int *is_supported)
{
    (void)gpu_type;
    *is_supported = false;
    return MPI_SUCCESS;
}

int api_query_hip_support(void)
{
    return false;
}

int api_query_ze_support(void)
{
    return false;
}
