/* The request to save goes up a tree to the lowest living rank, and word that it is done comes down
 * the same way, so that ranks which all abort at once do not all connect to it. */
#include "diagnose/abort.h"

#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "diagnose/outputs.h"
#include "diagnose/survivors.h"
#include "diagnose/tree.h"
#include "diagnose/wire.h"
#include "engine/death.h"
#include "engine/engine.h"
#include "observe/observers.h"

struct save_frame {
    uint8_t kind, is_done;
};

static struct {
    bool asked, done;
    int askers[TREE_FAN_OUT], asker_count;
    int64_t deadline;
} saving;

static void send_word(int rank, bool is_done)
{
    frame_send(endpoint_of(rank), &(struct save_frame){FRAME_SAVE, is_done},
               sizeof(struct save_frame), NULL, 0);
}

static void tell_askers(void)
{
    saving.done = true;
    while (saving.asker_count)
        send_word(saving.askers[--saving.asker_count], true);
}

static int living_ancestor(void)
{
    int rank = job.rank;
    do
        rank = (rank - 1) / TREE_FAN_OUT;
    while (rank > 0 && process_has_died(rank));
    return process_has_died(rank) ? lowest_living_rank() : rank;
}

static void ask_to_save(void)
{
    if (saving.asked)
        return;
    saving.asked = true;
    engine_operation_begin(); /* so that the helper sees this through */
    if (job.rank == lowest_living_rank())
        outputs_save(ENDING_ABORTED, tell_askers);
    else
        send_word(living_ancestor(), false);
}

static void on_save(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    bool is_done = ((const struct save_frame *)frame)->is_done;
    if (!is_done && saving.asker_count < TREE_FAN_OUT)
        saving.askers[saving.asker_count++] = from->process;
    if (is_done || saving.done)
        tell_askers();
    else
        ask_to_save();
}

static bool saved_or_late(struct wait *wait)
{
    (void)wait;
    return saving.done || clock_now() > saving.deadline;
}

static void saving_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_IN_FLIGHT;
}

void abort_save_outputs(void)
{
    outputs_record(false);
    saving.deadline = clock_now() + (settings.trace ? 10 : 2) * SECOND;
    ask_to_save();
    engine_wait(
        &(struct wait){.done = saved_or_late, .blocker = saving_blocker, .unannounced = true});
}

/* A thread that has been in MPI and is ending the job holds the lock, or at least nobody will be
 * let in again. Only the thread that watches the launcher, and an exit handler, come from outside.
 */
static bool holds_lock(void)
{
    return thread_role == THREAD_HELPER || observers_thread_inside() ||
           (current_call.name && !observers.report && !observers.trace);
}

/* The program may go on afterwards, if it handles the signal that prompted this. */
static void last_words(void)
{
    bool lock = !holds_lock();
    if (lock)
        engine_lock();
    bool recording = observers.report || observers.trace;
    outputs_add_own_parts(ENDING_ABORTED);
    outputs_record(recording);
    if (lock)
        engine_unlock();
}

void abort_start(void)
{
    frame_register(FRAME_SAVE, sizeof(struct save_frame), on_save);
    boot_on_abort(last_words);
}

void abort_stop(void)
{
    boot_on_abort(NULL);
}
