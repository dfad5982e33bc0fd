/* WEIR_HANG_WARNING: hangs that cannot be proved, as when ranks poll or have other threads.
 *
 * While the lowest living rank has been doing nothing in MPI, it now and then asks every rank what
 * it has done. If no answer changes for the whole of the setting, and some rank waits or polls, the
 * state of every rank is printed. The job is left running. */
#pragma once

#include "base/base.h"

/* How often hang_look() is to be called on this rank, in nanoseconds; 0 for never. */
int64_t hang_period(void);

/* Call it on the watching thread, with the engine's lock held. Returns how long nothing has moved
 * if a warning is due now, and else 0. */
int64_t hang_look(void);
