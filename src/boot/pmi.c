/* The PMI-1 client, for Hydra and for `srun --mpi=pmi2`.
 *
 * Slurm takes a request in one read of 1,024 bytes, so each is one write, is answered before the
 * next, and carries a piece of a value. Every piece starts with the value's length. */
#include "base/error.h"
#include "boot/launcher.h"
#include "boot/pmi_wire.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUEST_LIMIT = 1024, REPLY_LIMIT = 2048, VALUE_LIMIT = 1 << 26 };

static int server = -1, stand_in = -1;
static _Atomic bool closed; /* by cmd=finalize, after which a hang-up is no fault */
static char store[200];     /* the name of the job's key-value space */
static char reply[REPLY_LIMIT];

static _Noreturn void lose_launcher(void)
{
    fatal("the launcher is gone: its PMI connection has closed");
}

static bool send_line(const char *line)
{
    size_t bytes = strlen(line);
    return TEMP_FAILURE_RETRY(send(server, line, bytes, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

static bool receive_line(void)
{
    size_t used = 0;
    do {
        if (used == sizeof reply - 1)
            fatal("the launcher's PMI reply is longer than %zu bytes", used);
        poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, -1);
        ssize_t got = recv(server, reply + used, sizeof reply - 1 - used, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        used += (size_t)MAX(got, 0);
    } while (!memchr(reply, '\n', used));
    *(char *)memchr(reply, '\n', used) = '\0';
    return true;
}

/* Leaves the answer in `reply`. With nothing `expected`, a refusal is left to the caller. */
PRINTF_LIKE(2, 3) static void ask(const char *expected, const char *format, ...)
{
    char line[REQUEST_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (!send_line(line) || !receive_line())
        lose_launcher();
    if (expected && !pmi_succeeded(reply, expected))
        fatal("the launcher answered '%.100s' to PMI's %.*s", reply, (int)strcspn(line, " \n"),
              line);
}

static void put(int round, const void *value, size_t bytes)
{
    char text[2 * PMI_PIECE_BYTES + 1];
    size_t at = 0;
    do {
        pmi_encode((const uint8_t *)value + at, MIN(bytes - at, PMI_PIECE_BYTES), text);
        ask("put_result", "cmd=put kvsname=%s key=weir-%d-%d-%zu value=%zu:%s\n", store, round,
            job.rank, at, bytes, text);
        at += PMI_PIECE_BYTES;
    } while (at < bytes);
}

static void fence(void)
{
    ask("barrier_out", "cmd=barrier_in\n");
}

static void *get(int round, int rank, size_t *bytes)
{
    uint8_t *value = NULL;
    size_t at = 0;
    do {
        char text[REPLY_LIMIT] = "", *piece;
        ask("get_result", "cmd=get kvsname=%s key=weir-%d-%d-%zu\n", store, round, rank, at);
        pmi_field(reply, "value", text, sizeof text);
        size_t total = strtoul(text, &piece, 10);
        if (!value) {
            *bytes = MIN(total, VALUE_LIMIT);
            value = memory_allocate(*bytes);
        }
        if (total != *bytes || *piece != ':' ||
            !pmi_decode(piece + 1, value + at, MIN(total - at, PMI_PIECE_BYTES)))
            fatal("the launcher returned a damaged PMI value from rank %d", rank);
        at += PMI_PIECE_BYTES;
    } while (at < *bytes);
    return value;
}

static char *mapping(void)
{
    char text[REPLY_LIMIT];
    ask(NULL, "cmd=get kvsname=%s key=PMI_process_mapping\n", store);
    if (!pmi_succeeded(reply, "get_result") || !pmi_field(reply, "value", text, sizeof text))
        return NULL;
    return memory_copy_of(text, strlen(text) + 1);
}

static bool hangs_up_within(int milliseconds)
{
    return poll(&(struct pollfd){.fd = server, .events = POLLRDHUP}, 1, milliseconds) > 0;
}

static void abort_job(int status)
{
    char line[64];
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    /* Hydra drops what it has not yet read of the ranks' output, which holds the reason. */
    hangs_up_within(50);
    send_line(line);
}

/* Hydra ends the job if a rank's connection closes without cmd=finalize, and answers nothing after
 * it. So a shell holds the connection too, and says it if this process ends or execs first. */
static void start_stand_in(void)
{
    static char script[] = "exec 3<&0; (read x <&3 || { echo cmd=finalize; read x <&1; }) &";
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, server, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO);
    pid_t shell;
    if (posix_spawn(&shell, "/bin/sh", &files, NULL, (char *[]){"sh", "-c", script, NULL},
                    (char *[]){NULL}) == 0)
        TEMP_FAILURE_RETRY(waitpid(shell, NULL, 0));
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    stand_in = ends[1];
}

static void dismiss_stand_in(void)
{
    if (stand_in < 0)
        return;
    send(stand_in, "\n", 1, MSG_NOSIGNAL);
    close(stand_in);
    stand_in = -1;
}

static void finalize(void)
{
    dismiss_stand_in();
    if (!atomic_exchange(&closed, true) && send_line("cmd=finalize\n"))
        receive_line();
}

static void allow_exit(bool allowed)
{
    if (!allowed)
        dismiss_stand_in();
    else if (job.host_count == 1) /* the board has all that a later session needs */
        finalize();
    else
        start_stand_in();
}

static bool is_gone(void)
{
    return hangs_up_within(0) && !closed;
}

static int number_from(const char *variable, int least, int most)
{
    const char *text = getenv(variable);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : 0;
    if (!text || end == text || *end || number < least || number > most)
        fatal("the launcher set %s to '%s', but it must be from %d to %d", variable,
              text ? text : "", least, most);
    return (int)number;
}

const struct launcher *pmi_connect(void)
{
    static const struct launcher launcher = {"PMI",     put,      fence,   get,       mapping,
                                             abort_job, finalize, is_gone, allow_exit};
    if (!getenv("PMI_FD")) {
        if (getenv("PMI_PORT"))
            fatal("the launcher offers PMI_PORT, but Weir needs PMI_FD: run it without -pmi-port");
        return NULL;
    }
    server = number_from("PMI_FD", 0, INT_MAX);
    job.size = number_from("PMI_SIZE", 1, INT_MAX);
    job.rank = number_from("PMI_RANK", 0, job.size - 1);
    int type;
    if (getsockopt(server, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        fatal("PMI_FD is %d, but that is no open socket: a wrapper must pass it on, or run "
              "mpiexec -n 1 for a job of one",
              server);
    fcntl(server, F_SETFD, FD_CLOEXEC);

    ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n");
    ask("my_kvsname", "cmd=get_my_kvsname\n");
    if (!pmi_field(reply, "kvsname", store, sizeof store))
        fatal("the launcher answered '%.100s' to PMI's cmd=get_my_kvsname", reply);
    char appnum[8];
    ask("appnum", "cmd=get_appnum\n");
    if (pmi_field(reply, "appnum", appnum, sizeof appnum))
        job.appnum = (int)MAX(strtol(appnum, NULL, 10), 0); /* Slurm says -1 */
    return &launcher;
}
