/* For the ABIs that leave a handle's 32-bit value to us. It is a generation above a slot index, and
 * values below 4096 are the constants. */
#pragma once

#include <stdint.h>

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

/* The predefined attribute keys are the same in C and in Fortran. */
static inline int abi_key_from_fortran(int key)
{
    return key;
}
