#include "diagnose/outputs.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "diagnose/job_file.h"
#include "endpoint/outbox.h"
#include "observe/account.h"
#include "observe/observers.h"
#include "observe/ticks.h"
#include "observe/trace.h"

#include <stdlib.h>
#include <string.h>

enum { CLOCK_EXCHANGES = 20, CLOCK_TAG = 1 };

struct output {
    struct gather gather;
    struct job_file file;
    answer_writer *writer;
    enum question question;
    bool given; /* this rank's part is in the file, or on its way */
};

static answer_writer write_report, write_trace;
static struct output report = {.file = {"WEIR_REPORT", NULL, "weir-report", "", ",\"ranks\":["},
                               .writer = write_report,
                               .question = QUESTION_REPORT};
/* Some versions of Perfetto stop at a key that they do not know, so the job is the first event. */
static struct output trace = {
    .file = {"WEIR_TRACE", NULL, "weir-trace",
             "{\"traceEvents\":[{\"ph\":\"M\",\"name\":\"weir\",\"pid\":1,\"args\":", "}}"},
    .writer = write_trace,
    .question = QUESTION_TRACE};
static struct output *const outputs[] = {&report, &trace};

static struct {
    int unfinished; /* gathers */
    void (*then)(void);
    bool acknowledged; /* rank 0 has saved what it could for an abort */
} saving;

static void set_recording(bool on)
{
    observers_close_calls();
    if (observers.report)
        account_stop();
    observers.report = on && report.file.path;
    observers.trace = on && trace.file.path;
    ticks_calibrate();
    observers_update();
}

static bool claim(struct output *output)
{
    bool mine = output->file.path && !output->given;
    output->given = true;
    set_recording(false);
    return mine;
}

static bool write_report(FILE *out, enum ending ending, size_t *cursor)
{
    static const char *const endings[ENDINGS] = {"running", "finalized", "aborted", "deadlocked"};
    (void)cursor;
    if (claim(&report))
        account_write(out, endings[ending]);
    return false;
}

static bool write_trace(FILE *out, enum ending ending, size_t *cursor)
{
    (void)ending;
    return (*cursor || claim(&trace)) && trace_write(out, cursor);
}

static void add_piece(struct gather *gather, int rank, const char *text, size_t bytes)
{
    (void)rank;
    job_file_add(&CONTAINER_OF(gather, struct output, gather)->file, text, bytes);
}

static void one_saved(struct gather *gather)
{
    (void)gather;
    if (--saving.unfinished == 0 && saving.then)
        saving.then();
}

void outputs_save(enum ending ending, void (*then)(void))
{
    saving.then = then;
    if (saving.unfinished)
        return;
    saving.unfinished = 1;
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        if (!outputs[i]->file.path)
            continue;
        saving.unfinished++;
        outputs[i]->gather = (struct gather){.piece = add_piece, .done = one_saved};
        gather_begin(&outputs[i]->gather, outputs[i]->question, ending);
    }
    one_saved(NULL);
}

static void send_word(int rank, uint64_t kind)
{
    frame_send(endpoint_of(rank), (uint8_t[8]){(uint8_t)kind}, 8, NULL, 0);
}

static void tell_all_saved(void)
{
    for (int rank = 0; rank < job.size; rank++)
        send_word(rank, FRAME_SAVED);
}

static void on_save_or_saved(struct endpoint *from, const void *frame, size_t bytes)
{
    static bool asked;
    (void)from, (void)bytes;
    if (*(const uint8_t *)frame == FRAME_SAVED) {
        saving.acknowledged = true;
    } else if (!asked) {
        asked = true;
        outputs_save(ENDING_ABORTED, tell_all_saved);
    }
}

static void add_own_parts(enum ending ending)
{
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        size_t cursor = 0, bytes;
        for (bool more = true; more;) {
            char *text = answer_piece(outputs[i]->writer, ending, &cursor, &bytes, &more);
            job_file_add(&outputs[i]->file, text, bytes);
            free(text);
        }
    }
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
    add_own_parts(ENDING_ABORTED);
    set_recording(recording);
    if (lock)
        engine_unlock();
}

/* One exchange with rank 0, on the rank at either end of it. */
static int64_t read_job_clock(int leader)
{
    int other = job.rank == 0 ? leader : 0;
    int64_t time = 0;
    struct data data = data_of_bytes(&time, sizeof time);
    struct route to = comm_route_to(comm_job, CONTEXT_SETUP, other, CLOCK_TAG);
    struct route from = comm_route_from(comm_job, CONTEXT_SETUP, other, CLOCK_TAG);
    if (job.rank != 0)
        p2p_send(&to, &data);
    p2p_receive(&from, &data, NULL);
    if (job.rank == 0) {
        time = clock_now();
        p2p_send(&to, &data);
    }
    return time;
}

/* The quickest of several round trips puts rank 0's reading within half of it. */
static int64_t measure_offset(int leader)
{
    int64_t offset = 0, quickest = INT64_MAX;
    for (int i = 0; i < CLOCK_EXCHANGES; i++) {
        int64_t before = clock_now(), theirs = read_job_clock(leader), trip = clock_now() - before;
        if (trip < quickest) {
            quickest = trip;
            offset = theirs - (before + trip / 2);
        }
    }
    return offset;
}

/* The job's clock is rank 0's, from when it first got here. One rank measures for each host. */
static void align_clocks(void)
{
    static int64_t epoch;
    if (!epoch && job.rank == 0)
        epoch = clock_now();
    int64_t *offsets = memory_zeroed((size_t)job.host_count + 1, sizeof *offsets);
    bool *measured = memory_zeroed((size_t)job.host_count, sizeof *measured);
    for (int rank = 0; rank < job.size; rank++) {
        int host = boot_host_of(rank);
        if (!measured[host] && rank != 0 && (job.rank == 0 || job.rank == rank))
            offsets[host] = measure_offset(rank) * (job.rank != 0);
        measured[host] = true;
    }
    offsets[job.host_count] = epoch;
    coll_allreduce_int64(offsets, job.host_count + 1, MPI_SUM, comm_job);
    trace_align(offsets[boot_host_of(job.rank)] - offsets[job.host_count]);
    free(measured);
    free(offsets);
}

static void begin_files(void)
{
    for (size_t i = 0; i < COUNT_OF(outputs) && job.rank == 0; i++)
        if (outputs[i]->file.path)
            job_file_begin(&outputs[i]->file);
}

static bool wanted(void)
{
    return report.file.path || trace.file.path;
}

void outputs_start(void)
{
    report.file.path = settings.report;
    trace.file.path = settings.trace;
    gather_register(QUESTION_REPORT, write_report);
    gather_register(QUESTION_TRACE, write_trace);
    if (!wanted())
        return;
    if (settings.report && settings.trace && strcmp(settings.report, settings.trace) == 0)
        fatal("WEIR_REPORT and WEIR_TRACE are both '%s', but need a file each", settings.trace);
    frame_register(FRAME_SAVE, 1, on_save_or_saved);
    frame_register(FRAME_SAVED, 1, on_save_or_saved);
    begin_files();
    /* Ranks start together, so that the launcher's pace is not blamed on a late sender. */
    coll_barrier(comm_job);
    if (settings.trace)
        align_clocks();
    if (settings.report)
        account_start();
    boot_on_abort(last_words);
    /* Another rank may have aborted already, and been given our part. */
    set_recording(!report.given && !trace.given);
}

static bool all_saved(struct wait *wait)
{
    (void)wait;
    return !saving.unfinished;
}

static void nobody_to_blame(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_PROGRAM;
}

void outputs_finish(void)
{
    if (!wanted())
        return;
    set_recording(false);
    coll_barrier(comm_job);
    if (trace.file.path)
        align_clocks();
    /* Replace any last words that turned out not to be the last. */
    begin_files();
    report.given = trace.given = false;
    coll_barrier(comm_job);
    if (job.rank == 0) {
        outputs_save(ENDING_FINALIZED, NULL);
        engine_wait(&(struct wait){.done = all_saved, .blocker = nobody_to_blame});
    }
    coll_barrier(comm_job);
}

void outputs_stop(void)
{
    if (!wanted())
        return;
    add_own_parts(ENDING_FINALIZED);
    boot_on_abort(NULL);
}

struct deadline_wait {
    struct wait wait;
    int64_t deadline;
};

static bool acknowledged_or_late(struct wait *wait)
{
    return saving.acknowledged ||
           clock_now() > CONTAINER_OF(wait, struct deadline_wait, wait)->deadline;
}

void outputs_save_before_abort(void)
{
    if (!wanted())
        return;
    set_recording(false);
    struct deadline_wait saved = {
        {.done = acknowledged_or_late, .blocker = nobody_to_blame, .unannounced = true},
        clock_now() + (trace.file.path ? 10 : 2) * SECOND};
    send_word(0, FRAME_SAVE);
    engine_wait(&saved.wait);
}
