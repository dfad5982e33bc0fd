#include "api/call.h"

#include "api/runtime.h"
#include "observe/observers.h"
#include "observe/path.h"

/* A copy, since the blamed object may be gone by the time the call returns. */
static THREAD_LOCAL struct error_target blamed;

void call_observe(void)
{
    struct script_stack script;
    script.depth = 0;
    if (unlikely(observers_want_script()))
        UNLOCKED(script.depth = python_capture(script.frames, SCRIPT_DEPTH));
    event_call_begin(script.depth ? &script : NULL);
}

int call_refuse_inactive(void)
{
    if (runtime_finish_starting(current_call.name))
        return MPI_SUCCESS;
    return fail(MPI_ERR_OTHER, "MPI is not active: call this after MPI_Init or MPI_Session_init, "
                               "and before the matching finalize");
}

int call_blame(const struct error_target *target, int error)
{
    if (error != MPI_SUCCESS && target && !blamed.errhandler) {
        blamed = *target;
        errhandler_retain(blamed.errhandler);
    }
    return error;
}

int call_raise(int error, const struct error_target *target)
{
    if (!blamed.errhandler)
        return errhandler_invoke(target, error);
    struct error_target copy = blamed;
    blamed.errhandler = NULL;
    error = errhandler_invoke(&copy, error);
    errhandler_release(copy.errhandler);
    return error;
}
