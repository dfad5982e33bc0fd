/* Decides how the job ends. The first failure is the one that is reported, after the ranks' own
 * output. Every host's ranks say their last words before any is killed, since they may need each
 * other for that. */
#include "agent/agent.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "boot/board.h"
#include "front/front.h"
#include "front/output.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_OBEY (5 * SECOND)        /* a signal that asks the job to end */
#define SAME_REQUEST (500 * MILLISECOND) /* timeout(1) sends its signal twice */

static enum { RUNNING, LAST_WORDS, OBEYING, FINISHING, KILLING } phase;
static bool failed, aborted, told_to_hurry;
static int status, ending_signal, unexited;
static int64_t asked_to_end_at;
static int outsider = -1; /* a rank that exited without ever starting MPI */
static int insider = -1;  /* one that has started it */
static int *exit_codes;   /* by rank, if they are to be listed */
static char cause[1800];

void front_fail(int exit_status, const char *format, ...)
{
    if (failed)
        return;
    failed = true;
    status = exit_status;
    int used = getenv("WEIR_PARENT") ? snprintf(cause, sizeof cause,
                                                "spawned job %.200s: ", plan.programs->arguments[0])
                                     : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause + used, sizeof cause - (size_t)used, format, arguments);
    va_end(arguments);
}

const char *front_name_rank(int rank)
{
    static char text[400];
    char own[HOST_NAME_MAX + 1] = "";
    const struct planned_host *host = &plan.hosts[plan.placement[rank].host];
    gethostname(own, sizeof own - 1);
    snprintf(text, sizeof text, "rank %d on %s", rank, host->is_local ? own : host->name);
    return text;
}

void front_note_exit(int rank, int code)
{
    unexited--;
    if (exit_codes)
        exit_codes[rank] = code;
}

static void judge_exit(int rank, int64_t number)
{
    int how = (int)(number & ((1 << EXIT_STATE_SHIFT) - 1));
    int64_t state = number >> EXIT_STATE_SHIFT;
    int code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    front_note_exit(rank, code);
    bool is_outlived =
        settings.fault_tolerance && survivors_take_exit(rank, (enum rank_state)state);
    if (state == RANK_ABORTED || failed || is_outlived)
        return;
    if (ending_signal)
        status = status ? status : code + (!code && state == RANK_ACTIVE);
    else if (WIFSIGNALED(how))
        front_fail(code, "%s was killed by signal %d (%s)%s", front_name_rank(rank), WTERMSIG(how),
                   strsignal(WTERMSIG(how)), WCOREDUMP(how) ? " and dumped core" : "");
    else if (state == RANK_ACTIVE)
        front_fail(code ? code : 1, "%s exited with status %d without calling MPI_Finalize",
                   front_name_rank(rank), code);
    else if (state == RANK_FINALIZED)
        status = status ? status : code;
    else if (code)
        front_fail(code, "%s exited with status %d", front_name_rank(rank), code);
    else
        outsider = rank;
}

static void ask_to_end(int number)
{
    if (!ending_signal) {
        ending_signal = number;
        asked_to_end_at = clock_now();
    } else if (clock_now() - asked_to_end_at > SAME_REQUEST) {
        told_to_hurry = true;
    }
}

static void on_signal(int number)
{
    if (number == SIGCHLD) {
        agent_note_child();
    } else if (sigismember(&ending_signals, number)) {
        ask_to_end(number);
    } else {
        agents_tell_all(MESSAGE_SIGNAL, number);
        if (number == SIGTSTP)
            raise(SIGSTOP);
    }
}

bool front_receive(int host, const struct control_message *message)
{
    int rank = message->rank, number = (int)message->number;
    if (rank < 0 || rank >= plan.ranks)
        return false;
    switch (message->kind) {
    case MESSAGE_OUTPUT:
        return output_take(host, message);
    case MESSAGE_NOTICE:
        output_notice(message->data, message->bytes);
        break;
    case MESSAGE_INPUT_TAKEN:
        input_taken(host);
        break;
    case MESSAGE_FENCE:
        relay_fence(host);
        break;
    case MESSAGE_LOOK_UP:
    case MESSAGE_ADDRESSES:
        return relay_look_up(message);
    case MESSAGE_DIED:
    case MESSAGE_SUSPECT:
    case MESSAGE_FINISHED:
    case MESSAGE_HERALD:
    case MESSAGE_ORPHAN_ENDED:
        return settings.fault_tolerance && survivors_receive(message);
    case MESSAGE_SIGNAL:
        if (!ending_signal) /* a scheduler signals every agent, and not all at once */
            ask_to_end(number);
        break;
    case MESSAGE_ACTIVE:
        insider = rank;
        survivors_note_mpi();
        break;
    case MESSAGE_EXITED:
        judge_exit(rank, message->number);
        break;
    case MESSAGE_ABORTED:
        aborted = true;
        front_fail(number, "%s aborted the job with status %d", front_name_rank(rank), number);
        break;
    case MESSAGE_DESERTED:
        if (!ending_signal)
            front_fail(1, "%s (pid %d) died without calling MPI_Finalize", front_name_rank(rank),
                       number);
        break;
    case MESSAGE_FAILED:
        front_fail(number, "%.*s", (int)message->bytes, message->data);
        break;
    default:
        return false;
    }
    return true;
}

static void kill_job(void)
{
    if (ending_signal && (unexited || status || phase == FINISHING) && !failed)
        front_fail(status && !unexited ? status : 128 + ending_signal,
                   "the job was ended by signal %d (%s)", ending_signal, strsignal(ending_signal));
    phase = KILLING;
    agents_tell_all(MESSAGE_KILL, 0);
}

static void look_for_failures(int64_t started)
{
    if (outsider >= 0 && insider >= 0 && unexited && !ending_signal)
        front_fail(1, "%s exited without calling MPI_Init, which rank %d has called",
                   front_name_rank(outsider), insider);
    if (plan.time_limit && loop_reached(started + MIN(plan.time_limit, INT64_MAX / 2)))
        front_fail(124, "the job ran for longer than %s allows", /* the status of timeout(1) */
                   plan.time_limit_source);
}

/* Returns false when the job is over. */
static bool advance(void)
{
    static int64_t obey_by;
    if (phase == RUNNING && (failed || ending_signal)) {
        phase = LAST_WORDS;
        told_to_hurry |= agents_abandon_logins(); /* their ranks will never obey */
        agents_tell_all(MESSAGE_LAST_WORDS, 0);
    }
    if (phase == LAST_WORDS && agents_have_answered()) {
        phase = OBEYING;
        obey_by = clock_now() + TIME_TO_OBEY;
        if (!failed) {
            agents_tell_all(MESSAGE_SIGNAL, ending_signal);
            agents_tell_all(MESSAGE_SIGNAL, SIGCONT);
        }
    }
    if (phase == RUNNING && !unexited) {
        phase = FINISHING;
        agents_tell_all(MESSAGE_FINISH, 0);
    }
    if ((phase == OBEYING && (failed || !unexited || told_to_hurry || loop_reached(obey_by))) ||
        (phase == FINISHING && (failed || ending_signal))) {
        kill_job();
        obey_by = 0;
    }
    if (phase < FINISHING)
        return true;
    /* Only a reader that has stopped reading can hold us now, and a signal may end that wait. */
    if (ending_signal && !obey_by)
        obey_by = clock_now() + TIME_TO_OBEY;
    return !agents_have_answered() && !(ending_signal && loop_reached(obey_by));
}

static void list_exit_codes(void)
{
    for (int rank = 0; exit_codes && rank < plan.ranks; rank++) {
        char *line =
            exit_codes[rank] < 0
                ? text_printf("%s was ended with the job", front_name_rank(rank))
                : text_printf("%s ended with status %d", front_name_rank(rank), exit_codes[rank]);
        output_notice(line, strlen(line));
        free(line);
    }
}

int front_run(void)
{
    unexited = plan.ranks;
    if (plan.output.exit_codes)
        exit_codes = memset(memory_allocate((size_t)plan.ranks * sizeof *exit_codes), -1,
                            (size_t)plan.ranks * sizeof *exit_codes);
    loop_start(on_signal);
    output_start();
    if (settings.fault_tolerance)
        survivors_start();
    agents_start();
    for (int64_t started = clock_now();; loop_wait()) {
        agents_advance();
        output_advance();
        if (phase != KILLING)
            look_for_failures(started);
        if (!advance())
            break;
    }
    agents_stop();
    if (settings.fault_tolerance && !failed && !status)
        status = survivors_status();

    if (ending_signal)
        alarm(TIME_TO_OBEY / SECOND);
    sigaddset(&ending_signals, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &ending_signals, NULL);
    output_release_all();
    list_exit_codes();
    if (cause[0])
        output_notice(cause, strlen(cause));
    bool is_written = output_finish();
    other_jobs_take_leave(aborted);
    return is_written || status ? status : 1;
}
