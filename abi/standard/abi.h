/* How the MPI-5.0 standard ABI lays out a handle and a status. */
#pragma once

#include "plain_handles.h"
#include "plain_values.h"

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

#define ABI_NAME "the standard ABI"

static inline int64_t abi_status_bytes(const MPI_Status *status)
{
    int64_t bytes;
    memcpy(&bytes, status->MPI_internal, sizeof bytes);
    return bytes;
}

static inline bool abi_status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[2];
}

static inline void abi_status_set(MPI_Status *status, int64_t bytes, bool cancelled)
{
    memcpy(status->MPI_internal, &bytes, sizeof bytes);
    status->MPI_internal[2] = cancelled;
}
