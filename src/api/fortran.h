/* What the Fortran bindings, a library of their own, need beyond the MPI calls. These names are
 * exported but are no part of any ABI. Handles are given as their Fortran integers. */
#pragma once

#include "comm/attribute.h"

/* A profiling tool may define `name` itself, and reach us through `original`. */
#define WEAK_ALIAS(name, original)                                                                 \
    EXPORTED extern __typeof__(original) name __attribute__((weak, alias(#original)))

/* The same, for a symbol whose name is a macro or no name in C. */
#define WEAK_ALIAS_NAMED(name, symbol, original)                                                   \
    EXPORTED extern __typeof__(original) name __asm__(symbol)                                      \
        __attribute__((weak, alias(#original)))

/* Where Fortran made the call that this thread is about to pass on. The entry point clears it. */
EXPORTED extern THREAD_LOCAL const void *weir_fortran_site;

/* Each of these is an MPI call named `call`: it takes the lock and raises its error. */
EXPORTED int weir_fortran_keyval_create(const char *call, enum handle_kind kind,
                                        const struct keyval_callbacks *callbacks, int *key);
EXPORTED int weir_fortran_attribute_set(const char *call, enum handle_kind kind, int object,
                                        int key, enum attribute_form form, intptr_t value);
EXPORTED int weir_fortran_attribute_get(const char *call, enum handle_kind kind, int object,
                                        int key, enum attribute_form form, intptr_t *value,
                                        int *found);
EXPORTED int weir_fortran_refuse_section(const char *call, enum handle_kind kind, int object);

/* The function of this new operation or error handler takes an INTEGER for a handle. */
EXPORTED void weir_fortran_callback_mark(enum handle_kind kind, int object);

/* Between arrays of INTEGERs and of C's handles, in the ABIs where those are pointers. */
EXPORTED void weir_fortran_handles_widen(enum handle_kind kind, const int *from, void **to,
                                         int64_t count);
EXPORTED void weir_fortran_handles_narrow(void *const *from, int *to, int64_t count);

enum fortran_request { FORTRAN_REQUEST_GONE, FORTRAN_REQUEST_IDLE, FORTRAN_REQUEST_BUSY };

/* A request is idle while it has no use for its buffers. */
EXPORTED enum fortran_request weir_fortran_request_state(int request);

/* How many datatypes MPI_Alltoallw and MPI_Neighbor_alltoallw take; 0 if the call will fail. */
EXPORTED int weir_fortran_peer_count(int comm);
EXPORTED int weir_fortran_neighbour_count(int comm, bool destinations);

EXPORTED bool weir_fortran_is_root(int comm, int root);
