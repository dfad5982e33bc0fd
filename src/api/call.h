/* What the generated MPI_* entry points wrap around each hand-written api_* function. */
#pragma once

#include "api/arguments.h"
#include "engine/lock.h"

/* MPI_Init has been called and MPI_Finalize has not, or a session is open. */
extern bool mpi_active;

/* Tells the observers that a call begins. It may give up the lock meanwhile. */
void call_observe(void);

ALWAYS_INLINE void call_enter(const char *name, const void *site)
{
    engine_lock();
    current_call = (struct call){name, site};
    if (unlikely(observing))
        call_observe();
}

COLD int call_refuse_inactive(void);

ALWAYS_INLINE int call_require_active(void)
{
    return likely(mpi_active) ? MPI_SUCCESS : call_refuse_inactive();
}

/* Raises this call's error on `target`, where the arguments do not tell: for a request, say, or a
 * handle passed by address. Call it only on the way to returning an error. Returns `error`. */
COLD int call_blame(const struct error_target *target, int error);

COLD int call_raise(int error, const struct error_target *target);

/* `target` is the call's communicator, window, file or session, or NULL. */
ALWAYS_INLINE int call_leave(int error, const struct error_target *target)
{
    if (unlikely(error != MPI_SUCCESS))
        error = call_raise(error, target);
    if (unlikely(observing))
        event_call_end();
    engine_unlock();
    return error;
}
