/* How the MPI-5.0 standard ABI lays out a handle and a status.
 *
 * A handle's value is a generation above a slot index; values below 4096 are the constants. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ABI_NAME "the standard ABI"

enum { ABI_PREDEFINED_SLOTS = 4096, ABI_HANDLE_SLOTS = 1 << 25 };

static inline uint32_t abi_handle_index(uint32_t value)
{
    return value & (ABI_HANDLE_SLOTS - 1);
}

/* The value of a slot's first handle, and of the one that follows `value` in its slot. */
static inline uint32_t abi_handle_first(uint32_t index)
{
    return index;
}

static inline uint32_t abi_handle_successor(uint32_t value)
{
    return (value + ABI_HANDLE_SLOTS) & INT32_MAX;
}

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
