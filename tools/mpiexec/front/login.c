/* The command that starts a host's agent: ssh, srun, or on this host mpiexec itself. Only the path
 * of mpiexec passes through a shell; everything else goes in the orders. */
#include "base/settings.h"
#include "base/settings_text.h"
#include "front/front.h"
#include "front/output.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *own_path(void)
{
    static char path[PATH_MAX];
    if (!*path && readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        fatal("cannot find where Weir is installed: /proc/self/exe: %s", strerror(errno));
    return path;
}

/* Single quotes mean the same to sh, csh and fish. */
static const char *own_path_quoted(void)
{
    static struct byte_buffer quoted;
    if (!quoted.bytes) {
        buffer_add(&quoted, "'", 1);
        for (const char *at = own_path(); *at; at++)
            buffer_add(&quoted, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
        buffer_add(&quoted, "'", 2);
    }
    return quoted.data;
}

static void add_all(struct strings *strings, const char *const *items)
{
    while (*items)
        strings_add(strings, *items++);
}

/* ssh keeps the first value that it is given for an option, so the user's own come first. */
static void write_for_ssh(struct strings *words, const struct planned_host *host)
{
    add_all(words, (const char **)plan.remote_shell.items);
    if (strcmp(basename(words->items[0]), "ssh") == 0) {
        static char timeout[40];
        snprintf(timeout, sizeof timeout, "-oConnectTimeout=%d",
                 (int)(briefing_heartbeat() * SILENT_BEATS_LIMIT / 2 / SECOND));
        add_all(words, (const char *[]){"-T", "-oBatchMode=yes", timeout, NULL});
    }
    if (host->user)
        add_all(words, (const char *[]){"-l", host->user, NULL});
    add_all(words, (const char *[]){host->name, own_path_quoted(), NULL});
}

/* The step gets all that the allocation has on the node, and shares it with any other step. */
static void write_for_srun(struct strings *words, const struct planned_host *host)
{
    add_all(words, (const char *[]){"srun", "--nodes=1", "--ntasks=1", "--nodelist", host->name,
                                    "--whole", "--overlap", "--cpu-bind=none", "--mpi=none",
                                    "--export=ALL", "--quiet", own_path(), NULL});
}

/* srun would take these for options about the agent's one task. The ranks do get them. */
bool login_withholds(const char *entry)
{
    static const char *const patterns[] = {
        "SLURM_*_PER_TASK=*", "SRUN_CPUS_PER_TASK=*", "SLURM_NTASKS_PER_*", "SLURM_DISTRIBUTION=*",
        "SLURM_CPU_BIND*",    "SLURM_HINT=*",         "SLURM_EXACT=*",      "SLURM_EXCLUSIVE=*",
        "SLURM_LABELIO=*",    "SLURM_STD*MODE=*",     "SLURM_HOSTFILE=*",   "SLURM_UNBUFFEREDIO=*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], entry, 0) == 0)
            return true;
    return false;
}

static void show_command(const struct strings *words)
{
    struct byte_buffer line = {0};
    buffer_add(&line, "running", strlen("running"));
    for (char **word = words->items; *word; word++) {
        buffer_add(&line, " ", 1);
        buffer_add(&line, *word, strlen(*word));
    }
    output_notice(line.data, line.bytes);
    free(line.data);
}

struct agent_command login_command(int index)
{
    const struct planned_host *host = &plan.hosts[index];
    struct agent_command command = {0};
    bool by_srun = !host->is_local && plan.method == LAUNCH_SRUN;
    if (host->is_local)
        strings_add(&command.words, own_path());
    else if (by_srun)
        write_for_srun(&command.words, host);
    else
        write_for_ssh(&command.words, host);
    strings_add(&command.words, "--agent");
    if (settings.fault_tolerance)
        strings_add(&command.words, "--kept");
    for (char **entry = environ; *entry; entry++)
        if (!by_srun || !login_withholds(*entry))
            strings_add(&command.environment, *entry);
    if (plan.verbose)
        show_command(&command.words);
    return command;
}

/* Makes one line of what a command printed, with nothing in it that a terminal would act on. */
static const char *one_line(char *words)
{
    char *end = words;
    for (const char *at = words; *at; at++) {
        if ((unsigned char)*at > ' ' && *at != '\177')
            *end++ = *at;
        else if (end > words && end[-1] != ' ')
            *end++ = ' ';
    }
    *end = '\0';
    return text_trim(words);
}

static char *advice_on_login(const struct planned_host *host, const char *command, int status,
                             const char *words)
{
    char *login =
        host->user ? text_printf("%s@%s", host->user, host->name) : text_printf("%s", host->name);
    char *advice;
    if (strstr(words, "no flag --agent"))
        advice = text_printf("that host has an older Weir: install this one at %s", own_path());
    else if (status == 126 || status == 127 || strstr(words, own_path()))
        advice = text_printf("Weir must be at the same path on every host: install it there, so "
                             "that %s runs",
                             own_path());
    else if (plan.method == LAUNCH_SRUN)
        advice = text_printf("check that 'srun -N1 -n1 -w %s true' works", host->name);
    else if (strcasestr(words, "host key"))
        advice = text_printf("run '%s %s true' once, to check and accept its key", command, login);
    else if (strstr(words, "Permission denied"))
        advice = text_printf("the login must not need a password: run 'ssh-copy-id %s', or ssh-add "
                             "for a key with a passphrase",
                             login);
    else
        advice = text_printf("check that '%s %s true' works and asks nothing", command, login);
    free(login);
    return advice;
}

static const char *command_name(const struct planned_host *host)
{
    return host->is_local               ? "the agent"
           : plan.method == LAUNCH_SRUN ? "srun"
                                        : plan.remote_shell.items[0];
}

static int status_of(int how)
{
    return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
}

char *login_describe_loss(int index, enum connection_end how, int wait_status, char *printed)
{
    const char *words = one_line(printed);
    int status = status_of(wait_status);
    bool tolerant = settings.fault_tolerance;
    char *event =
        how == CONNECTION_SILENT
            ? text_printf("nothing came from it for %d s, %s WEIR_LINK_TIMEOUT or more",
                          (int)(briefing_heartbeat() * SILENT_BEATS_LIMIT / SECOND),
                          tolerant ? "half of" : "twice")
        : how == CONNECTION_DAMAGED ? text_printf("something else wrote to the agent's output")
        : tolerant && status == STATUS_HOST_CLEARED
            ? text_printf("its agent has ended")
            : text_printf("%s ended with status %d", command_name(&plan.hosts[index]), status);
    char *text = text_printf(*words ? "%s, saying \"%s\"" : "%s%s", event, words);
    free(event);
    return text;
}

void login_explain(int index, const struct connection *connection, enum connection_end how,
                   int wait_status, char *printed)
{
    const struct planned_host *host = &plan.hosts[index];
    char *loss = login_describe_loss(index, how, wait_status, printed);
    if (how == CONNECTION_VERSION) {
        front_fail(1, "%s has Weir %s at %s, but this is %s: install the same on every host",
                   host->name, one_line((char *)connection->version), own_path(), GREETING_VERSION);
    } else if (!connection->awaits_greeting) {
        front_fail(1, "lost host %s: %s", host->name, loss);
    } else {
        char *advice =
            advice_on_login(host, command_name(host), status_of(wait_status), one_line(printed));
        front_fail(1, "cannot start the job on %s: %s; %s", host->name, loss, advice);
        free(advice);
    }
    free(loss);
}
