/* How Open MPI's ABI lays out a handle and a status.
 *
 * A predefined handle is the address of an exported object, whose first word holds its value: its
 * kind above its number in Fortran. Any other handle is its value above a bit that is set. */
#pragma once

#include "plain_values.h"

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

#define ABI_OPENMPI 1
#define ABI_NAME "Open MPI's ABI"
#define ABI_HIDDEN __attribute__((visibility("hidden")))

enum { ABI_OBJECTS_PER_KIND = 128 };

/* The objects by value; NULL where there is none. */
extern ABI_HIDDEN void *const abi_objects[ABI_PREDEFINED_SLOTS];

/* The dynamic linker moves the objects that a program names into the program, and the others stay
 * in this library. No address outside these two ranges is read: programs pass anything for a
 * handle that a call ignores. */
extern ABI_HIDDEN struct abi_object_range {
    uintptr_t first, bytes;
} abi_object_ranges[2];

#define ABI_HANDLE_VALUE(handle) abi_handle_value(handle)

static inline uint32_t abi_handle_value(const void *handle)
{
    uintptr_t bits = (uintptr_t)handle;
    if (bits & 1)
        return (uint32_t)(bits >> 1);
    if (bits - abi_object_ranges[0].first < abi_object_ranges[0].bytes ||
        bits - abi_object_ranges[1].first < abi_object_ranges[1].bytes)
        return *(const uint32_t *)handle;
    return 0;
}

static inline uintptr_t abi_handle_public(uint32_t value)
{
    return value < ABI_PREDEFINED_SLOTS ? (uintptr_t)abi_objects[value] : (uintptr_t)value << 1 | 1;
}

static inline int abi_handle_to_fortran(uint32_t value)
{
    return (int)(value < ABI_PREDEFINED_SLOTS ? value % ABI_OBJECTS_PER_KIND : value);
}

/* `kind` is an enum handle_kind. */
static inline uint32_t abi_handle_from_fortran(int kind, int handle)
{
    uint32_t number = (uint32_t)handle;
    if (number < ABI_OBJECTS_PER_KIND)
        return kind * ABI_OBJECTS_PER_KIND + number;
    return number < ABI_PREDEFINED_SLOTS ? 0 : number;
}

/* A status from Fortran is aligned only as an INTEGER is, so these go by bytes. */
static inline int64_t abi_status_bytes(const MPI_Status *status)
{
    int64_t bytes;
    memcpy(&bytes, (const char *)status + offsetof(MPI_Status, _ucount), sizeof bytes);
    return bytes;
}

static inline bool abi_status_cancelled(const MPI_Status *status)
{
    return status->_cancelled;
}

static inline void abi_status_set(MPI_Status *status, int64_t bytes, bool cancelled)
{
    memcpy((char *)status + offsetof(MPI_Status, _ucount), &bytes, sizeof bytes);
    status->_cancelled = cancelled;
}

/* The kind of hardware that one of Open MPI's own split types stands for, in hwloc's words. */
const char *abi_split_resource(int split_type);
