#include "diagnose/deadlock.h"

#include "base/handle.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "diagnose/explain.h"
#include "diagnose/outputs.h"
#include "endpoint/outbox.h"
#include "engine/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAN_OUT = 8, PROCESSES_SHOWN = 16 };

struct wave_frame {
    uint8_t kind;
    uint64_t number;
    uint64_t activity, in_flight; /* of an echo: sums over the subtree, modulo 2^64 */
};

static struct {
    struct wave_frame sum;
    bool open, forwarded, sampled;
    int echoes_due;
    /* Rank 0's. */
    struct wave_frame previous;
    bool reported;
    struct survey survey;
} wave;

/* The library's own threads have names that say so. The program's inherit the program's name. */
static bool is_program_thread(DIR *tasks, const char *task)
{
    char path[300], name[32] = "";
    snprintf(path, sizeof path, "%s/comm", task);
    int descriptor = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    bool ours = read(descriptor, name, sizeof name - 1) > 0 && strncmp(name, "weir-", 5) == 0 &&
                strncmp(name, program_invocation_short_name, strcspn(name, "\n")) != 0;
    close(descriptor);
    return !ours;
}

static bool more_threads_than(int blocked)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    int threads = 0;
    for (const struct dirent *task; threads <= blocked && (task = readdir(tasks));)
        threads += task->d_name[0] != '.' && is_program_thread(tasks, task->d_name);
    closedir(tasks);
    return threads > blocked;
}

static void note_if_moving(const struct blocker *blocker, void *moving)
{
    *(bool *)moving |= blocker->cause == CAUSE_PROGRAM || blocker->cause == CAUSE_IN_FLIGHT ||
                       blocker->cause == CAUSE_TRANSPORT_FULL;
}

static void note_transfer(void *transfer, void *moving)
{
    (void)transfer;
    *(bool *)moving = true;
}

/* Whether only a frame from another rank, or its write to shared memory, can move this one. */
static bool is_stuck(void)
{
    bool moving = !list_empty(&engine.tasks) || engine.tasks_running || source_busy() ||
                  engine.generalized_pending || !list_empty(&outboxes.backlog);
    int blocked = 0;
    LIST_EACH (link, &engine.waits) {
        struct wait *wait = CONTAINER_OF(link, struct wait, link);
        if (wait_is_over(wait))
            return false;
        struct blocker blocker = blocker_of_wait(wait);
        note_if_moving(&blocker, &moving);
        blocked++;
    }
    pending_requests_each(note_if_moving, &moving);
    handle_each(HANDLE_TRANSFER, note_transfer, &moving);
    TABLE_EACH (entry, &endpoints.by_process)
        moving |= ((struct endpoint *)entry->value)->raw != NULL;
    return !moving && !(engine.threads_multiple && more_threads_than(blocked));
}

static void end_job(void)
{
    boot_abort(1);
}

static void write_processes(FILE *out, const struct survey *survey)
{
    fputs("The job stays for a debugger:\n", out);
    for (int i = 0; i < MIN(survey->count, PROCESSES_SHOWN); i++)
        fprintf(out, "  rank %d is process %d on %s\n", survey->states[i].rank,
                survey->states[i].process, boot_host_name(survey->states[i].rank));
}

static bool write_report(FILE *out, enum ending ending, size_t *cursor)
{
    (void)ending, (void)cursor;
    fputs("weir: deadlock: every rank is blocked and no message is in flight\n", out);
    explain_states(out, &wave.survey);
    explain_cycle(out, &wave.survey);
    explain_buffering(out, &wave.survey);
    if (settings.deadlock == DEADLOCK_STAY)
        write_processes(out, &wave.survey);
    return false;
}

static void report_deadlock(struct gather *gather)
{
    (void)gather;
    survey_end(&wave.survey);
    size_t bytes;
    /* In one write, and past the stream's lock, which a blocked thread may hold. */
    char *text = answer_piece(write_report, ENDING_DEADLOCKED, NULL, &bytes, &(bool){false});
    dprintf(STDERR_FILENO, "%s", text);
    free(text);
    free(wave.survey.states);
    outputs_save(ENDING_DEADLOCKED, settings.deadlock == DEADLOCK_STAY ? NULL : end_job);
}

static void wave_forward(void)
{
    wave.forwarded = true;
    struct wave_frame frame = {.kind = FRAME_WAVE, .number = wave.sum.number};
    int64_t first = (int64_t)job.rank * FAN_OUT + 1;
    for (int64_t child = first; child < MIN(first + FAN_OUT, job.size); child++) {
        wave.echoes_due++;
        frame_send(endpoint_of((int)child), &frame, sizeof frame, NULL, 0);
    }
}

static void wave_open(uint64_t number)
{
    wave.sum = (struct wave_frame){.kind = FRAME_WAVE_ECHO, .number = number};
    wave.open = true;
    wave.forwarded = wave.sampled = false;
    wave.echoes_due = 0;
    if (!list_empty(&engine.waits))
        wave_forward();
}

static void wave_close_if_whole(void)
{
    if (!wave.sampled || wave.echoes_due)
        return;
    wave.open = false;
    if (job.rank != 0) {
        frame_send(endpoint_of((job.rank - 1) / FAN_OUT), &wave.sum, sizeof wave.sum, NULL, 0);
        return;
    }
    wave.reported = wave.previous.number && !wave.previous.in_flight && !wave.sum.in_flight &&
                    wave.previous.activity == wave.sum.activity;
    wave.previous = wave.sum;
    if (wave.reported)
        survey_begin(&wave.survey, ENDING_DEADLOCKED, report_deadlock);
}

/* A sample is taken only here, by a blocked thread that has made progress since the wave came. */
static void on_long_wait(void)
{
    if (job.rank == 0 && !wave.open && !wave.reported)
        wave_open(wave.sum.number + 1);
    if (!wave.open || wave.sampled)
        return;
    if (is_stuck()) {
        wave.sampled = true;
        wave.sum.activity += engine.activity + frames.sent + frames.handled;
        wave.sum.in_flight += frames.sent - frames.handled;
        if (!wave.forwarded)
            wave_forward();
        wave_close_if_whole();
    }
}

static void on_wave_or_echo(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)bytes;
    const struct wave_frame *heard = frame;
    if (heard->kind == FRAME_WAVE) {
        wave_open(heard->number);
    } else if (wave.open && heard->number == wave.sum.number) {
        wave.sum.activity += heard->activity;
        wave.sum.in_flight += heard->in_flight;
        wave.echoes_due--;
        wave_close_if_whole();
    }
}

void deadlock_start(void)
{
    frame_register(FRAME_WAVE, sizeof(struct wave_frame), on_wave_or_echo);
    frame_register(FRAME_WAVE_ECHO, sizeof(struct wave_frame), on_wave_or_echo);
    if (job.rank == 0) /* a wave may have been lost when MPI was last finalized */
        wave.open = false;
    engine.on_long_wait = settings.deadlock == DEADLOCK_OFF ? NULL : on_long_wait;
}
