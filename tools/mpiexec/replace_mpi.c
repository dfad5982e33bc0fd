#include "replace_mpi.h"

#include "base/error.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AUDIT_VARIABLE "LD_AUDIT="
#define VALGRIND_VARIABLE "VALGRIND_OPTS="
#define GUARD "=weir:_this_program_has_its_own_MPI_linked_in;_rebuild_it_with_mpicc"

/* An MPI that is linked statically cannot be replaced, and each rank would run as a job of one.
 * MPICH and Open MPI both refuse these values in MPI_Init, and print them. */
static char *const guards[] = {"MPIR_CVAR_DEFAULT_THREAD_LEVEL" GUARD,
                               "MPIR_CVAR_BARRIER_INTRA_ALGORITHM" GUARD, "OMPI_MCA_op" GUARD};

bool replace_mpi_is_guard(const char *entry)
{
    return strcmp(strchrnul(entry, '='), GUARD) == 0;
}

static bool guard_replaces(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        if (strncmp(entry, guards[i], strcspn(guards[i], "=") + 1) == 0)
            return true;
    return false;
}

static const char *prefix(void)
{
    static char self[PATH_MAX];
    static const char *folder;
    if (!folder && readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        fatal("cannot find where Weir is installed: /proc/self/exe: %s", strerror(errno));
    if (!folder)
        folder = dirname(dirname(self));
    return folder;
}

/* An entry that starts with `ours` and keeps the items of the list `others`, but for those of
 * Weir's that come from a job which started this one. */
static char *list_entry(const char *name, const char *ours, const char *others,
                        const char *separator)
{
    char *entry = memory_allocate(strlen(name) + strlen(ours) + strlen(others) + 2);
    char *end = stpcpy(stpcpy(entry, name), ours);
    char *list = memory_copy_of(others, strlen(others) + 1), *rest = list;
    for (char *item; (item = strsep(&rest, separator));)
        if (*item && !strstr(item, "weir_audit.") && strcmp(item, ours) != 0)
            end = stpcpy(stpcpy(end, end > entry + strlen(name) ? separator : ""), item);
    free(list);
    return entry;
}

static char *audit_entry(const char *others)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/lib/libweir_audit.so", prefix());
    if (strchr(path, ':'))
        fatal("LD_AUDIT cannot name %s, because of its colon: move Weir, or use --keep-mpi", path);
    if (access(path, R_OK) != 0)
        fatal("cannot read %s: %s", path, strerror(errno));
    return list_entry(AUDIT_VARIABLE, path, others, ":");
}

/* weir_audit.supp explains why Valgrind needs it. Valgrind's variable cannot name a path that
 * has a space. */
static char *valgrind_entry(const char *others)
{
    char option[PATH_MAX + 64];
    snprintf(option, sizeof option, "--suppressions=%s/lib/weir_audit.supp", prefix());
    return list_entry(VALGRIND_VARIABLE, strchr(option, ' ') ? "--run-libc-freeres=no" : option,
                      others, " ");
}

static bool value_take(const char *entry, const char *name, const char **value)
{
    if (strncmp(entry, name, strlen(name)) != 0)
        return false;
    *value = entry + strlen(name);
    return true;
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    return count;
}

char **replace_mpi_environment(char *const *environment)
{
    char **entries =
        memory_zeroed(COUNT_OF(guards) + count_entries(environment) + 3, sizeof *entries);
    char **end = mempcpy(entries, guards, sizeof guards);
    const char *audits = "", *valgrind_options = "";
    for (; *environment; environment++)
        if (!value_take(*environment, AUDIT_VARIABLE, &audits) &&
            !value_take(*environment, VALGRIND_VARIABLE, &valgrind_options) &&
            !guard_replaces(*environment))
            *end++ = *environment;
    end[0] = audit_entry(audits);
    end[1] = valgrind_entry(valgrind_options);
    return entries;
}

char **replace_mpi_undo(char *const *environment)
{
    char **entries = memory_zeroed(count_entries(environment) + 1, sizeof *entries),
         **end = entries;
    for (const char *audits; *environment; environment++) {
        if (value_take(*environment, AUDIT_VARIABLE, &audits) && strstr(audits, "weir_audit."))
            *end++ = list_entry(AUDIT_VARIABLE, "", audits, ":");
        else if (!replace_mpi_is_guard(*environment))
            *end++ = *environment;
    }
    return entries;
}
