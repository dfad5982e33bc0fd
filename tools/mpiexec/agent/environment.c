/* A rank's environment. Each of these overrides the one before: the agent's own, the front's, the
 * job's and the program's variables, and those that say which rank it is. */
#include "agent/host.h"
#include "base/settings_text.h"
#include "replace_mpi.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum rank_fact { FACT_RANK, FACT_SIZE, FACT_LOCAL_RANK, FACT_LOCAL_SIZE };

/* Wrapper scripts read these, to choose a GPU or to name a log. */
static const struct {
    const char *name;
    enum rank_fact fact;
} rank_variables[] = {
    {"WEIR_RANK", FACT_RANK},
    {"WEIR_SIZE", FACT_SIZE},
    {"OMPI_COMM_WORLD_RANK", FACT_RANK},
    {"OMPI_COMM_WORLD_SIZE", FACT_SIZE},
    {"OMPI_COMM_WORLD_LOCAL_RANK", FACT_LOCAL_RANK},
    {"OMPI_COMM_WORLD_LOCAL_SIZE", FACT_LOCAL_SIZE},
    {"OMPI_COMM_WORLD_NODE_RANK", FACT_LOCAL_RANK},
    {"PMI_RANK", FACT_RANK},
    {"PMI_SIZE", FACT_SIZE},
    {"MPI_LOCALRANKID", FACT_LOCAL_RANK},
    {"MPI_LOCALNRANKS", FACT_LOCAL_SIZE},
};

/* These are rewritten in place for each rank. */
static char rank_entries[COUNT_OF(rank_variables)][48], job_entry[128];
static size_t slot_offset; /* in job_entry */

void environment_start(const char *job_text)
{
    slot_offset = (size_t)snprintf(job_entry, sizeof job_entry, "WEIR_JOB=%s ", job_text);
}

static int compare_names(const void *one, const void *other)
{
    size_t length = strcspn(one, "="), other_length = strcspn(other, "=");
    return length != other_length ? (int)length - (int)other_length : memcmp(one, other, length);
}

/* A launcher that started mpiexec itself must not be taken for the ranks' own. */
static bool leads_to_another_launcher(const char *entry)
{
    static const char *const names[] = {"PMI_FD", "PMI_PORT", "PMIX_NAMESPACE", "PMIX_RANK"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (compare_names(entry, names[i]) == 0)
            return true;
    return false;
}

struct environment_draft {
    char **first; /* entries are added from the end, so the first to be added wins */
    void *names;
};

static void add_below(struct environment_draft *draft, char *const *entries, size_t count)
{
    while (count--) {
        char *entry = entries[count];
        if (leads_to_another_launcher(entry) || tfind(entry, &draft->names, compare_names))
            continue;
        if (!tsearch(entry, &draft->names, compare_names))
            fatal("out of memory (see ulimit -v)");
        *--draft->first = entry;
    }
}

static void keep(void *entry)
{
    (void)entry;
}

static char **compose(const struct ordered_program *program)
{
    size_t own = 0, inherited = program->inherits ? (size_t)host.orders.inherited.count : 0;
    while (environ[own])
        own++;
    size_t most = own + inherited + (size_t)program->variables.count + COUNT_OF(rank_entries) + 1;
    char **entries = memory_zeroed(most + 1, sizeof *entries);
    struct environment_draft draft = {.first = entries + most};
    add_below(&draft, (char *[]){job_entry}, 1);
    for (size_t i = 0; i < COUNT_OF(rank_entries); i++)
        add_below(&draft, (char *[]){rank_entries[i]}, 1);
    add_below(&draft, program->variables.items, (size_t)program->variables.count);
    add_below(&draft, host.orders.inherited.items, inherited);
    add_below(&draft, environ, own);
    tdestroy(draft.names, keep);
    char **result = host.orders.keeps_mpi ? replace_mpi_undo(draft.first)
                                          : replace_mpi_environment(draft.first);
    free(entries);
    return result;
}

char **environment_of(int slot, int program)
{
    static char ***composed; /* by program */
    const int facts[] = {[FACT_RANK] = host.ranks[slot],
                         [FACT_SIZE] = host.orders.hosts.ranks,
                         [FACT_LOCAL_RANK] = slot,
                         [FACT_LOCAL_SIZE] = host.size};
    for (size_t i = 0; i < COUNT_OF(rank_entries); i++)
        snprintf(rank_entries[i], sizeof rank_entries[i], "%s=%d", rank_variables[i].name,
                 facts[rank_variables[i].fact]);
    snprintf(job_entry + slot_offset, sizeof job_entry - slot_offset, "%d", slot);
    if (!composed)
        composed = memory_zeroed((size_t)host.orders.program_count, sizeof *composed);
    if (!composed[program])
        composed[program] = compose(&host.orders.programs[program]);
    return composed[program];
}
