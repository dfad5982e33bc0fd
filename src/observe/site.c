#include "observe/site.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct module_search {
    uintptr_t address;
    struct loaded_module found;
};

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct module_search *search = argument;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD &&
            search->address - module->dlpi_addr - module->dlpi_phdr[i].p_vaddr <
                module->dlpi_phdr[i].p_memsz)
            search->found = (struct loaded_module){module->dlpi_name, module->dlpi_addr};
    return search->found.name != NULL;
}

/* dladdr() would also search the module's symbols, one by one. */
struct loaded_module module_of(const void *address)
{
    struct module_search search = {.address = (uintptr_t)address};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

struct site site_locate(const void *return_address)
{
    struct site site = {.address = (uintptr_t)return_address - 1};
    struct loaded_module module = module_of((const void *)site.address);
    char path[PATH_MAX];
    if (module.name && realpath(*module.name ? module.name : "/proc/self/exe", path) &&
        strlen(path) < sizeof site.module && !strpbrk(path, "\t\n")) {
        memcpy(site.module, path, strlen(path));
        site.address -= module.bias;
    }
    return site;
}

int64_t site_modified(const struct site *site)
{
    struct stat status;
    return stat(site->module, &status) == 0 ? status.st_mtime : 0;
}

/* The library is somewhere below the prefix that has bin/weir. */
bool site_find_tool(char tool[PATH_MAX])
{
    static const char anchor[2];
    struct site library = site_locate(anchor + 1);
    for (char *slash; (slash = strrchr(library.module, '/'));) {
        *slash = '\0';
        snprintf(tool, PATH_MAX, "%s/bin/weir", library.module);
        if (access(tool, X_OK) == 0)
            return true;
    }
    return false;
}

struct tool_run {
    char **arguments, **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
};

static int spawn_and_wait(void *argument)
{
    struct tool_run *run = argument;
    pid_t child;
    int status = 0; /* it stays so if the program ignores SIGCHLD */
    int error = posix_spawn(&child, *run->arguments, &run->actions, &run->attributes,
                            run->arguments, run->environment);
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return error || status;
}

/* ThreadSanitizer takes every call of clone() by its usual name for a fork. */
extern __typeof__(clone) clone_unintercepted __asm__("__clone");

/* The program's wait() and SIGCHLD handler must not meet a child that it never made. They pass over
 * one that has no exit signal, but exec restores that signal, so such a child starts the tool. */
static bool run_as_grandchild(struct tool_run *run)
{
    enum { STACK_BYTES = 256 * 1024 };
    char *stack = memory_allocate(STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child =
        clone_unintercepted(spawn_and_wait, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, run);
    int status = child < 0 ? spawn_and_wait(run) : 1; /* an emulator may refuse such a child */
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
    return status == 0;
}

/* What is preloaded into the program may print, and that would end up among the names. */
static char **environment_without_preloads(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **environment = memory_zeroed(count + 1, sizeof *environment);
    for (size_t i = 0; i < count && environ[i]; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            environment[kept++] = environ[i];
    return environment;
}

/* Files in memory stand in for pipes, so that neither side can block the other. */
static bool run_tool(enum site_form form, int input, int output)
{
    static char *const forms[] = {[SITES_AS_PLACES] = "--resolve=places",
                                  [SITES_AS_FRAMES] = "--resolve=frames",
                                  [SITES_AS_JSON] = "--resolve=json"};
    char tool[PATH_MAX];
    if (!site_find_tool(tool))
        return false;
    struct tool_run run = {.arguments = (char *[]){tool, "report", forms[form], NULL},
                           .environment = environment_without_preloads()};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&run.attributes);
    posix_spawnattr_setsigmask(&run.attributes, &none);
    posix_spawnattr_setflags(&run.attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&run.actions);
    posix_spawn_file_actions_adddup2(&run.actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&run.actions, output, STDOUT_FILENO);
    bool succeeded = run_as_grandchild(&run);
    posix_spawn_file_actions_destroy(&run.actions);
    posix_spawnattr_destroy(&run.attributes);
    free(run.environment);
    return succeeded;
}

char *sites_resolve(const char *sites, enum site_form form)
{
    int input = memfd_create("weir-sites", MFD_CLOEXEC);
    int output = memfd_create("weir-names", MFD_CLOEXEC);
    ssize_t bytes = (ssize_t)strlen(sites);
    char *names = NULL;
    if (input >= 0 && output >= 0 && pwrite(input, sites, (size_t)bytes, 0) == bytes &&
        run_tool(form, input, output) && (bytes = lseek(output, 0, SEEK_END)) > 0) {
        names = memory_allocate((size_t)bytes + 1);
        bytes = pread(output, names, (size_t)bytes, 0);
        names[MAX(bytes, 0)] = '\0';
    }
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return names;
}

void site_describe(const struct site *site, char text[SITE_TEXT_LIMIT])
{
    char line[sizeof site->module + 32];
    snprintf(line, sizeof line, "0x%" PRIx64 " %s\n", site->address, site->module);
    char *name = sites_resolve(line, SITES_AS_PLACES);
    if (name)
        snprintf(text, SITE_TEXT_LIMIT, "%.*s", (int)strcspn(name, "\n"), name);
    else
        snprintf(text, SITE_TEXT_LIMIT, "%.200s+0x%" PRIx64, basename(site->module), site->address);
    free(name);
}
