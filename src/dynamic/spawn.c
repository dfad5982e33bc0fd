#include "dynamic/spawn.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "boot/boot.h"
#include "boot/deaths.h"
#include "comm/other_deaths.h"
#include "dynamic/names.h"
#include "dynamic/port.h"
#include "engine/lock.h"
#include "observe/site.h"
#include "process/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARENT_VARIABLE "WEIR_PARENT" /* the family in hexadecimal, a colon and the port's name */
#define UNIVERSE_VARIABLE "WEIR_UNIVERSE_SIZE"

/* The mpiexec of a job that this process has spawned. */
struct spawned_job {
    struct link link;
    pid_t pid;
    int ranks;
    uint64_t id;         /* of the job, once it has connected */
    const char *command; /* while it is starting; then NULL, and spawn_reap() may collect it */
};

static struct list children;
static int64_t children_ranks;
static int failure_status; /* of the first job that failed while connected */

static void child_remove(struct spawned_job *child)
{
    children_ranks -= child->ranks;
    list_remove(&children, &child->link);
    free(child);
}

static int status_of(int how)
{
    return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
}

static void child_end(struct spawned_job *child, int how)
{
    const struct other_job *other = job_with_id(child->id);
    bool has_died = settings.fault_tolerance && status_of(how) >= 128;
    if (other && other->communicators && !failure_status && !has_died)
        failure_status = status_of(how);
    child_remove(child);
}

void spawn_note_job(pid_t pid, uint64_t id)
{
    LIST_EACH (link, &children)
        if (CONTAINER_OF(link, struct spawned_job, link)->pid == pid)
            CONTAINER_OF(link, struct spawned_job, link)->id = id;
}

bool spawn_reap(void)
{
    LIST_EACH_SAFE (link, &children) {
        struct spawned_job *child = CONTAINER_OF(link, struct spawned_job, link);
        int how = 0;
        if (!child->command && waitpid(child->pid, &how, WNOHANG) != 0)
            child_end(child, how);
    }
    return !list_empty(&children) || failure_status;
}

int spawn_await_all(void)
{
    while (!list_empty(&children)) {
        struct spawned_job *child = CONTAINER_OF(children.first, struct spawned_job, link);
        int how = 0;
        UNLOCKED(TEMP_FAILURE_RETRY(waitpid(child->pid, &how, 0)));
        child_end(child, how);
    }
    if (failure_status)
        warn("a spawned job ended with status %d while connected, so this process does too",
             failure_status);
    return failure_status;
}

/* The slots that this process's children hold. */
static int64_t living_children(void)
{
    int64_t ranks = children_ranks;
    LIST_EACH (link, &children) {
        const struct other_job *other =
            job_with_id(CONTAINER_OF(link, struct spawned_job, link)->id);
        ranks -= other ? (int64_t)other->dead.count : 0;
    }
    return ranks;
}

static int64_t living_ranks(void)
{
    return job.size - boot_death_count() + living_children();
}

/* Reads one of A, A:B and A:B:STEP. */
static bool triplet_parse(const char **text, long triplet[3])
{
    for (int i = 0; i < 3; i++) {
        char *end;
        triplet[i] = strtol(*text, &end, 10);
        if (end == *text || triplet[i] < -INT_MAX || triplet[i] > INT_MAX)
            return false;
        *text = end + strspn(end, " ");
        for (int later = i + 1; later < 3; later++)
            triplet[later] = later == 1 ? triplet[0] : 1;
        if (i == 2 || **text != ':')
            break;
        ++*text;
    }
    return triplet[2] != 0 && (**text == ',' || !**text);
}

/* The most that "soft" allows and that fits in the free slots, or else the least that it allows. */
static int grant_softly(struct spawned_program *program, const char *soft, int64_t free_slots)
{
    int most = 0, least = INT_MAX;
    for (const char *text = soft;; text++) {
        long triplet[3];
        if (!triplet_parse(&text, triplet))
            return fail(MPI_ERR_INFO_VALUE,
                        "the info key 'soft' is '%.80s', but must be a list such as 2,4:16:4",
                        soft);
        for (int ranks = 1; ranks <= program->asked; ranks++) {
            long steps = (ranks - triplet[0]) / triplet[2];
            if ((ranks - triplet[0]) % triplet[2] || steps < 0 ||
                (triplet[2] > 0 ? ranks > triplet[1] : ranks < triplet[1]))
                continue;
            least = MIN(least, ranks);
            most = ranks <= free_slots ? MAX(most, ranks) : most;
        }
        if (!*text)
            break;
    }
    if (least == INT_MAX)
        return fail(MPI_ERR_SPAWN,
                    "the info key 'soft' is '%.80s', which has no number from 1 to %d", soft,
                    program->asked);
    program->granted = most ? most : least;
    return MPI_SUCCESS;
}

int spawn_grant(struct spawned_program *programs, int count)
{
    spawn_reap();
    int64_t free_slots = boot_universe_size() - living_ranks();
    for (struct spawned_program *program = programs; program < programs + count; program++) {
        const char *soft = info_get(program->info, "soft");
        program->granted = program->asked;
        if (soft && program->asked)
            TRY(grant_softly(program, soft, free_slots));
        free_slots -= program->granted;
    }
    return MPI_SUCCESS;
}

/* A NULL-ended array of strings that it owns. */
struct word_list {
    char **words;
    size_t count;
};

static void word_take(struct word_list *list, char *word)
{
    list->words = memory_resize(list->words, (list->count + 2) * sizeof(char *));
    list->words[list->count++] = word;
    list->words[list->count] = NULL;
}

static void word_add(struct word_list *list, const char *word)
{
    word_take(list, text_printf("%s", word));
}

static void words_free(struct word_list *list)
{
    while (list->count)
        free(list->words[--list->count]);
    free(list->words);
}

/* Returns whether the info names hosts. */
static bool add_info(struct word_list *line, const struct info *info)
{
    static const struct {
        const char *key, *flag;
    } flags[] = {{"host", "host"},         {"add-host", "host"},
                 {"hostfile", "hostfile"}, {"add-hostfile", "hostfile"},
                 {"wdir", "wdir"},         {"path", "path"},
                 {"map_by", "map-by"},     {"rank_by", "rank-by"},
                 {"bind_to", "bind-to"}};
    bool names_hosts = false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *value = info_get(info, flags[i].key);
        if (value && *value) {
            word_take(line, text_printf("--%s=%s", flags[i].flag, value));
            names_hosts |= strstr(flags[i].flag, "host") != NULL;
        }
    }
    for (const char *lines = info_get(info, "env"); lines && *(lines += strspn(lines, "\r\n"));) {
        int length = (int)strcspn(lines, "\r\n");
        if (memchr(lines, '=', (size_t)length))
            word_take(line, text_printf("--env=%.*s", length, lines));
        lines += length;
    }
    return names_hosts;
}

static void add_deaths(struct word_list *line)
{
    for (int i = 0; i < boot_death_count(); i++) {
        int rank = boot_nth_death(i);
        word_take(line, text_printf("--%s=%s", boot_host_is_lost(rank) ? "lost-host" : "freed-slot",
                                    boot_host_name(rank)));
    }
    for (int i = 0; other_deaths_lost_host(i); i++)
        word_take(line, text_printf("--lost-host=%s", other_deaths_lost_host(i)));
}

/* Returns whether any of the ranks may be on another host. */
static bool command_line_write(const struct spawned_program *programs, int count,
                               struct word_list *line, int *ranks)
{
    bool other_hosts = getenv("WEIR_HOSTS");
    word_take(line, text_printf("--spawned=%lld", (long long)living_children()));
    word_add(line, "--stdin=none");
    if (settings.fault_tolerance)
        word_add(line, "--fault-tolerance");
    add_deaths(line);
    for (const struct spawned_program *program = programs; program < programs + count; program++) {
        if (!program->granted)
            continue;
        if (*ranks)
            word_add(line, ":");
        *ranks += program->granted;
        other_hosts |= add_info(line, program->info);
        int words = 0;
        while (program->arguments && program->arguments[words])
            words++;
        word_take(line, text_printf("-n=%d", program->granted));
        word_take(line, text_printf("--argc=%d", 1 + words));
        word_add(line, "--");
        word_add(line, program->command);
        for (int i = 0; i < words; i++)
            word_add(line, program->arguments[i]);
    }
    return other_hosts;
}

/* The port's name goes in the environment, which unlike a command line others cannot read. */
static struct word_list environment_write(const char *port_name, int ranks)
{
    struct word_list environment = {0};
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, PARENT_VARIABLE "=", sizeof PARENT_VARIABLE) != 0 &&
            strncmp(*entry, UNIVERSE_VARIABLE "=", sizeof UNIVERSE_VARIABLE) != 0)
            word_add(&environment, *entry);
    word_take(&environment,
              text_printf(PARENT_VARIABLE "=%" PRIx64 ":%s", names_family(), port_name));
    /* With more processes than slots, the universe still holds all that are known to run. */
    int64_t universe = MAX(boot_universe_size(), living_ranks() + ranks);
    word_take(&environment, text_printf(UNIVERSE_VARIABLE "=%" PRId64, universe));
    return environment;
}

/* Returns 0 or an errno. mpiexec gets all the job's CPUs, not just those that we are bound to. */
static int start_mpiexec(char **arguments, char **environment, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, broken_pipe;
    sigemptyset(&none);
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &broken_pipe);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    struct cpus bound;
    cpus_of_this_thread(&bound);
    cpus_bind_this_thread(boot_allowed_cpus());
    int error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environment);
    cpus_bind_this_thread(&bound);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* mpiexec has by then said more on standard error. */
static int check_mpiexec(void *argument)
{
    struct spawned_job *child = argument;
    int how = 0;
    pid_t reaped = waitpid(child->pid, &how, WNOHANG);
    if (!reaped)
        return MPI_SUCCESS;
    child->pid = 0;
    int status = reaped < 0 ? -1 : status_of(how);
    if (status == 127 || status == 126)
        return fail(MPI_ERR_SPAWN, "cannot start %.150s: a program %s", child->command,
                    status == 127 ? "was not found" : "could not be run");
    if (status <= 0)
        return fail(MPI_ERR_SPAWN, "%.150s ended without completing MPI_Init", child->command);
    return fail(MPI_ERR_SPAWN, "the job of %.150s ended with status %d before MPI_Init completed",
                child->command, status);
}

static int start_and_admit(char **arguments, struct port *port, const char *port_name,
                           struct spawned_job *job_to_be, struct port_stream *stream)
{
    struct word_list environment = environment_write(port_name, job_to_be->ranks);
    int failure = start_mpiexec(arguments, environment.words, &job_to_be->pid);
    words_free(&environment);
    if (failure)
        return fail(MPI_ERR_SPAWN, "cannot run %s: %s", arguments[0], strerror(failure));
    if (settings.fault_tolerance)
        boot_bequeath_job(job_to_be->pid);
    struct spawned_job *child = memory_copy_of(job_to_be, sizeof *child);
    list_append(&children, &child->link);
    children_ranks += child->ranks;
    int error = port_admit(port, check_mpiexec, child, stream);
    child->command = NULL;
    if (!child->pid)
        child_remove(child);
    else if (error != MPI_SUCCESS)
        kill(child->pid, SIGTERM);
    return error;
}

int spawn_start(const struct spawned_program *programs, int count, struct port_stream *stream,
                pid_t *mpiexec)
{
    char tool[PATH_MAX], port_name[PORT_NAME_BYTES];
    if (!site_find_tool(tool))
        return fail(MPI_ERR_SPAWN, "cannot find Weir's bin/ in a directory above its library");
    struct word_list line = {0};
    struct spawned_job child = {.command = programs->command};
    word_take(&line, text_printf("%.*s/mpiexec", (int)(strrchr(tool, '/') - tool), tool));
    bool other_hosts = command_line_write(programs, count, &line, &child.ranks);
    struct port *port;
    int error = port_open(other_hosts, MPI_ERR_SPAWN, &port, port_name);
    if (error == MPI_SUCCESS) {
        error = start_and_admit(line.words, port, port_name, &child, stream);
        port_close(port);
    }
    words_free(&line);
    *mpiexec = child.pid;
    return error;
}

struct comm *spawn_meet_parents(void)
{
    char *text = getenv(PARENT_VARIABLE);
    if (!text || !boot_is_mpiexecs_own())
        return NULL;
    names_inherited_family = strtoull(text, &text, 16);
    struct port_stream stream;
    int error = job.rank == 0 ? port_call(text + (*text == ':'), INT64_MAX, NULL, NULL, &stream)
                              : MPI_SUCCESS;
    bool called = job.rank == 0 && error == MPI_SUCCESS;
    struct comm *parents = NULL;
    error = derive_introduce(comm_job, 0, &stream.link, error, MPI_ERR_SPAWN, &parents);
    if (called)
        close(stream.socket);
    if (error == MPI_SUCCESS)
        return parents;
    if (!settings.fault_tolerance)
        fatal("cannot connect to the job that spawned this one: %s", error_words(error));
    /* Some parents may have seen the call succeed. They can outlive a death, but not an abort. */
    warn("cannot connect to the job that spawned this one: %s", error_words(error));
    _exit(1);
}
