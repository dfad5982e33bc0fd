/* Starts the ranks. They inherit the board and the host's memory, so there is no handshake.
 *
 * All are in one process group of their own, which the kernel kills when mpiexec's end of the
 * lifeline closes. */
#include "base/settings.h"
#include "base/settings_text.h"
#include "mpiexec.h"
#include "replace_mpi.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 16 };

/* What the child does between vfork() and exec. It shares our memory until then, and so can say
 * what went wrong. */
static struct {
    const struct program *program;
    char **environment, *fallback;
    const cpu_set_t *cpus;
    const sigset_t *signal_mask;
    struct rlimit descriptor_limit;
    bool limit_raised;
    int streams[3];
    enum { STARTED, NO_DIRECTORY, NO_PROGRAM } outcome;
    int error;
} child;

static char job_variable[128], rank_variable[32], size_variable[32];

static bool same_name(const char *entry, const char *other)
{
    return strncmp(entry, other, strcspn(other, "=") + 1) == 0;
}

static char **environment_of(const struct program *program)
{
    char *const ours[] = {job_variable, rank_variable, size_variable};
    size_t count = 0;
    while (environ[count])
        count++;
    size_t added = COUNT_OF(ours) + (size_t)program->variables.count;
    char **entries = memory_zeroed(count + added + 1, sizeof *entries);
    memcpy(entries, environ, count * sizeof *entries);
    for (size_t i = 0; i < added; i++) {
        char *entry = i < COUNT_OF(ours) ? ours[i] : program->variables.items[i - COUNT_OF(ours)];
        char **place = entries;
        while (*place && !same_name(*place, entry))
            place++;
        *place = entry;
    }
    return settings.keep_mpi ? entries : replace_mpi_environment(entries);
}

static _Noreturn void become_rank(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, running.group);
    if (!running.group) {
        running.board->mpiexec.group = getpid();
        lifeline_arm(running.board->mpiexec.lifeline, -getpid());
    }
    if (getppid() != running.board->mpiexec.pid)
        _exit(1);
    for (int stream = 0; stream < 3; stream++)
        if (child.streams[stream] != stream)
            dup2(child.streams[stream], stream);
    if (child.limit_raised)
        setrlimit(RLIMIT_NOFILE, &child.descriptor_limit);
    if (child.cpus)
        sched_setaffinity(0, sizeof *child.cpus, child.cpus);
    sigprocmask(SIG_SETMASK, child.signal_mask, NULL);

    if (child.program->directory && chdir(child.program->directory) != 0) {
        child.outcome = NO_DIRECTORY;
    } else {
        execvpe(child.program->arguments[0], child.program->arguments, child.environment);
        if (errno == ENOENT && child.fallback)
            execvpe(child.fallback, child.program->arguments, child.environment);
        child.outcome = NO_PROGRAM;
    }
    child.error = errno;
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

static int spawn_rank(int rank)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) {
            warn("cannot make a pipe for rank %d: %s (see ulimit -n)", rank, strerror(errno));
            return 1;
        }
        output_add(rank, ends[0], stream);
        child.streams[stream] = ends[1];
    }
    pid_t pid = start_child();
    if (pid < 0) {
        warn("cannot start rank %d: %s (see ulimit -u)", rank, strerror(errno));
        return 1;
    }
    close(child.streams[STDOUT_FILENO]);
    close(child.streams[STDERR_FILENO]);
    running.pids[rank] = pid;
    running.group = running.pids[0];
    running.alive++;
    if (child.outcome == NO_DIRECTORY) {
        warn("cannot enter the directory %s: %s", child.program->directory, strerror(child.error));
        return 1;
    }
    if (child.outcome == NO_PROGRAM) {
        warn("cannot run %s: %s", child.program->arguments[0], strerror(child.error));
        return child.error == ENOENT ? 127 : 126;
    }
    return 0;
}

static void make_room_for_pipes(void)
{
    getrlimit(RLIMIT_NOFILE, &child.descriptor_limit);
    rlim_t needed = 2 * (rlim_t)plan.ranks + SPARE_DESCRIPTORS;
    rlim_t most = child.descriptor_limit.rlim_max;
    if (needed > most)
        fatal("%d ranks need %ju open files in mpiexec, but the limit is %ju (see ulimit -Hn)",
              plan.ranks, (uintmax_t)needed, (uintmax_t)most);
    if (2 * needed > child.descriptor_limit.rlim_cur)
        child.limit_raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0;
}

/* Lets the ranks inherit a descriptor. Returns its inode, by which they know it. */
static long bequeath(int descriptor)
{
    struct stat file = {0};
    fcntl(descriptor, F_SETFD, 0);
    fstat(descriptor, &file);
    return (long)file.st_ino;
}

/* Returns where in WEIR_JOB the rank goes. */
static size_t prepare_board(void)
{
    struct board *board = running.board = board_create(plan.ranks, &running.board_descriptor);
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        fatal("cannot make a pipe: %s", strerror(errno));
    running.lifeline = lifeline[1];
    board->mpiexec.pid = getpid();
    board->mpiexec.lifeline = lifeline[0];
    board->mpiexec.host_memory = board_create_host_memory();
    sched_getaffinity(0, sizeof board->cpus, &board->cpus);
    for (int i = 0, rank = 0; i < plan.program_count; i++)
        for (int end = rank + plan.programs[i].ranks; rank < end; rank++)
            board->slots[rank] = (struct slot){.rank = rank, .appnum = i};

    bequeath(lifeline[0]);
    snprintf(rank_variable, sizeof rank_variable, "WEIR_RANK=");
    snprintf(size_variable, sizeof size_variable, "WEIR_SIZE=%d", plan.ranks);
    return (size_t)snprintf(job_variable, sizeof job_variable, "WEIR_JOB=%d %d %ld %ld ",
                            board->mpiexec.pid, running.board_descriptor,
                            bequeath(running.board_descriptor),
                            bequeath(board->mpiexec.host_memory));
}

static void report_binding(int rank, const cpu_set_t *cpus)
{
    char list[5 * CPU_SETSIZE] = "";
    size_t used = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        bool goes_on = cpu > 0 && CPU_ISSET(cpu - 1, cpus);
        if (!goes_on || !CPU_ISSET(cpu + 1, cpus))
            used +=
                (size_t)snprintf(list + used, sizeof list - used, "%s%d", goes_on ? "-" : ",", cpu);
    }
    warn("rank %d runs on CPUs %s", rank, list + 1);
}

static char *path_from_here(const char *name)
{
    char *here = name[0] == '/' ? NULL : get_current_dir_name();
    char *path = here ? text_printf("%s/%s", here, name) : NULL;
    free(here);
    return path;
}

int spawn_ranks(const sigset_t *signal_mask)
{
    make_room_for_pipes();
    size_t rank_at = prepare_board();
    running.pids = memory_zeroed((size_t)plan.ranks, sizeof *running.pids);
    struct cpus allowed;
    cpus_of_this_thread(&allowed);
    struct cpus *bound = binding_apply(plan.hosts->binding, plan.ranks, &allowed);
    child.signal_mask = signal_mask;
    int input = input_open(), nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), status = 0;

    for (int rank = 0; rank < plan.ranks && !status; rank++) {
        child.program = &plan.programs[running.board->slots[rank].appnum];
        child.environment = environment_of(child.program);
        child.fallback = path_from_here(child.program->arguments[0]);
        child.cpus = bound ? bound[rank].sets : NULL;
        child.streams[STDIN_FILENO] = rank == 0 ? input : nothing;
        snprintf(job_variable + rank_at, sizeof job_variable - rank_at, "%d", rank);
        snprintf(rank_variable, sizeof rank_variable, "WEIR_RANK=%d", rank);
        if (plan.report_bindings)
            report_binding(rank, bound ? child.cpus : &running.board->cpus);
        status = spawn_rank(rank);
        free(child.environment);
        free(child.fallback);
    }
    free(bound);
    close(input);
    return status;
}
