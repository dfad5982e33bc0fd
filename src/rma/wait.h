/* How one-sided calls block. */
#pragma once

#include "engine/engine.h"

/* Waits until `done(argument)`, for which the process `peer` (or ANY) is to blame. `mapped` says
 * that the change will come through shared memory. Once true, `done` is not called again. */
void rma_wait(bool (*done)(void *argument), void *argument, enum cause cause, int peer,
              bool mapped);
