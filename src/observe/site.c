#include "observe/site.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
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

/* Files in memory stand in for pipes, so that neither side can block the other. */
static bool run_tool(enum site_form form, int input, int output)
{
    static char *const forms[] = {[SITES_AS_PLACES] = "--resolve=places",
                                  [SITES_AS_FRAMES] = "--resolve=frames",
                                  [SITES_AS_JSON] = "--resolve=json"};
    char tool[PATH_MAX];
    if (!site_find_tool(tool))
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child;
    int status = 0; /* it stays so if the program reaps the child first */
    int error = posix_spawn(&child, tool, &actions, NULL,
                            (char *[]){tool, "report", forms[form], NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return !error && status == 0;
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
