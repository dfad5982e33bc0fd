/* The procedures that the API table cannot give: those that only Fortran has, and those that
 * MPI-3.0 removed, whose addresses are default INTEGERs. Old programs still call them. */
#include "sections.h"

#include <limits.h>

/* Defines the profiling name, of which the others are weak aliases. */
#define PROCEDURE(name, NAME, ...)                                                                 \
    EXPORTED void pmpi_##name##_(__VA_ARGS__);                                                     \
    OTHER_SPELLINGS(pmpi_##name, "PMPI_" NAME, pmpi_##name##_);                                    \
    SPELLINGS(mpi_##name, "MPI_" NAME, pmpi_##name##_);                                            \
    void pmpi_##name##_(__VA_ARGS__)

/* The compiler must assume that this changes the buffer, which is all that it is for. */
PROCEDURE(f_sync_reg, "F_SYNC_REG", void *buffer)
{
}

SPELLINGS(mpi_f_sync_reg_f08ts, "MPI_F_SYNC_REG_F08TS", pmpi_f_sync_reg_);
#if defined ABI_MPICH
WEAK_ALIAS(pmpir_f_sync_reg_f08ts_, pmpi_f_sync_reg_);
#elif defined ABI_OPENMPI
WEAK_ALIAS(mpi_f_sync_reg_f08_, pmpi_f_sync_reg_);
WEAK_ALIAS(pmpi_f_sync_reg_f08_, pmpi_f_sync_reg_);
#endif

PROCEDURE(sizeof_f08ts, "SIZEOF_F08TS", const struct descriptor *variable, int *size, int *error)
{
    *size = (int)variable->element_bytes;
    if (error)
        *error = MPI_SUCCESS;
}

PROCEDURE(address, "ADDRESS", void *location, int *address, int *error)
{
    /* Only differences of these are of use, and they survive the loss of the high half. */
    *address = (int)(uintptr_t)fortran_buffer(location);
    *error = MPI_SUCCESS;
}

void pmpi_comm_create_errhandler_(fortran_callback *function, int *errhandler, int *error);
void pmpi_comm_get_errhandler_(int *comm, int *errhandler, int *error);
void pmpi_comm_set_errhandler_(int *comm, int *errhandler, int *error);
void pmpi_type_get_extent_(int *datatype, MPI_Aint *lower, MPI_Aint *extent, int *error);
void pmpi_type_create_hvector_(int *count, int *length, MPI_Aint *stride, int *old, int *new,
                               int *error);
void pmpi_type_create_hindexed_(int *count, int *lengths, MPI_Aint *displacements, int *old,
                                int *new, int *error);
void pmpi_type_create_struct_(int *count, int *lengths, MPI_Aint *displacements, int *old, int *new,
                              int *error);

PROCEDURE(errhandler_create, "ERRHANDLER_CREATE", fortran_callback *function, int *errhandler,
          int *error)
{
    pmpi_comm_create_errhandler_(function, errhandler, error);
}

PROCEDURE(errhandler_get, "ERRHANDLER_GET", int *comm, int *errhandler, int *error)
{
    pmpi_comm_get_errhandler_(comm, errhandler, error);
}

PROCEDURE(errhandler_set, "ERRHANDLER_SET", int *comm, int *errhandler, int *error)
{
    pmpi_comm_set_errhandler_(comm, errhandler, error);
}

/* The lower bound, the extent, or their sum. */
static int bounds_sum(int *datatype, bool with_lower, bool with_extent, int *error)
{
    MPI_Aint lower = 0, extent = 0;
    pmpi_type_get_extent_(datatype, &lower, &extent, error);
    MPI_Aint sum = with_lower * lower + with_extent * extent;
    return sum < INT_MIN || sum > INT_MAX ? MPI_UNDEFINED : (int)sum;
}

PROCEDURE(type_extent, "TYPE_EXTENT", int *datatype, int *extent, int *error)
{
    *extent = bounds_sum(datatype, false, true, error);
}

PROCEDURE(type_lb, "TYPE_LB", int *datatype, int *displacement, int *error)
{
    *displacement = bounds_sum(datatype, true, false, error);
}

PROCEDURE(type_ub, "TYPE_UB", int *datatype, int *displacement, int *error)
{
    *displacement = bounds_sum(datatype, true, true, error);
}

PROCEDURE(type_hvector, "TYPE_HVECTOR", int *count, int *length, const int *stride, int *old,
          int *new, int *error)
{
    pmpi_type_create_hvector_(count, length, &(MPI_Aint){*stride}, old, new, error);
}

static MPI_Aint *addresses_of(const int *integers, int count)
{
    MPI_Aint *addresses = fortran_allocate(MAX(count, 0) * sizeof *addresses);
    for (int i = 0; i < count; i++)
        addresses[i] = integers[i];
    return addresses;
}

PROCEDURE(type_hindexed, "TYPE_HINDEXED", int *count, int *lengths, int *displacements, int *old,
          int *new, int *error)
{
    MPI_Aint *addresses = addresses_of(displacements, *count);
    pmpi_type_create_hindexed_(count, lengths, addresses, old, new, error);
    free(addresses);
}

PROCEDURE(type_struct, "TYPE_STRUCT", int *count, int *lengths, int *displacements, int *old,
          int *new, int *error)
{
    MPI_Aint *addresses = addresses_of(displacements, *count);
    pmpi_type_create_struct_(count, lengths, addresses, old, new, error);
    free(addresses);
}

#ifdef ABI_MPICH
/* MPICH's mpi_f08 has an MPI_Sizeof for each type. */
#define SIZEOF(type) WEAK_ALIAS(__mpi_f08_types_MOD_mpi_sizeof_##type, pmpi_sizeof_f08ts_)
SIZEOF(character);
SIZEOF(logical);
SIZEOF(xint8);
SIZEOF(xint16);
SIZEOF(xint32);
SIZEOF(xint64);
SIZEOF(xreal32);
SIZEOF(xreal64);
SIZEOF(xreal128);
SIZEOF(xcomplex32);
SIZEOF(xcomplex64);
SIZEOF(xcomplex128);
#endif
