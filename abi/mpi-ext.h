/* Where programs look for the fault-tolerance calls (ULFM). mpi.h declares those calls and their
 * constants; this adds the macros that programs test. */
#ifndef WEIR_MPI_EXT_H
#define WEIR_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1

#endif
