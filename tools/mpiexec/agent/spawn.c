/* Starts the ranks. They inherit the board and the host's memory, so there is no handshake.
 *
 * All are in one process group of their own, which the kernel kills when the agent's end of the
 * lifeline closes. */
#include "agent/agent.h"
#include "agent/host.h"
#include "base/settings_text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 20 };

/* What the child does between vfork() and exec. It shares our memory until then, and so can say
 * what went wrong. */
static struct {
    const struct ordered_program *program;
    struct strings places; /* where the program may be */
    char **environment;
    const struct cpus *cpus;
    int streams[3];
    enum { STARTED, NO_DIRECTORY, NO_PROGRAM } outcome;
    int error;
} child;

static struct cpus *bindings;

static void try_places(void)
{
    child.outcome = NO_PROGRAM;
    child.error = ENOENT;
    for (int i = 0; i < child.places.count; i++) {
        /* Unlike execve(), this also runs a script that lacks its #! line. */
        child.outcome = STARTED;
        execvpe(child.places.items[i], child.program->arguments.items, child.environment);
        child.outcome = NO_PROGRAM;
        if (errno != ENOENT && errno != ENOTDIR && child.error == ENOENT)
            child.error = errno;
    }
}

static _Noreturn void become_rank(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, host.group);
    if (!host.group) {
        host.board->mpiexec.group = getpid();
        lifeline_arm(host.board->mpiexec.lifeline, -host.board->mpiexec.group);
    }
    if (getppid() != host.board->mpiexec.pid)
        _exit(1);
    child_prepare(child.streams);
    if (child.cpus)
        cpus_bind_this_thread(child.cpus);
    if (child.program->directory && chdir(child.program->directory) != 0) {
        child.outcome = NO_DIRECTORY;
        child.error = errno;
    } else {
        try_places();
    }
    _exit(127);
}

/* Apart, so that the child's use of the stack can harm no caller's variables. */
static OUT_OF_LINE pid_t start_child(void)
{
    pid_t pid = vfork(); /* posix_spawn() can neither bind a child nor tie its life to ours */
    if (pid == 0)
        become_rank();
    return pid;
}

static void add_places(const char *directories, const char *name, const char *relative_to)
{
    for (const char *at = directories; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        int length = (int)strcspn(at, ":");
        strings_add(&child.places, *at == '/'
                                       ? text_printf("%.*s/%s", length, at, name)
                                       : text_printf("%s/%.*s/%s", relative_to, length, at, name));
    }
}

/* In order: -path, the rank's PATH, our own, and the directory that mpiexec was started in. */
static void list_places(void)
{
    const char *name = child.program->arguments.items[0];
    const char *origin = host.orders.origin ? host.orders.origin : ".";
    while (child.places.count)
        free(child.places.items[--child.places.count]);
    if (strchr(name, '/')) {
        strings_add(&child.places, text_printf("%s", name));
    } else {
        const char *ours = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
        add_places(child.program->path, name, origin);
        for (char **entry = child.environment; *entry; entry++)
            if (strncmp(*entry, "PATH=", strlen("PATH=")) == 0)
                add_places(*entry + strlen("PATH="), name, ".");
        add_places(ours, name, ".");
    }
    if (*name != '/')
        strings_add(&child.places, text_printf("%s/%s", origin, name));
}

static void report_binding(int rank, const struct cpus *cpus)
{
    static char list[5 * CPU_LIMIT];
    size_t used = 0;
    for (int cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (!cpus_has(cpus, cpu))
            continue;
        bool goes_on = cpu > 0 && cpus_has(cpus, cpu - 1);
        if (!goes_on || !cpus_has(cpus, cpu + 1))
            used +=
                (size_t)snprintf(list + used, sizeof list - used, "%s%d", goes_on ? "-" : ",", cpu);
    }
    tell_front_text(MESSAGE_NOTICE, 0, "rank %d%s runs on CPUs %s", rank, where(), list + 1);
}

static int open_output(int slot, int stream)
{
    int ends[2];
    pipe_make(ends, -1);
    pipes_add(slot, stream, ends[0]);
    return ends[1];
}

static bool report_outcome(int rank, pid_t pid)
{
    if (pid < 0)
        tell_front_text(MESSAGE_FAILED, 1, "cannot start rank %d%s: %s (see ulimit -u)", rank,
                        where(), strerror(child.error));
    else if (child.outcome == NO_DIRECTORY)
        tell_front_text(MESSAGE_FAILED, 1, "cannot enter the directory %s%s: %s%s",
                        child.program->directory, where(), strerror(child.error),
                        *where() ? "; every host needs it, or give another with -wdir" : "");
    else if (child.outcome == NO_PROGRAM)
        tell_front_text(MESSAGE_FAILED, child.error == ENOENT ? 127 : 126, "cannot run %s%s: %s%s",
                        child.program->arguments.items[0], where(), strerror(child.error),
                        *where() ? "; every host needs the program at the same path" : "");
    return pid > 0 && child.outcome == STARTED;
}

bool spawn_next_rank(void)
{
    static int program, program_begins;
    int slot = host.started++, rank = host.ranks[slot];
    while (rank >= program_begins + host.orders.programs[program].ranks)
        program_begins += host.orders.programs[program++].ranks;
    host.board->slots[slot].appnum = program;
    child.environment = environment_of(slot, program);
    if (child.program != &host.orders.programs[program]) {
        child.program = &host.orders.programs[program];
        list_places();
    }
    child.cpus = bindings ? &bindings[slot] : NULL;
    if (host.orders.reports_bindings)
        report_binding(rank, bindings ? child.cpus : &host.board->cpus);
    bool merged = host.orders.merges_output;
    child.streams[STDIN_FILENO] = feed_open(slot);
    child.streams[STDOUT_FILENO] = open_output(slot, STDOUT_FILENO);
    child.streams[STDERR_FILENO] =
        merged ? child.streams[STDOUT_FILENO] : open_output(slot, STDERR_FILENO);

    pid_t pid = start_child();
    if (pid < 0)
        child.error = errno;
    else
        table_put(&host.slots, (uint64_t)pid, &host.ranks[slot]);
    if (!host.group)
        host.group = MAX(pid, 0);
    feed_close(child.streams[STDIN_FILENO]);
    close(child.streams[STDOUT_FILENO]);
    if (!merged)
        close(child.streams[STDERR_FILENO]);
    return report_outcome(rank, pid);
}

/* Lets the ranks inherit a descriptor. Returns its inode, by which they know it. */
static long bequeath(int descriptor)
{
    struct stat file = {0};
    fcntl(descriptor, F_SETFD, 0);
    fstat(descriptor, &file);
    return (long)file.st_ino;
}

static void make_board(void)
{
    const struct orders *orders = &host.orders;
    struct byte_buffer appendix = {0};
    size_t map_bytes = (size_t)orders->hosts.segment_count * sizeof *orders->hosts.segments;
    buffer_add(&appendix, orders->hosts.segments, map_bytes);
    for (char **name = orders->host_names.items; *name; name++)
        buffer_add(&appendix, *name, strlen(*name) + 1);
    size_t fates_offset = ROUND_UP(appendix.bytes, sizeof(struct fate));
    size_t fates = orders->tolerates_deaths ? (size_t)orders->hosts.ranks : 0;
    struct board *board =
        board_create(host.size, fates_offset + fates * sizeof(struct fate), &host.board_descriptor);
    board->mpiexec.fates_offset = fates ? fates_offset : 0;
    memcpy(board_appendix(board), appendix.data, appendix.bytes);
    free(appendix.data);
    board->mpiexec.map_bytes = map_bytes;
    board->id = orders->job.id;
    memcpy(board->secret, orders->job.secret, sizeof board->secret);
    cpus_of_this_thread(&board->cpus);
    board_list_ranks(board, &orders->hosts, orders->host);
    host.ranks = memory_allocate((size_t)host.size * sizeof *host.ranks);
    for (int slot = 0; slot < host.size; slot++)
        host.ranks[slot] = board->slots[slot].rank;
    host.board = board;
}

void spawn_prepare(void)
{
    host.size = host_map_count_below(&host.orders.hosts, host.orders.host, host.orders.hosts.ranks);
    uintmax_t each = host.orders.input_rank == INPUT_TO_ALL ? 3 : 2;
    each += host.orders.tolerates_deaths; /* to watch a program behind a script */
    uintmax_t needed = each * (uintmax_t)host.size + SPARE_DESCRIPTORS;
    uintmax_t limit = descriptors_reserve(needed);
    if (limit)
        fatal("%d ranks need %ju open files in mpiexec, but the limit is %ju (see ulimit -Hn)",
              host.size, needed, limit);
    make_board();
    struct board *board = host.board;
    int lifeline[2];
    pipe_make(lifeline, -1);
    host.lifeline = lifeline[1];
    fcntl(lifeline[0], F_SETFD, 0);
    board->mpiexec.pid = getpid();
    board->mpiexec.lifeline = lifeline[0];
    board->mpiexec.host_memory = board_create_host_memory();
    board->mpiexec.requests = requests_open(agent_note_child);

    char job_text[100];
    snprintf(job_text, sizeof job_text, "%d %d %ld %ld %ld", board->mpiexec.pid,
             host.board_descriptor, bequeath(host.board_descriptor),
             bequeath(board->mpiexec.host_memory), bequeath(board->mpiexec.requests));
    environment_start(job_text);
    pipes_start();
    bindings = binding_apply(host.orders.binding, host.size, &board->cpus);
}
