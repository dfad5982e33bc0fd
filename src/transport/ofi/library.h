/* libfabric, which is loaded only when it is wanted, and kept from changing the program. */
#pragma once

#include "base/base.h"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

/* How many sends, reads and writes the provider holds at most. Its queues are sized for that, and
 * not for the job. */
enum { OPERATIONS_LIMIT = 2048 };

extern struct libfabric {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
} libfabric;

/* Loads the library and runs `open`. The program then has the same signal handlers and environment
 * as before, and its children inherit no new descriptor. Returns NULL, or else why it failed, which
 * is also what `open` does; the caller frees that. */
char *libfabric_enter(char *(*open)(void *argument), void *argument);
