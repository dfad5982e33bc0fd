/* What the ranks started and left running. All of it ends with the job, but after a job that went
 * well it may first finish what it is writing, and nothing is killed without a word. */
#include "agent/host.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_INTERVAL (100 * MILLISECOND)
#define IDLE_LIMIT SECOND
#define IDLE_LIMIT_WITH_PIPES (5 * SECOND) /* whoever holds the job's output may yet use it */
#define WORK_LIMIT (30 * SECOND)

struct pid_list {
    pid_t *pids;
    size_t count;
};

static void add_children_in(const char *path, struct pid_list *list)
{
    FILE *children = fopen(path, "re");
    char *word = NULL;
    for (size_t room = 0; children && getdelim(&word, &room, ' ', children) > 0;) {
        list->pids = memory_resize(list->pids, (list->count + 1) * sizeof *list->pids);
        list->pids[list->count] = (pid_t)strtol(word, NULL, 10);
        list->count += list->pids[list->count] > 0;
    }
    free(word);
    if (children)
        fclose(children);
}

static void add_children(pid_t pid, struct pid_list *list)
{
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (struct dirent *thread; threads && (thread = readdir(threads));) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/children", pid, thread->d_name);
        add_children_in(path, list);
    }
    if (threads)
        closedir(threads);
}

/* The rest of the line of /proc/PID/FILE that starts with `label`, or nothing. */
static const char *fact_of(pid_t pid, const char *file, const char *label)
{
    static char line[128];
    snprintf(line, sizeof line, "/proc/%d/%s", pid, file);
    FILE *facts = fopen(line, "re");
    bool found = false;
    while (facts && !found && fgets(line, sizeof line, facts))
        found = strncmp(line, label, strlen(label)) == 0;
    if (facts)
        fclose(facts);
    line[strcspn(line, "\n")] = '\0';
    return found ? line + strlen(label) : "";
}

/* As MPI_Comm_spawn starts it. Such a job may outlive its parents, and has its own ending. */
static bool is_mpiexec(pid_t pid)
{
    char path[64];
    struct stat theirs, ours;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return stat(path, &theirs) == 0 && stat("/proc/self/exe", &ours) == 0 &&
           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

struct leftover_survey {
    bool has_job, is_running;
    uint64_t written;
    char example[96];
};

static struct leftover_survey survey_leftovers(void)
{
    struct leftover_survey survey = {.example = "a process"};
    struct pid_list list = {0};
    add_children_in("/proc/thread-self/children", &list);
    if (list.count)
        snprintf(survey.example, sizeof survey.example, "%s (pid %d)",
                 fact_of(list.pids[0], "status", "Name:\t"), list.pids[0]);
    for (size_t i = 0; i < list.count && !survey.has_job; i++) {
        pid_t pid = list.pids[i];
        char state = *fact_of(pid, "status", "State:\t");
        survey.is_running |= state == 'R' || state == 'D';
        survey.written += strtoull(fact_of(pid, "io", "wchar:"), NULL, 10);
        survey.has_job = is_mpiexec(pid);
        add_children(pid, &list);
    }
    free(list.pids);
    return survey;
}

bool leftovers_settled(void)
{
    static int64_t began, looked, worked;
    static uint64_t written;
    if (!loop_reached(looked + LOOK_INTERVAL))
        return false;
    looked = clock_now();
    struct leftover_survey survey = survey_leftovers();
    if (!began || survey.has_job || pipes_are_held_up())
        began = worked = looked;
    if (survey.is_running || survey.written != written)
        worked = looked;
    written = survey.written;

    if (looked - worked > (pipes_are_open() ? IDLE_LIMIT_WITH_PIPES : IDLE_LIMIT)) {
        tell_front_text(MESSAGE_NOTICE, 0,
                        "a rank%s left %s running; it was idle, and was killed with the job",
                        where(), survey.example);
        return true;
    }
    if (looked - began > WORK_LIMIT) {
        tell_front_text(MESSAGE_FAILED, 1,
                        "a rank%s left %s running; it was still at work %d s later, and was "
                        "killed: have the rank wait for it, or stop it",
                        where(), survey.example, (int)(WORK_LIMIT / SECOND));
        return true;
    }
    return loop_reached(clock_now() + LOOK_INTERVAL);
}

/* Returns whether anything was found and killed. */
static bool kill_children(void)
{
    bool killed = false;
    struct pid_list list = {0};
    add_children_in("/proc/thread-self/children", &list);
    for (size_t i = 0; i < list.count; i++)
        killed |= kill(list.pids[i], SIGKILL) == 0;
    free(list.pids);
    return killed;
}

/* As each process dies, its children become ours. */
void leftovers_kill(void)
{
    TABLE_EACH (rank, &host.slots)
        if (kill((pid_t)rank->key, SIGKILL) == 0)
            waitpid((pid_t)rank->key, NULL, 0);
    table_clear(&host.slots);
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (pid == 0 && (!kill_children() || waitpid(-1, NULL, 0) < 0))
            break;
}
