/* How one-sided calls block. Once `done(argument)` has been true, it is not called again. */
#pragma once

#include "engine/engine.h"

/* Waits for frames. `peer` is the process without which the wait cannot end, or ANY. */
void rma_wait(bool (*done)(void *argument), void *argument, enum cause cause, int peer);

/* Waits for other ranks of this host to change shared memory. `straggler` may be NULL, or gives
 * such a process. */
void rma_wait_mapped(bool (*done)(void *argument), void *argument,
                     int (*straggler)(void *argument));
