/* How MPICH's ABI lays out a handle and a status.
 *
 * The constants differ in their top seven and bottom seven bits, which make their slot index. Ours
 * have the top two bits set, which no constant has, then a generation above a slot index. */
#pragma once

#include "plain_handles.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ABI_MPICH 1
#define ABI_NAME "MPICH's ABI"
#define ABI_HANDLE_MARK 0xc0000000U

enum { ABI_PREDEFINED_SLOTS = ABI_HANDLE_MARK >> 18, ABI_HANDLE_SLOTS = 1 << 25 };

static inline uint32_t abi_handle_index(uint32_t value)
{
    uint32_t constant = (value >> 25 << 7) | (value & 127);
    return value >= ABI_HANDLE_MARK ? value & (ABI_HANDLE_SLOTS - 1) : constant;
}

/* The value of a slot's first handle, and of the one that follows `value` in its slot. */
static inline uint32_t abi_handle_first(uint32_t index)
{
    return ABI_HANDLE_MARK | index;
}

static inline uint32_t abi_handle_successor(uint32_t value)
{
    return ABI_HANDLE_MARK | (value + ABI_HANDLE_SLOTS);
}

/* In Fortran, each predefined attribute key is C's, which is odd, plus one. */
static inline int abi_key_from_fortran(int key)
{
    bool of_comm = key > MPI_TAG_UB && key <= MPIX_FT + 1;
    bool of_window = key > MPI_WIN_BASE && key <= MPI_WIN_MODEL + 1;
    return (of_comm || of_window) && key % 2 == 0 ? key - 1 : key;
}

static inline int64_t abi_status_bytes(const MPI_Status *status)
{
    int64_t high = (uint32_t)status->count_hi_and_cancelled >> 1;
    return high << 32 | (uint32_t)status->count_lo;
}

static inline bool abi_status_cancelled(const MPI_Status *status)
{
    return status->count_hi_and_cancelled & 1;
}

static inline void abi_status_set(MPI_Status *status, int64_t bytes, bool cancelled)
{
    status->count_lo = (int)bytes;
    status->count_hi_and_cancelled = (int)((uint64_t)bytes >> 32 << 1 | cancelled);
}
