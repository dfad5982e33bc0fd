/* What gfortran keeps in a module's library for each derived type, and looks at when a program
 * holds a value of that type in a polymorphic variable. */
#pragma once

#include "binding.h"

struct type_record {
    int digest; /* of the module's name and the type's */
    size_t bytes;
    const void *parent, *initial_value;
    void (*copy)(const void *from, void *to);
    const void *finalizer, *deallocator;
};

enum {
    handle_bytes = sizeof(int),
    pointer_bytes = sizeof(void *),
    status_bytes = sizeof(MPI_Status)
};

#define TYPE_RECORD(module, name, digest, layout)                                                  \
    EXPORTED void __##module##_MOD___copy_##name(const void *from, void *to)                       \
    {                                                                                              \
        __builtin_memcpy(to, from, layout##_bytes);                                                \
    }                                                                                              \
    EXPORTED int __##module##_MOD___def_init_##name[layout##_bytes / sizeof(int)];                 \
    EXPORTED struct type_record __##module##_MOD___vtab_##name = {                                 \
        digest, layout##_bytes, .initial_value = __##module##_MOD___def_init_##name,               \
        .copy = __##module##_MOD___copy_##name}
