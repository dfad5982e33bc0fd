/* Contiguous puts and gets that the transport makes without the target's help: the kernel's copy
 * within a host, and the fabric's remote memory access between hosts. They keep no order with one
 * another or with frames, so flush them before any frame that says that they are complete. */
#pragma once

#include "rma/access.h"

/* As access_perform(), but false if the operation must go in frames instead. */
bool direct_access_start(struct target *target, const struct rma_access *access,
                         struct request *request);

/* Waits until those that have been started are complete at both ends. */
void direct_access_flush(struct target *target);
