/* Where programs look for the fault-tolerance calls (ULFM). mpi.h declares those calls and the
 * MPIX_ constants; this adds the macros that programs test, and the constants' other spellings. */
#ifndef WEIR_MPI_EXT_H
#define WEIR_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1

/* Open MPI's ABI has these in mpi.h. */
#ifndef MPI_FT
#define MPI_FT MPIX_FT
#define MPI_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED
#define MPI_ERR_PROC_FAILED_PENDING MPIX_ERR_PROC_FAILED_PENDING
#define MPI_ERR_REVOKED MPIX_ERR_REVOKED
#endif

#endif
