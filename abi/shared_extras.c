/* What MPICH's ABI and Open MPI's both have beyond the standard's: the calls that MPI-3.0 removed,
 * and a question about accelerators. */
#include "api/call.h"
#include "api_calls.h"

int api_address(void *location, MPI_Aint *address)
{
    return api_get_address(location, address);
}

int api_errhandler_create(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return api_comm_create_errhandler(function, errhandler);
}

int api_errhandler_get(struct comm *comm, MPI_Errhandler *errhandler)
{
    return api_comm_get_errhandler(comm, errhandler);
}

int api_errhandler_set(struct comm *comm, MPI_Errhandler errhandler)
{
    return api_comm_set_errhandler(comm, errhandler);
}

/* Gives the lower bound, the extent, or their sum. */
static int bounds_sum(MPI_Datatype datatype, bool with_lower, bool with_extent, MPI_Aint *sum)
{
    MPI_Count lower, extent;
    TRY(api_type_get_extent(datatype, &lower, &extent));
    *sum = (with_lower ? lower : 0) + (with_extent ? extent : 0);
    return MPI_SUCCESS;
}

int api_type_extent(MPI_Datatype datatype, MPI_Aint *extent)
{
    return bounds_sum(datatype, false, true, extent);
}

int api_type_lb(MPI_Datatype datatype, MPI_Aint *displacement)
{
    return bounds_sum(datatype, true, false, displacement);
}

int api_type_ub(MPI_Datatype datatype, MPI_Aint *displacement)
{
    return bounds_sum(datatype, true, true, displacement);
}

int api_type_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    return api_type_create_hvector(count, blocklength, stride, oldtype, newtype);
}

int api_type_hindexed(int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype oldtype,
                      MPI_Datatype *newtype)
{
    return api_type_create_hindexed(count, (struct numbers){blocklengths, false},
                                    (struct numbers){displacements, true}, oldtype, newtype);
}

int api_type_struct(int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype types[],
                    MPI_Datatype *newtype)
{
    return api_type_create_struct(count, (struct numbers){blocklengths, false},
                                  (struct numbers){displacements, true}, types, newtype);
}

/* Weir moves host memory only. */
int api_query_cuda_support(void)
{
    return false;
}
