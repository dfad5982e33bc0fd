/* WEIR_CHECK's view of the memory that the program passes to a call. */
#pragma once

#include "datatype/datatype.h"

/* Finds a buffer of the current call that is not mapped, or that does not fit the size or the type
 * of its variable. Returns whether the buffer may be read. */
bool check_buffer(const struct data *data);

/* Whether the first and the last byte are mapped. */
bool check_is_mapped(const struct data *data);

/* A hash of a buffer's contents. */
uint64_t check_contents(const struct data *data);

/* Whether the address is in a frame of this thread that called, or led to, the current call. */
bool check_in_live_frame(const void *address);

/* Whether it is in the part of this thread's stack that the program is not using now. */
bool check_in_dead_frame(const void *address);
