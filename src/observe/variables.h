/* The program's variables, as its debug information describes them. WEIR_CHECK compares buffers
 * with them. Only C and C++ are read, since Fortran lets a buffer run on into the next variable.
 * Call everything here with the engine's lock held. */
#pragma once

#include "base/base.h"

enum scalar_kind { SCALAR_UNKNOWN, SCALAR_SIGNED, SCALAR_UNSIGNED, SCALAR_REAL };

struct program_variable {
    const char *name, *scalar_name;
    int64_t
        place; /* its address if it is static, and otherwise its distance from the frame's base */
    int64_t bytes;
    enum scalar_kind scalar; /* what it is, or is an array of */
    int64_t scalar_bytes;
    bool is_static, in_scope;
};

/* All that a frame has, in any of its scopes, and the static ones of its source file. Variables
 * whose lives do not overlap may share their memory. */
struct frame_variables {
    int count;
    struct program_variable *all;
};

/* For the frame that a call will return to. There are none without debug information, or without
 * libdw. The result lasts. */
const struct frame_variables *variables_at(const void *return_address);
