/* The variables whose addresses have a meaning, such as MPI_IN_PLACE. A program has its own copies,
 * which the dynamic linker puts in the place of ours. */
#include "binding.h"

/* gfortran aligns a common block more strictly than its members need. */
#define VARIABLE EXPORTED __attribute__((aligned(64)))

struct sentinels {
    void *bottom, *in_place, *buffer_automatic, *status_ignore, *statuses_ignore;
    void *errcodes_ignore, *unweighted, *weights_empty, *argv_null, *argvs_null;
};

/* The common blocks of MPICH's mpif.h and of ours, whose names end with `end`. */
#define COMMON_BLOCKS(end)                                                                         \
    VARIABLE int mpipriv1##end[2 + MPI_F_STATUS_SIZE], mpipriv2##end[MPI_F_STATUS_SIZE + 1];       \
    VARIABLE int mpifcmb5##end, mpifcmb9##end, mpifcmba##end;                                      \
    VARIABLE char mpiprivc##end[2]
#define IN_COMMON_BLOCKS(end)                                                                      \
    &mpipriv1##end[0], &mpipriv1##end[1], &mpifcmba##end, &mpipriv1##end[2], &mpipriv2##end[0],    \
        &mpipriv2##end[MPI_F_STATUS_SIZE], &mpifcmb5##end, &mpifcmb9##end, &mpiprivc##end[1],      \
        &mpiprivc##end[0]

#if defined ABI_OPENMPI

#define BLOCK(name) mpi_fortran_##name##_
VARIABLE int BLOCK(bottom), BLOCK(in_place), BLOCK(errcodes_ignore), BLOCK(unweighted),
    BLOCK(weights_empty);
VARIABLE char BLOCK(argv_null), BLOCK(argvs_null);
/* These have Open MPI 4.1's size. The dynamic linker warns of a larger one than the program's. */
VARIABLE int BLOCK(status_ignore)[2], BLOCK(statuses_ignore)[2];
static int no_buffer_automatic;

static const struct sentinels sets[] = {
    {&BLOCK(bottom), &BLOCK(in_place), &no_buffer_automatic, BLOCK(status_ignore),
     BLOCK(statuses_ignore), &BLOCK(errcodes_ignore), &BLOCK(unweighted), &BLOCK(weights_empty),
     &BLOCK(argv_null), &BLOCK(argvs_null)}};
enum { SET_OF_F08 = 0 };

#elif defined ABI_MPICH

#define F08(name) __mpi_f08_link_constants_MOD_mpi_##name
COMMON_BLOCKS(_);
VARIABLE int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
VARIABLE MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
VARIABLE int F08(buffer_automatic), F08(errcodes_ignore), F08(unweighted), F08(weights_empty);
VARIABLE char F08(argv_null), F08(argvs_null);

static const struct sentinels sets[] = {
    {IN_COMMON_BLOCKS(_)},
    {&MPIR_F08_MPI_BOTTOM, &MPIR_F08_MPI_IN_PLACE, &F08(buffer_automatic),
     &MPIR_F08_MPI_STATUS_IGNORE_OBJ, &MPIR_F08_MPI_STATUSES_IGNORE_OBJ, &F08(errcodes_ignore),
     &F08(unweighted), &F08(weights_empty), &F08(argv_null), &F08(argvs_null)}};
enum { SET_OF_F08 = 1 };

#else

/* The second set is for programs that are compiled with -fno-underscoring. */
COMMON_BLOCKS(_);
COMMON_BLOCKS();
static const struct sentinels sets[] = {{IN_COMMON_BLOCKS(_)}, {IN_COMMON_BLOCKS()}};
enum { SET_OF_F08 = 0 };

#endif

#define IS(address, name)                                                                          \
    ((const void *)(address) == sets[0].name ||                                                    \
     (const void *)(address) == sets[COUNT_OF(sets) - 1].name)

__attribute__((constructor)) static void tell_c(void)
{
    MPI_F_STATUS_IGNORE = sets[0].status_ignore;
    MPI_F_STATUSES_IGNORE = sets[0].statuses_ignore;
    MPI_F08_STATUS_IGNORE = sets[SET_OF_F08].status_ignore;
    MPI_F08_STATUSES_IGNORE = sets[SET_OF_F08].statuses_ignore;
}

void *fortran_buffer(void *buffer)
{
    if (IS(buffer, in_place))
        return MPI_IN_PLACE;
    if (IS(buffer, bottom))
        return MPI_BOTTOM;
    return IS(buffer, buffer_automatic) ? MPI_BUFFER_AUTOMATIC : buffer;
}

void *fortran_detached(void *buffer)
{
    return buffer == MPI_BUFFER_AUTOMATIC ? sets[SET_OF_F08].buffer_automatic : buffer;
}

MPI_Status *fortran_status(void *status)
{
    return IS(status, status_ignore) || IS(status, statuses_ignore) ? MPI_STATUS_IGNORE : status;
}

int *fortran_weights(int *weights)
{
    if (IS(weights, unweighted))
        return MPI_UNWEIGHTED;
    return IS(weights, weights_empty) ? MPI_WEIGHTS_EMPTY : weights;
}

int *fortran_error_codes(int *codes)
{
    return IS(codes, errcodes_ignore) ? MPI_ERRCODES_IGNORE : codes;
}

bool fortran_has_no_arguments(const char *words)
{
    return IS(words, argv_null) || IS(words, argvs_null);
}
