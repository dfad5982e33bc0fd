/* This thread's stack, as return addresses from the innermost outwards. The frames with which the C
 * library starts a program or a thread are left out. Nothing here needs the engine's lock. */
#pragma once

#include "base/base.h"

#include <stdio.h>

/* Starts at `site`, the return address of the MPI call that this thread is in, and gives at least
 * that. If there are `slots`, each is set to where the stack holds that address, or to NULL. */
int stack_capture_call(const void *site, const void **addresses, const void *const **slots,
                       int room);

/* Writes a line for each, as sites_resolve() takes them. */
void stack_write_sites(FILE *out, const void *const *addresses, int count);

/* Turns such lines into ones such as "exchange() at halo.c:20", as SITES_AS_FRAMES describes. The
 * caller frees the result. */
char *stack_name_sites(const char *sites);

/* Both steps together, with a line for each function, inlined ones too. */
void stack_write(FILE *out, const void *const *addresses, int count, const char *indent);
