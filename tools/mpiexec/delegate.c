#include "delegate.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "plan.h"
#include "replace_mpi.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct strings command;

static void add(const char *word)
{
    strings_add(&command, word);
}

static void add_pair(const char *flag, const char *value)
{
    if (value) {
        add(flag);
        add(value);
    }
}

static void add_all(char *const *words)
{
    while (words && *words)
        add(*words++);
}

static char *placement(bool name_each_rank)
{
    if (!plan.hosts_named)
        return NULL;
    char *text;
    size_t bytes;
    FILE *list = open_memstream(&text, &bytes);
    if (!list)
        fatal("out of memory (see ulimit -v)");
    for (int rank = 0, run = 1; rank < plan.ranks; rank++, run++) {
        int host = plan.placement[rank].host;
        if (name_each_rank) {
            fprintf(list, "%s,", plan.hosts[host].name);
        } else if (rank + 1 == plan.ranks || plan.placement[rank + 1].host != host) {
            fprintf(list, "%s:%d,", plan.hosts[host].name, run);
            run = 0;
        }
    }
    fclose(list);
    text[bytes - 1] = '\0';
    return text;
}

/* In whole seconds, or NULL. */
static char *time_limit(const char *before)
{
    long long seconds = plan.time_limit / SECOND + (plan.time_limit % SECOND > 0);
    return seconds ? text_printf("%s%lld", before, seconds) : NULL;
}

static const char *chosen_binding(void)
{
    return plan.bind_to && !text_among(plan.bind_to, "auto") ? plan.bind_to : NULL;
}

/* env(1) sets a program's own variables the same way under every launcher. */
static void add_program(const struct program *program)
{
    if (program->variables.count)
        add("env");
    add_all(program->variables.items);
    add_all(program->arguments);
}

static void add_programs(void (*add_own_flags)(void))
{
    for (int i = 0; i < plan.program_count; i++) {
        if (i)
            add(":");
        if (add_own_flags)
            add_own_flags();
        add_pair("-n", text_printf("%d", plan.programs[i].ranks));
        add_pair("--wdir", plan.programs[i].directory);
        add_program(&plan.programs[i]);
    }
}

static void write_for_hydra(void)
{
    add_pair("-hosts", placement(false));
    if (plan.ranks_per_host && !plan.hosts_named)
        add_pair("-ppn", text_printf("%d", plan.ranks_per_host));
    add_pair("-bind-to", chosen_binding());
    add_pair("-genv", plan.report_bindings ? "HYDRA_TOPO_DEBUG=1" : NULL);
    if (plan.output.prefix)
        add("-prepend-rank");
    if (plan.time_limit)
        putenv(time_limit("MPIEXEC_TIMEOUT="));
    add_programs(NULL);
}

/* Unlike the others, prterun passes on only the variables that it is told to. */
static void export_variables(void)
{
    for (char **entry = environ; *entry; entry++) {
        bool wanted = false;
        for (int i = 0; i < plan.variables.count; i++)
            wanted |= *entry == plan.variables.items[i];
        if (wanted)
            add_pair("-x", text_printf("%.*s", (int)strcspn(*entry, "="), *entry));
    }
}

static void write_for_prterun(void)
{
    const char *binding = chosen_binding();
    add("--allow-run-as-root");
    add_pair("--host", placement(false));
    add_pair("--map-by", plan.ranks_per_host && !plan.hosts_named
                             ? text_printf("ppr:%d:node:oversubscribe", plan.ranks_per_host)
                             : "slot:oversubscribe");
    if (binding && text_among(binding, "socket"))
        binding = "package";
    if (binding && !text_among(binding, "none"))
        binding = text_printf("%s:overload-allowed", binding);
    add_pair("--bind-to", binding);
    add_pair("--display", plan.report_bindings ? "bind" : NULL);
    add_pair("--output", plan.output.prefix ? "tag" : NULL);
    add_pair("--timeout", time_limit(""));
    add_programs(export_variables);
}

static const char *slurm_binding(void)
{
    static const char *const names[][2] = {{"none", "none"},
                                           {"hwthread", "threads"},
                                           {"core", "cores"},
                                           {"numa", "ldoms"},
                                           {"socket package", "sockets"}};
    if (!chosen_binding())
        return plan.report_bindings ? "verbose" : NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_among(chosen_binding(), names[i][0]))
            return text_printf("%s%s", plan.report_bindings ? "verbose," : "", names[i][1]);
    fatal("srun cannot bind to %s; use --launcher hydra or prterun", chosen_binding());
}

static void write_for_srun(void)
{
    if (plan.program_count > 1)
        fatal("srun takes one program at a time; use srun --multi-prog, or --launcher hydra");
    add_all((char *[]){"--mpi=pmi2", "--kill-on-bad-exit", "--input=0", NULL});
    if (plan.in_slurm) /* outside an allocation, it would leave the job one CPU a node */
        add("--overcommit");
    add_pair("--nodelist", placement(true));
    if (plan.hosts_named)
        add("--distribution=arbitrary");
    else if (plan.ranks_per_host)
        add(text_printf("--ntasks-per-node=%d", plan.ranks_per_host));
    add_pair("--cpu-bind", slurm_binding());
    add_pair("--time", time_limit("0:"));
    add_pair("--chdir", plan.programs->directory);
    if (plan.output.prefix)
        add("--label");
    add_pair("-n", text_printf("%d", plan.ranks));
    add_program(plan.programs);
}

/* Another MPI's program would otherwise run on its own library, perhaps as separate jobs. */
static void export_replacement(void)
{
    char **entries = replace_mpi_environment(environ);
    for (char **entry = entries; *entry; entry++) {
        char *name = text_printf("%.*s", (int)strcspn(*entry, "="), *entry);
        if (strchr(*entry, '=') && getenv(name) != *entry + strlen(name) + 1) {
            strings_add(&plan.variables, *entry);
            putenv(*entry);
        }
        free(name);
    }
    free(entries);
}

static void name_what_is_lost(void)
{
    bool has_user = false, has_interface = false, interleaves = false;
    for (int host = 0; host < plan.host_count; host++) {
        has_user |= plan.hosts[host].user != NULL;
        has_interface |= plan.hosts[host].interface != NULL;
    }
    for (int rank = 1; rank < plan.ranks; rank++)
        interleaves |= plan.placement[rank].host < plan.placement[rank - 1].host;
    const struct {
        bool is_asked;
        const char *what;
    } wishes[] = {
        {plan.input_rank != 0, "--stdin"},
        {plan.output.files[0] || plan.output.files[1], "output to files"},
        {plan.output.timestamps, "--timestamp-output"},
        {plan.output.merged, "--merge-stderr-to-stdout"},
        {plan.output.exit_codes, "--print-all-exitcodes"},
        {has_user, "a host's user"},
        {has_interface, "a host's ifhn"},
        {interleaves && strcmp(plan.launcher, "prterun") == 0, "the order of ranks across hosts"},
    };
    for (size_t i = 0; i < COUNT_OF(wishes); i++)
        if (wishes[i].is_asked)
            warn("%s is not handed over to %s; leave out --launcher to have it", wishes[i].what,
                 plan.launcher);
}

void delegate_job(void)
{
    name_what_is_lost();
    if (!settings.keep_mpi)
        export_replacement();
    bool is_hydra = strcmp(plan.launcher, "hydra") == 0;
    add(is_hydra ? "mpiexec.hydra" : plan.launcher);
    if (is_hydra)
        write_for_hydra();
    else if (strcmp(plan.launcher, "prterun") == 0)
        write_for_prterun();
    else
        write_for_srun();
    execvp(command.items[0], command.items);
    if (errno == ENOENT)
        fatal("--launcher is %s, but %s is not on PATH", plan.launcher, command.items[0]);
    fatal("cannot run %s: %s", command.items[0], strerror(errno));
}
