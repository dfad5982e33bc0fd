/* For the ABIs in which a handle, in C and in Fortran, is its 32-bit value and nothing more. */
#pragma once

#include <stdint.h>

#define ABI_HANDLE_VALUE(handle) ((uint32_t)(uintptr_t)(handle))

static inline uintptr_t abi_handle_public(uint32_t value)
{
    return value;
}

static inline int abi_handle_to_fortran(uint32_t value)
{
    return (int)value;
}

/* `kind` is an enum handle_kind. */
static inline uint32_t abi_handle_from_fortran(int kind, int handle)
{
    (void)kind;
    return (uint32_t)handle;
}
