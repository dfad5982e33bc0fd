#include "base/settings.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings_text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define CHOICES(...)                                                                               \
    .kind = SETTING_CHOICE, .choices = (const char *const[])                                       \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define YES "1 on yes y true"
#define NO "0 off no n false none"

struct settings settings;

struct setting setting_table[] = {
    {"WEIR_EAGER_LIMIT", "eager-limit", &settings.eager_limit, "64K",
     "the largest payload whose send completes without its receive", .kind = SETTING_SIZE},
    {"WEIR_EARLY_BUDGET", "early-budget", &settings.early_budget, "64M",
     "the most that a rank keeps for messages that came early", .kind = SETTING_SIZE},
    {"WEIR_PROGRESS", "progress", &settings.progress, "auto",
     "who moves data: whoever is free, the starting call or the waiting one",
     CHOICES("auto", "start", "wait")},
    {"WEIR_TRANSPORT", "transport", &settings.transport, "auto",
     "forces one transport for every pair of ranks", CHOICES("auto", "shm", "tcp", "ofi")},
    {"WEIR_NETWORK", "network", &settings.network, "auto",
     "between hosts: RDMA hardware where there is any, TCP, or libfabric",
     CHOICES("auto", "tcp", "ofi")},
    {"WEIR_BULK", "bulk", &settings.bulk, "auto",
     "forces one way to copy large messages within a host", CHOICES("auto", "direct", "pipelined")},
    {"WEIR_INTERFACE", "interface", &settings.interface, "auto",
     "the interface between hosts: a name or a CIDR", .kind = SETTING_TEXT},
    {"WEIR_LINK_TIMEOUT", "link-timeout", &settings.link_timeout, "30s",
     "the silence after which a network link counts as cut", .kind = SETTING_TIME},
    {"WEIR_CONNECT_TIMEOUT", "connect-timeout", &settings.connect_timeout, "1h",
     "how long MPI_Comm_connect waits to be accepted", .kind = SETTING_TIME},
    {"WEIR_REPORT", "report", &settings.report, "off", "a file for the job's profile",
     .kind = SETTING_FILE},
    {"WEIR_TRACE", "trace", &settings.trace, "off", "a file for the job's timeline",
     .kind = SETTING_FILE},
    {"WEIR_TRACE_LIMIT", "trace-limit", &settings.trace_limit, "32M",
     "the most that a rank keeps for the timeline", .kind = SETTING_SIZE},
    {"WEIR_CHECK", "check", &settings.check, "off",
     "no buffering, synchronizing collectives and the costly checks", .kind = SETTING_SWITCH},
    {"WEIR_DEADLOCK", "deadlock", &settings.deadlock, "abort",
     "on deadlock: report and end, report and stay, or do not look",
     CHOICES("abort", "stay", "off")},
    {"WEIR_HANG_WARNING", "hang-warning", &settings.hang_warning, "60s",
     "how long no message may move before Weir says what the ranks wait for", .kind = SETTING_TIME,
     .may_be_off = true},
    {"WEIR_KEEP_MPI", "keep-mpi", &settings.keep_mpi, "off",
     "mpiexec does not put Weir in the place of a program's own MPI", .kind = SETTING_SWITCH},
    {"WEIR_INITIAL_ERRHANDLER", "initial-errhandler", &settings.initial_errhandler,
     "mpi_errors_are_fatal", "the error handler that the predefined communicators start with",
     CHOICES("mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return")},
    {"WEIR_FAULT_TOLERANCE", "fault-tolerance", &settings.fault_tolerance, "off",
     "a rank's death is an error in the calls that need it, and the job goes on",
     .kind = SETTING_SWITCH},
};
const int setting_count = COUNT_OF(setting_table);

/* Names that are no settings, but that Weir's own commands read or set. */
static const char other_variables[] =
    "WEIR_CC WEIR_CXX WEIR_FC WEIR_PREFIX WEIR_JOB WEIR_RANK "
    "WEIR_SSH WEIR_NAMES WEIR_HOSTS WEIR_UNIVERSE_SIZE WEIR_PARENT "
    "WEIR_SIZE WEIR_FROM_FLAGS WEIR_WARNED";

static bool warned;

static const char *assign_choice(struct setting *setting, const char *text)
{
    static char words[128];
    int used = snprintf(words, sizeof words, "it must be one of");
    for (int i = 0; setting->choices[i]; i++) {
        if (text_among(text, setting->choices[i])) {
            memcpy(setting->value, &i, sizeof i);
            return NULL;
        }
        used += snprintf(words + used, sizeof words - (size_t)used, "%s %s", i ? "," : "",
                         setting->choices[i]);
    }
    return words;
}

static void assign_text(struct setting *setting, const char *text)
{
    char **value = setting->value;
    free(*value);
    *value = text ? memory_copy_of(text, strlen(text) + 1) : NULL;
}

/* The path is made absolute now, because the program may change directory before it is used. */
static const char *assign_file(struct setting *setting, const char *text)
{
    char folder[PATH_MAX] = "", path[SETTING_TEXT_LIMIT];
    if (text_among(text, NO)) {
        assign_text(setting, NULL);
        return NULL;
    }
    if (text_among(text, YES) || text[0] == '-')
        return "it must be the name of a file to write, or off";
    if (text[0] != '/' && !getcwd(folder, sizeof folder))
        return "the current directory is gone";
    if (snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", text) >= (int)sizeof path)
        return "that path is too long";
    assign_text(setting, path);
    return NULL;
}

static const char *assign_trimmed(struct setting *setting, const char *text)
{
    int64_t number;
    switch (setting->kind) {
    case SETTING_SIZE:
        if (!quantity_parse(text, size_units, &number))
            return "it must be a size such as 0, 4096, 64K or 1.5M, below 2^63 bytes";
        *(int64_t *)setting->value = number;
        return NULL;
    case SETTING_TIME:
        if (setting->may_be_off && text_among(text, NO " 0s"))
            number = 0;
        else if (!quantity_parse(text, time_units, &number) || number < SECOND ||
                 number > SECOND * 24 * 3600)
            return "it must be a time from 1s to 24h, such as 30s or 2min";
        *(int64_t *)setting->value = number;
        return NULL;
    case SETTING_SWITCH:
        if (!text_among(text, YES " " NO))
            return "it must be on or off";
        *(bool *)setting->value = text_among(text, YES);
        return NULL;
    case SETTING_TEXT:
        assign_text(setting, text_among(text, setting->initial) ? setting->initial : text);
        return NULL;
    case SETTING_CHOICE:
        return assign_choice(setting, text);
    default:
        return assign_file(setting, text);
    }
}

const char *setting_assign(struct setting *setting, const char *text, enum setting_origin origin)
{
    char copy[SETTING_TEXT_LIMIT];
    if (strlen(text) >= sizeof copy)
        return "that is too long";
    text = text_trim(memcpy(copy, text, strlen(text) + 1));
    if (!*text && origin == FROM_ENVIRONMENT) { /* NAME= is how a shell user unsets a variable */
        text = setting->initial;
        origin = FROM_DEFAULT;
    }
    const char *objection = *text ? assign_trimmed(setting, text) : "it needs a value";
    if (!objection)
        setting->origin = origin;
    return objection;
}

void setting_format(const struct setting *setting, char *text, size_t room)
{
    const char *word;
    switch (setting->kind) {
    case SETTING_SIZE:
    case SETTING_TIME:
        word = NULL;
        if (setting->may_be_off && !*(int64_t *)setting->value)
            break;
        quantity_format(*(int64_t *)setting->value,
                        setting->kind == SETTING_SIZE ? size_units : time_units, text, room);
        return;
    case SETTING_CHOICE:
        word = setting->choices[*(int *)setting->value];
        break;
    case SETTING_SWITCH:
        word = *(bool *)setting->value ? "on" : "off";
        break;
    default:
        word = *(const char **)setting->value;
    }
    snprintf(text, room, "%s", word ? word : "off");
}

const char *setting_origin_name(const struct setting *setting)
{
    static const char *const names[] = {"default", "environment", "mpiexec flag", "WEIR_CHECK",
                                        "MPI_T"};
    return names[setting->origin];
}

/* Every rank reads the same environment, and one complaint is enough. */
static bool speaks_for_job(void)
{
    static const char *const variables[] = {"WEIR_RANK", "PMI_RANK", "PMIX_RANK"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

static bool should_warn(void)
{
    warned = true;
    return speaks_for_job() && !getenv("WEIR_WARNED");
}

static void warn_of_unknown(const char *name)
{
    const char *nearest = NULL;
    int least = INT_MAX;
    for (int i = 0; i < setting_count; i++) {
        const char *known = setting_table[i].variable;
        /* WEIR_BUDGET is nearer to WEIR_EARLY_BUDGET than to any name of its own length. */
        bool part = strlen(name) > 8 && strcasestr(known, name + strlen("WEIR_"));
        int distance = text_distance(name, known) + (part ? 0 : 100);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    if (should_warn())
        warn("%s is not a setting and has no effect; the nearest is %s", name, nearest);
}

static void assign_or_end(struct setting *setting, const char *text)
{
    const char *objection = setting_assign(setting, text, FROM_ENVIRONMENT);
    if (!objection)
        return;
    if (!speaks_for_job())
        sleep(2); /* rank 0 ends the job meanwhile, unless the value is this rank's alone */
    fatal("%s is '%.200s', but %s", setting->variable, text, objection);
}

/* The setting that a "NAME=value" entry is about, if any. */
static struct setting *setting_of_entry(const char *entry)
{
    char name[64];
    if (strncasecmp(entry, "WEIR_", strlen("WEIR_")) != 0 || !strchr(entry, '='))
        return NULL;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
    for (int i = 0; i < setting_count; i++)
        if (strcmp(name, setting_table[i].variable) == 0)
            return &setting_table[i];
    if (!text_among(name, other_variables))
        warn_of_unknown(name);
    return NULL;
}

void settings_vet(const char *entry)
{
    const struct setting *setting = setting_of_entry(entry);
    if (!setting)
        return;
    static union {
        int64_t number;
        char *text;
    } scratch[COUNT_OF(setting_table)];
    struct setting trial = *setting;
    trial.value = &scratch[setting - setting_table];
    assign_or_end(&trial, strchr(entry, '=') + 1);
}

static void apply_check(void)
{
    struct setting *limit = setting_table;
    while (limit->value != &settings.eager_limit)
        limit++;
    if (settings.eager_limit && limit->origin != FROM_DEFAULT && should_warn())
        warn("WEIR_CHECK turns buffering off, so %s is 0 in this run", limit->variable);
    setting_assign(limit, "0", FROM_CHECK);
}

void settings_load(void)
{
    static bool loaded;
    if (loaded)
        return;
    loaded = true;
    for (int i = 0; i < setting_count; i++)
        if (setting_table[i].origin == FROM_DEFAULT)
            setting_assign(&setting_table[i], setting_table[i].initial, FROM_DEFAULT);
    const char *flags = getenv("WEIR_FROM_FLAGS");
    for (char **entry = environ; entry && *entry; entry++) {
        struct setting *setting = setting_of_entry(*entry);
        if (!setting || setting->origin != FROM_DEFAULT)
            continue;
        assign_or_end(setting, strchr(*entry, '=') + 1);
        if (flags && text_among(setting->flag, flags))
            setting->origin = FROM_FLAG;
    }
    if (settings.check)
        apply_check();
}

void settings_export(void)
{
    char flags[COUNT_OF(setting_table) * 32] = "", text[SETTING_TEXT_LIMIT];
    size_t used = 0;
    for (const struct setting *each = setting_table; each < setting_table + setting_count; each++) {
        if (each->origin != FROM_FLAG && each->origin != FROM_ENVIRONMENT)
            continue;
        setting_format(each, text, sizeof text);
        setenv(each->variable, text, true);
        if (each->origin == FROM_FLAG)
            used += (size_t)snprintf(flags + used, sizeof flags - used, "%s ", each->flag);
    }
    if (used)
        setenv("WEIR_FROM_FLAGS", flags, true);
    if (warned)
        setenv("WEIR_WARNED", "1", true);
}
