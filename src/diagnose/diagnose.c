#include "diagnose/diagnose.h"

#include "base/settings.h"
#include "comm/comm.h"
#include "diagnose/deadlock.h"
#include "diagnose/leaks.h"
#include "diagnose/outputs.h"
#include "diagnose/state.h"
#include "diagnose/status.h"
#include "observe/crash.h"
#include "observe/observers.h"

static const char *context_name(uint64_t context)
{
    LIST_EACH (link, &communicators) {
        const struct comm *comm = CONTAINER_OF(link, struct comm, link);
        if (comm->contexts[0] && comm->id == context - context % CONTEXT_USES)
            return comm->name;
    }
    return "";
}

void diagnose_start(void)
{
    observers.context_name = context_name;
    crash_watch();
    state_start();
    deadlock_start();
    status_start();
    outputs_start();
    observers.check = settings.check;
    observers_update();
}

void diagnose_finish(void)
{
    outputs_finish();
    if (observers.check)
        leaks_report();
    observers.check = false;
    observers_update();
}

void diagnose_stop(void)
{
    status_stop();
    outputs_stop();
}

void diagnose_abort(void)
{
    outputs_save_before_abort();
}
