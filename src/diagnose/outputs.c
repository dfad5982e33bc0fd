#include "diagnose/outputs.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/fault/agreement.h"
#include "derive/derive.h"
#include "diagnose/clocks.h"
#include "diagnose/job_file.h"
#include "diagnose/report_part.h"
#include "observe/account.h"
#include "observe/observers.h"
#include "observe/ticks.h"
#include "observe/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct job_output {
    struct gather gather;
    struct job_file file;
    answer_writer *writer;
    void (*add)(const struct job_file *file, const char *piece, size_t bytes);
    bool given; /* this rank's part is in the file, or on its way */
};

static answer_writer write_report, write_trace;
static struct job_output report = {
    .gather.question = QUESTION_REPORT,
    .file = {"WEIR_REPORT", NULL, "weir-report", 2, "", ",\"ranks\":["},
    .writer = write_report,
    .add = report_part_add};
/* Some versions of Perfetto stop at a key that they do not know, so the job is the first event. */
static struct job_output trace = {
    .gather.question = QUESTION_TRACE,
    .file = {"WEIR_TRACE", NULL, "weir-trace", 1,
             "{\"traceEvents\":[{\"ph\":\"M\",\"name\":\"weir\",\"pid\":1,\"args\":", "}}"},
    .writer = write_trace,
    .add = job_file_add};
static struct job_output *const outputs[] = {&report, &trace};

static struct {
    int unfinished; /* gathers */
    void (*then)(void);
    bool among_survivors; /* a part is given each time that it is asked for */
} saving;

bool outputs_wanted(void)
{
    return settings.report || settings.trace;
}

void outputs_record(bool on)
{
    observers_close_calls();
    if (observers.report)
        account_stop();
    observers.report = on && report.file.path;
    if (observers.report)
        account_resume();
    observers.trace = on && trace.file.path;
    ticks_calibrate();
    observers_update();
}

/* A spawned job shares its file, and so cannot begin it anew. */
static bool gathering_repeats(void)
{
    return settings.fault_tolerance && !job_file_ancestor();
}

static bool claim(struct job_output *output, enum ending ending)
{
    bool again = ending == ENDING_FINALIZED && saving.among_survivors;
    bool mine = output->file.path && (!output->given || again);
    output->given = true;
    outputs_record(false);
    return mine;
}

static bool write_report(FILE *out, enum ending ending, size_t *cursor)
{
    static const char *const endings[ENDINGS] = {"running", "finalized", "aborted", "deadlocked"};
    (void)cursor;
    if (claim(&report, ending))
        report_part_write(out, endings[ending]);
    return false;
}

static bool write_trace(FILE *out, enum ending ending, size_t *cursor)
{
    return (*cursor || claim(&trace, ending)) && trace_write(out, cursor);
}

static void add_piece(struct gather *gather, int rank, const char *text, size_t bytes)
{
    (void)rank;
    const struct job_output *output = CONTAINER_OF(gather, struct job_output, gather);
    output->add(&output->file, text, bytes);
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
        struct gather *gather = &outputs[i]->gather;
        if (!outputs[i]->file.path)
            continue;
        saving.unfinished++;
        *gather = (struct gather){gather->question, ending, add_piece, one_saved, 0};
        gather_ask(gather, 0, job.size);
    }
    one_saved(NULL);
}

void outputs_add_own_parts(enum ending ending)
{
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        size_t cursor = 0, bytes;
        for (bool more = true; more;) {
            char *text = answer_piece(outputs[i]->writer, ending, &cursor, &bytes, &more);
            if (bytes)
                outputs[i]->add(&outputs[i]->file, text, bytes);
            free(text);
        }
    }
}

/* A spawned job adds to the report that its ancestor has begun. */
static void begin_files(const struct comm *comm)
{
    report_part_forget_symbols();
    if (comm->rank == 0 && report.file.path && !job_file_ancestor())
        job_file_begin(&report.file);
    if (comm->rank == 0 && trace.file.path)
        job_file_begin(&trace.file);
}

void outputs_start(void)
{
    report.file.path = settings.report;
    trace.file.path = settings.trace && job_file_ancestor()
                          ? text_printf("%s.%016" PRIx64, settings.trace, boot_job_id())
                          : settings.trace;
    if (settings.report && settings.trace && strcmp(settings.report, settings.trace) == 0)
        fatal("WEIR_REPORT and WEIR_TRACE are both '%s', but need a file each", settings.trace);
    gather_register(QUESTION_REPORT, write_report);
    gather_register(QUESTION_TRACE, write_trace);
    begin_files(comm_job);
    /* Ranks start together, so that the launcher's pace is not blamed on a late sender. */
    coll_barrier(comm_job);
    if (settings.trace)
        clocks_align();
    if (settings.report)
        account_start();
    /* Another rank may have aborted already, and been given our part. */
    outputs_record(!report.given && !trace.given);
}

static bool all_saved(struct wait *wait)
{
    (void)wait;
    return !saving.unfinished;
}

static void saving_blocker(struct wait *wait, struct blocker *blocker)
{
    (void)wait;
    blocker->cause = CAUSE_IN_FLIGHT;
}

static void save_on_first_rank(const struct comm *comm)
{
    if (comm->rank != 0)
        return;
    outputs_save(ENDING_FINALIZED, NULL);
    engine_wait(&(struct wait){.done = all_saved, .blocker = saving_blocker});
}

static void finish_together(void)
{
    if (trace.file.path)
        clocks_align();
    /* Replace any last words that turned out not to be the last, unless the file is another's. */
    int64_t given = (report.given && report.file.path) || (trace.given && trace.file.path);
    coll_allreduce_int64(&given, 1, MPI_MAX, comm_job);
    if (given && !job_file_ancestor()) {
        begin_files(comm_job);
        report.given = trace.given = false;
        coll_barrier(comm_job);
    }
    save_on_first_rank(comm_job);
    coll_barrier(comm_job);
}

/* Takes over `survivors`. A rank that dies before the gather has ended is missing from the next
 * communicator, since it cannot have passed the agreement. */
static void finish_among(struct comm *survivors)
{
    if (trace.file.path && survivors->size == job.size)
        clocks_align();
    for (bool whole = false; !whole;) {
        comm_agree_blocking(survivors);
        if (gathering_repeats())
            begin_files(survivors);
        save_on_first_rank(survivors);
        comm_agree_blocking(survivors);
        struct comm *next = derive_shrink(survivors);
        whole = next->size == survivors->size || !gathering_repeats();
        comm_release(survivors);
        survivors = next;
    }
    comm_release(survivors);
}

void outputs_finish(void)
{
    account_stop_counting();
    /* Still recording, since waiting here is waiting too. */
    coll_barrier(comm_job);
    struct comm *survivors = settings.fault_tolerance ? derive_shrink(comm_job) : NULL;
    outputs_record(false);
    saving.among_survivors = gathering_repeats();
    if (survivors)
        finish_among(survivors);
    else
        finish_together();
    saving.among_survivors = false;
}
