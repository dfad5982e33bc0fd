/* Waits for the ranks, forwards signals, and ends the whole job when one rank fails.
 *
 * The first failure is the one that is reported, after the ranks' own output. */
#include "mpiexec.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_OBEY (5 * SECOND)        /* a signal that asks the job to end */
#define SAME_REQUEST (500 * MILLISECOND) /* timeout(1) sends its signal twice */
#define TIME_FOR_OUTPUT SECOND           /* from what ranks left running, such as tee(1) */

static sigset_t awaited, ending_signals;
static bool failed;
static int status, ending_signal;
static int64_t asked_to_end_at;
static int outsider = -1; /* a rank that exited without ever starting MPI */
static char cause[400];

void supervise_prepare(sigset_t *mask_before)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    static const int others[] = {SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action;
        if (sigaction(ending[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* nohup */
            sigaddset(&ending_signals, ending[i]);
    }
    awaited = ending_signals;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigaddset(&awaited, others[i]);
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGTTIN);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the ranks' statuses would be lost */
    sigprocmask(SIG_BLOCK, &blocked, mask_before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

PRINTF_LIKE(3, 4) static void blame(int rank, int exit_status, const char *format, ...)
{
    if (failed)
        return;
    failed = true;
    status = exit_status;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    int used = snprintf(cause, sizeof cause, "rank %d on %s ", rank, host);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause + used, sizeof cause - (size_t)used, format, arguments);
    va_end(arguments);
}

static int find_deserter(void)
{
    for (int rank = 0; rank < plan.ranks; rank++)
        if (board_deserted(running.board, running.board_descriptor, rank))
            return rank;
    return -1;
}

/* An abort may be only the echo of a death whose status has yet to reach us. */
static void look_for_abort(void)
{
    int rank = running.board->first_to_fail - 1;
    if (rank < 0 || rank >= plan.ranks || (running.alive && find_deserter() >= 0))
        return;
    int code = running.board->slots[rank].abort_status;
    blame(rank, code, "aborted the job with status %d", code);
}

static void judge_exit(int rank, int how)
{
    enum rank_state state = running.board->slots[rank].state;
    int code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    if (state == RANK_ABORTED)
        return;
    if (ending_signal) {
        status = status ? status : code + (!code && state == RANK_ACTIVE);
    } else if (WIFSIGNALED(how)) {
        blame(rank, code, "was killed by signal %d (%s)%s", WTERMSIG(how), strsignal(WTERMSIG(how)),
              WCOREDUMP(how) ? " and dumped core" : "");
    } else if (state == RANK_ACTIVE) {
        blame(rank, code ? code : 1, "exited with status %d without calling MPI_Finalize", code);
    } else if (state == RANK_FINALIZED) {
        status = status ? status : code;
    } else if (code) {
        blame(rank, code, "exited with status %d", code);
    } else {
        outsider = rank;
    }
}

static void reap(void)
{
    int how;
    for (pid_t pid; running.alive && (pid = waitpid(-1, &how, WNOHANG)) > 0;) {
        for (int rank = 0; rank < plan.ranks; rank++) {
            if (running.pids[rank] == pid) {
                running.pids[rank] = 0;
                running.alive--;
                judge_exit(rank, how);
            }
        }
    }
    look_for_abort();
}

/* Finds the failures that no exit of a child announces. */
static void inspect(void)
{
    for (int rank = 0; rank < plan.ranks && outsider >= 0; rank++)
        if (running.board->slots[rank].state == RANK_ACTIVE)
            blame(outsider, 1, "exited without calling MPI_Init, which rank %d has called", rank);
    /* Seen twice, so that an exit status has had time to tell more. */
    static int suspect = -1;
    int deserter = find_deserter();
    if (deserter >= 0 && deserter == suspect)
        blame(deserter, 1, "(pid %d) died without calling MPI_Finalize",
              running.board->slots[deserter].pid);
    suspect = deserter;
}

static void forward(int number)
{
    kill(-running.group, number);
    for (int rank = 0; rank < plan.ranks; rank++)
        if (running.pids[rank] && getpgid(running.pids[rank]) != running.group)
            kill(running.pids[rank], number);
}

static void handle(int number)
{
    if (!sigismember(&ending_signals, number)) {
        forward(number);
        if (number == SIGTSTP)
            raise(SIGSTOP);
    } else if (!ending_signal) {
        ending_signal = number;
        board_hear_last_words(running.board, running.board_descriptor);
        asked_to_end_at = clock_now();
        forward(number);
        forward(SIGCONT);
    } else if (clock_now() - asked_to_end_at > SAME_REQUEST) {
        asked_to_end_at -= TIME_TO_OBEY;
    }
}

static void wait_for_ranks(void)
{
    int64_t started = clock_now(), inspected = started;
    while (running.alive && !failed) {
        int number = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = WATCH_INTERVAL});
        if (number > 0 && number != SIGCHLD)
            handle(number);
        reap();
        int64_t now = clock_now();
        if (now - inspected >= WATCH_INTERVAL && !ending_signal) {
            inspect();
            inspected = now;
        }
        if (ending_signal && now - asked_to_end_at > TIME_TO_OBEY)
            break;
        if (plan.time_limit && now - started > plan.time_limit && running.alive && !failed) {
            failed = true;
            status = 124; /* as timeout(1) */
            snprintf(cause, sizeof cause, "the job ran for longer than MPIEXEC_TIMEOUT allows");
        }
    }
}

/* As the subreaper we inherit whatever the ranks started, even outside their process group.
 * Returns whether anything was found and killed. */
static bool kill_children(void)
{
    bool killed = false;
    FILE *children = fopen("/proc/thread-self/children", "re");
    char *word = NULL;
    size_t room = 0;
    while (children && getdelim(&word, &room, ' ', children) > 0) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        killed |= pid > 0 && kill(pid, SIGKILL) == 0;
    }
    free(word);
    if (children)
        fclose(children);
    return killed;
}

static void leave_nothing(void)
{
    close(running.lifeline);
    for (int rank = 0; rank < plan.ranks; rank++)
        if (running.pids[rank] && kill(running.pids[rank], SIGKILL) == 0)
            waitpid(running.pids[rank], NULL, 0);
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (pid == 0 && (!kill_children() || waitpid(-1, NULL, 0) < 0))
            break;
    }
}

int supervise_job(int spawn_status)
{
    status = spawn_status;
    failed = status != 0;
    output_start();
    input_start();
    wait_for_ranks();
    if (failed)
        board_hear_last_words(running.board, running.board_descriptor);
    else if (!running.alive)
        output_await(TIME_FOR_OUTPUT);
    if (ending_signal && (running.alive || status) && !failed) {
        snprintf(cause, sizeof cause, "the job was ended by signal %d (%s)", ending_signal,
                 strsignal(ending_signal));
        status = running.alive ? 128 + ending_signal : status;
    }
    leave_nothing();

    /* Only a reader that has stopped reading can hold us now, and a signal may end that wait. */
    if (ending_signal)
        alarm(TIME_TO_OBEY / SECOND);
    sigaddset(&ending_signals, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &ending_signals, NULL);
    if (!output_finish() && !status)
        status = 1;
    if (cause[0]) {
        output_end_line();
        warn("%s", cause);
    }
    return status;
}
