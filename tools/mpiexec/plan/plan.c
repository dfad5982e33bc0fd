/* Turns the command line, the environment and the allocation into a plan. */
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "mapping.h"
#include "reading.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#else
#define __lsan_disable()
#define __lsan_enable()
#endif

/* Linux refuses a variable of 128 KiB, so spawned jobs do not use the hosts beyond this. */
enum { HOST_LIST_LIMIT = 120 * 1024 };

struct plan plan;

static FILE *begin_text(char **text)
{
    static size_t bytes;
    FILE *stream = open_memstream(text, &bytes);
    if (!stream)
        fatal("out of memory (see ulimit -v)");
    return stream;
}

static void end_text(FILE *stream)
{
    if (fclose(stream) != 0)
        fatal("out of memory (see ulimit -v)");
}

char *plan_expand(const char *pattern, int rank)
{
    char *text;
    FILE *stream = begin_text(&text);
    for (int host = plan.placement[rank].host; *pattern; pattern++) {
        if (*pattern != '%' || !pattern[1] || !strchr("rRhpg%", pattern[1]))
            fputc(*pattern, stream);
        else if (*++pattern == 'r' || *pattern == 'R')
            fprintf(stream, "%0*d", *pattern == 'R' ? snprintf(NULL, 0, "%d", plan.ranks - 1) : 1,
                    rank);
        else if (*pattern == 'p')
            fprintf(stream, "%d", host);
        else
            fputs(*pattern == 'h' ? plan.hosts[host].name : *pattern == 'g' ? "0" : "%", stream);
    }
    end_text(stream);
    return text;
}

/* Test harnesses set MPIEXEC_TIMEOUT for whichever MPI they run; -1 is how some say "none". */
static void read_time_limit(void)
{
    plan.time_limit_source = command_line.time_limit ? "--timeout" : "MPIEXEC_TIMEOUT";
    const char *text =
        command_line.time_limit ? command_line.time_limit : getenv("MPIEXEC_TIMEOUT");
    const char *limit = text_trim(text_printf("%s", text ? text : ""));
    if (*limit && strcmp(limit, "-1") != 0 && !quantity_parse(limit, time_units, &plan.time_limit))
        fatal("%s is '%s', but it must be a time such as 90 or 10min", plan.time_limit_source,
              limit);
}

static void choose_remote_shell(void)
{
    const char *launcher = command_line.launcher ? command_line.launcher : "";
    const char *shell = command_line.ssh ? command_line.ssh : getenv("WEIR_SSH");
    bool is_default = !shell || !*shell;
    if (is_default)
        shell = text_among(launcher, "rsh") ? "rsh" : "ssh";
    if (command_line.ssh_options)
        shell = text_printf("%s %s", shell, command_line.ssh_options);
    if (text_split_words(shell, &plan.remote_shell) != WORDS_COMPLETE || !plan.remote_shell.count)
        fatal("--ssh (WEIR_SSH) is '%s', but it must be a command with its quotes closed", shell);
    if (strcmp(shell, "ssh") != 0)
        setenv("WEIR_SSH", shell, true); /* for the jobs that ranks spawn */
    if (plan.in_slurm && is_default && !text_among(launcher, "ssh rsh"))
        plan.method = LAUNCH_SRUN;
}

static void choose_method(void)
{
    const char *launcher = command_line.launcher;
    choose_remote_shell();
    if (!launcher || text_among(launcher, "ssh rsh fork") ||
        (plan.in_slurm && text_among(launcher, "slurm")))
        return;
    if (text_among(launcher, "lsf blaunch sge pbs pbsdsh ll pdsh")) {
        strings_add(&command_line.ignored, text_printf("--launcher %s (ssh is used)", launcher));
        return;
    }
    if (!text_among(launcher, DELEGATES " slurm"))
        fatal("--launcher is '%s', but it must be ssh, slurm, fork, hydra, prterun or srun",
              launcher);
    plan.method = LAUNCH_DELEGATE;
    plan.launcher = text_among(launcher, "srun slurm")      ? "srun"
                    : text_among(launcher, "prterun prrte") ? "prterun"
                                                            : "hydra";
}

/* A rank may know its host by a name with the domain, and the list by one without. */
static int count_mentions(const struct strings *names, const char *name)
{
    int count = 0;
    for (int i = 0; i < names->count; i++) {
        const char *other = names->items[i];
        size_t shorter = MIN(strlen(name), strlen(other));
        count += strncmp(name, other, shorter) == 0 && strchr(".", name[shorter]) &&
                 strchr(".", other[shorter]);
    }
    return count;
}

static void allow_for_deaths(struct host_list *pool)
{
    int kept = 0;
    for (int i = 0; i < pool->count; i++) {
        struct known_host *host = pool->entries[i].host;
        host->taken = MAX(host->taken - count_mentions(&command_line.freed_slots, host->name), 0);
        if (!count_mentions(&command_line.lost_hosts, host->name))
            pool->entries[kept++] = pool->entries[i];
    }
    pool->count = kept;
}

/* The hosts of every program that has none of its own. */
static struct host_list choose_pool(const struct mapping *mapping,
                                    const struct host_list *allocation)
{
    struct host_list pool = command_line.hosts;
    const char *inherited = plan.is_spawned ? getenv("WEIR_HOSTS") : NULL;
    if (!pool.count && inherited) {
        hosts_add_list(&pool, inherited, "WEIR_HOSTS");
        allow_for_deaths(&pool);
    }
    /* If another launcher started the parents, nobody knows which slots it has left free. */
    if (!pool.count && !plan.is_spawned &&
        !(mapping->follows_lines && command_line.default_host_file))
        pool = *allocation;
    if (!pool.count && command_line.default_host_file)
        hosts_add_file(&pool, command_line.default_host_file);
    if (!pool.count)
        for (int i = 0; i < plan.program_count; i++)
            hosts_append(&pool, &command_line.own_hosts[i]);
    plan.hosts_named = pool.count > 0;
    if (!pool.count) {
        bool counts_cores = mapping->fills_machine && !command_line.counts_threads;
        int cores = binding_count_parts(&mapping->binding, counts_cores ? LEVEL_CORE : LEVEL_CPU);
        hosts_add(&pool, host_of_mpiexec(), MAX(cores / MAX(mapping->cores_per_rank, 1), 1));
    }
    return pool;
}

/* Tells the ranks how large the universe is, and where the jobs that they spawn may go. */
static void export_universe(const struct mapping *mapping, const struct host_list *whole_pool)
{
    struct host_list pool = hosts_merged(whole_pool);
    char *list;
    FILE *stream = begin_text(&list);
    for (struct host_entry *entry = pool.entries; entry < pool.entries + pool.count; entry++) {
        const struct known_host *host = entry->host;
        entry->slots = MAX(entry->slots, mapping->slots_per_host);
        if (!entry->slots || ftell(stream) > HOST_LIST_LIMIT)
            continue;
        bool is_alias = host->where == WHERE_HERE && !host->allocated;
        fprintf(stream, "[%s]:%d", is_alias ? host_of_mpiexec()->name : host->name, entry->slots);
        if (host->user)
            fprintf(stream, " user=%s", host->user);
        if (host->interface)
            fprintf(stream, " ifhn=%s", host->interface);
        fprintf(stream, host->taken ? " taken=%d," : ",", MIN(host->taken, RANK_LIMIT));
    }
    end_text(stream);
    if (pool.count > 1 && !(command_line.launcher && text_among(command_line.launcher, "fork")))
        setenv("WEIR_HOSTS", list, true);
    else
        unsetenv("WEIR_HOSTS");

    const char *size = command_line.universe_size;
    if (!size)
        size = getenv(plan.is_spawned ? "WEIR_UNIVERSE_SIZE" : "MPIEXEC_UNIVERSE_SIZE");
    int64_t slots = !size || !*size || text_among(size, "system infinite")
                        ? MAX(hosts_count_slots(&pool), plan.ranks)
                        : count_require("--usize (MPIEXEC_UNIVERSE_SIZE)", size);
    setenv("WEIR_UNIVERSE_SIZE", text_printf("%d", (int)MIN(slots, RANK_LIMIT)), true);
}

/* As putenv() takes them, where a name alone unsets. */
static struct strings displaced;

/* Variables that are set for the job, such as -genv I_MPI_PIN=off, also affect how it is
 * planned. */
static void export_variables(void)
{
    for (int i = 0; i < plan.variables.count; i++) {
        char *entry = plan.variables.items[i];
        char *name = text_printf("%.*s", (int)strcspn(entry, "="), entry);
        if (strncmp(name, "WEIR_", strlen("WEIR_")) != 0)
            strings_add(&displaced, getenv(name) ? text_printf("%s=%s", name, getenv(name)) : name);
        putenv(entry);
    }
}

/* The ranks' PATH, LD_LIBRARY_PATH or LD_PRELOAD could keep ssh, srun or an agent from running. */
static void withdraw_variables(void)
{
    while (displaced.count)
        putenv(displaced.items[--displaced.count]);
}

static void export_settings(void)
{
    settings_load();
    for (int i = 0; i < plan.program_count; i++) {
        plan.programs[i].withholds_environment |= command_line.withholds_environment;
        for (int j = 0; j < plan.programs[i].variables.count; j++)
            settings_vet(plan.programs[i].variables.items[j]);
    }
    settings_export();
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "WEIR_", strlen("WEIR_")) == 0)
            strings_add(&plan.variables, *entry);
}

static void give_notice(void)
{
    if (!command_line.ignored.count || command_line.quiet)
        return;
    char *list;
    FILE *stream = begin_text(&list);
    for (int i = 0; i < command_line.ignored.count; i++)
        fprintf(stream, "%s%s", i ? ", " : "", command_line.ignored.items[i]);
    end_text(stream);
    warn("these are for another MPI library, and have no effect here: %s", list);
}

static void show_map(void)
{
    /* Chains each host's ranks together, in order. */
    int *first = memory_allocate((size_t)plan.host_count * sizeof *first);
    int *next = memory_allocate((size_t)plan.ranks * sizeof *next);
    memset(first, -1, (size_t)plan.host_count * sizeof *first);
    for (int rank = plan.ranks - 1; rank >= 0; rank--) {
        next[rank] = first[plan.placement[rank].host];
        first[plan.placement[rank].host] = rank;
    }
    for (int i = 0; i < plan.host_count; i++) {
        const struct planned_host *host = &plan.hosts[i];
        const char *way = plan.method == LAUNCH_DELEGATE ? plan.launcher
                          : host->is_local               ? "this host"
                          : plan.method == LAUNCH_SRUN   ? "srun"
                                                         : plan.remote_shell.items[0];
        char *line;
        FILE *stream = begin_text(&line);
        fprintf(stream, "weir: %s%s%s (%s%s%s): rank%s", host->user ? host->user : "",
                host->user ? "@" : "", host->name, way, host->interface ? ", on " : "",
                host->interface ? host->interface : "", host->ranks > 1 ? "s" : "");
        for (int rank = first[i]; rank >= 0; rank = next[rank]) {
            int start = rank;
            while (next[rank] == rank + 1)
                rank++;
            fprintf(stream, rank > start ? "%c%d-%d" : "%c%d", start == first[i] ? ' ' : ',', start,
                    rank);
        }
        end_text(stream);
        fprintf(stderr, "%s\n", line);
        free(line);
    }
    free(first);
    free(next);
}

static void make(char **arguments)
{
    /* If a rank started us, these are about its job, and it is our turn to speak. */
    unsetenv("WEIR_RANK");
    unsetenv("WEIR_SIZE");
    unsetenv("WEIR_JOB");
    command_line_parse(arguments);
    plan.is_spawned = command_line.slots_taken;
    if (!plan.is_spawned)
        unsetenv("WEIR_PARENT");
    export_variables();
    translate_all();
    export_variables();
    read_time_limit();

    struct mapping mapping = mapping_choose();
    struct host_list allocation = allocation_read(&plan.in_slurm);
    choose_method();
    struct host_list pool = choose_pool(&mapping, &allocation);
    placement_make(&mapping, &pool);
    if (plan.input_rank >= plan.ranks)
        fatal("--stdin is %d, but the job has only ranks 0 to %d", plan.input_rank, plan.ranks - 1);
    export_universe(&mapping, &pool);
    export_settings();
    if (plan.method != LAUNCH_DELEGATE)
        withdraw_variables();

    give_notice();
    if (command_line.shows_map || command_line.stops_early || plan.verbose)
        show_map();
    if (command_line.stops_early)
        exit(0);
}

/* Planning happens once, and frees only what would grow with the job. */
void plan_make(char **arguments)
{
    __lsan_disable();
    make(arguments);
    __lsan_enable();
}
