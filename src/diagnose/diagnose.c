#include "diagnose/diagnose.h"

#include "base/settings.h"
#include "diagnose/abort.h"
#include "diagnose/cycle.h"
#include "diagnose/deadlock.h"
#include "diagnose/leaks.h"
#include "diagnose/outputs.h"
#include "diagnose/state.h"
#include "diagnose/status.h"
#include "diagnose/stuck.h"
#include "endpoint/stamp.h"
#include "observe/crash.h"
#include "observe/observers.h"

static void on_long_wait(struct wait *wait)
{
    state_note_stack(wait);
    if (settings.deadlock == DEADLOCK_OFF)
        return;
    deadlock_look();
    cycle_look();
}

static void on_endpoint_ended(struct endpoint *endpoint)
{
    deadlock_pass_over(endpoint->process);
    gather_pass_over(endpoint->process);
    if (endpoint->state == ENDPOINT_FAILED)
        status_take_over();
}

void diagnose_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_endpoint_ended};
    endpoint_watch(&watcher);
    stamps_start();
    crash_watch();
    stuck_start();
    state_start();
    deadlock_start();
    cycle_start();
    engine.on_long_wait = on_long_wait;
    status_start();
    if (outputs_wanted()) {
        abort_start();
        outputs_start();
    }
    observers.check = settings.check;
    observers_update();
}

void diagnose_finish(void)
{
    if (outputs_wanted())
        outputs_finish();
    if (observers.check)
        leaks_report();
    observers.check = false;
    observers_update();
}

void diagnose_stop(void)
{
    status_stop();
    if (!outputs_wanted())
        return;
    outputs_add_own_parts(ENDING_FINALIZED); /* sessions may end without diagnose_finish() */
    abort_stop();
}

void diagnose_abort(void)
{
    if (outputs_wanted())
        abort_save_outputs();
}
