/* Reads a scheduler's allocation from the variables that it documents. */
#include "base/error.h"
#include "base/settings_text.h"
#include "hosts.h"
#include "reading.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { EXPANDED_NAME_LIMIT = 256, NODE_LIMIT = 1 << 20, NUMBER_DIGITS = 9 };

/* The first of these variables that is set and not empty, whose name is left in `*name`. */
static const char *first_variable(const char *names, const char **name)
{
    struct strings each = text_split(names, " ");
    for (int i = 0; i < each.count; i++) {
        const char *value = getenv(*name = each.items[i]);
        if (value && *value)
            return value;
    }
    return NULL;
}

static bool add_node(struct host_list *list, const char *name, int slots)
{
    struct known_host *host = host_named(name);
    if (!host || !slots || list->count == NODE_LIMIT)
        return false;
    hosts_add(list, host, slots);
    return true;
}

/* Returns how many digits the number has, or 0 if there is no fit one. */
static int read_number(const char **text, int *number)
{
    int digits = (int)strspn(*text, "0123456789");
    if (digits > NUMBER_DIGITS)
        return 0;
    *number = (int)strtol(*text, NULL, 10);
    *text += digits;
    return digits;
}

/* Adds the names that one pattern, such as rack[1-2]-n[08-10,15], gives after the `used` letters of
 * `name`. Each level of recursion adds a letter, so the length of a name bounds the depth. */
static bool expand(struct host_list *list, const char *pattern, char *name, size_t used)
{
    size_t plain = strcspn(pattern, "[,");
    if (used + plain + NUMBER_DIGITS >= EXPANDED_NAME_LIMIT)
        return false;
    memcpy(name + used, pattern, plain);
    name[used += plain] = '\0';
    pattern += plain;
    if (*pattern != '[')
        return add_node(list, name, 1);
    const char *close = strchr(pattern, ']');
    while (close && pattern != close) {
        int first, last, digits = (pattern++, read_number(&pattern, &first));
        last = first;
        if (!digits || (*pattern == '-' && !(pattern++, read_number(&pattern, &last))) ||
            last < first || (*pattern != ',' && pattern != close))
            return false;
        for (int number = first; number <= last; number++) {
            int length = snprintf(name + used, NUMBER_DIGITS + 1, "%0*d", digits, number);
            if (!expand(list, close + 1, name, used + (size_t)length))
                return false;
        }
    }
    return close != NULL;
}

static bool read_slurm_nodes(struct host_list *list, const char *text)
{
    for (char name[EXPANDED_NAME_LIMIT]; expand(list, text, name, 0); text++) {
        while (*(text += strcspn(text, "[,")) == '[')
            text = strchr(text, ']');
        if (!*text)
            return true;
    }
    return false;
}

/* The text is like 2(x3),1: three nodes with two tasks, then one with one. */
static bool read_slurm_slots(struct host_list *list, const char *text)
{
    for (int node = 0;; text++) {
        int slots, nodes = 1;
        if (!read_number(&text, &slots) || slots > RANK_LIMIT)
            return false;
        if (strncmp(text, "(x", 2) == 0 &&
            (text += 2, !read_number(&text, &nodes) || *text++ != ')'))
            return false;
        for (; nodes > 0 && node < list->count; nodes--)
            list->entries[node++].slots = slots;
        if (*text != ',')
            return !*text && node == list->count && hosts_count_slots(list) > 0;
    }
}

static bool read_slurm(struct host_list *list)
{
    const char *name, *text = first_variable("SLURM_JOB_NODELIST SLURM_NODELIST", &name);
    if (!text)
        return false;
    if (!read_slurm_nodes(list, text))
        fatal("%s is '%.200s', but it must be a list of at most %d nodes such as n[01-04],m7", name,
              text, NODE_LIMIT);
    /* Inside a step, the tasks are those of the step, which may have fewer nodes than the job. */
    text = first_variable("SLURM_TASKS_PER_NODE", &name);
    if (!text || !read_slurm_slots(list, text)) {
        const char *cpus = getenv("SLURM_JOB_CPUS_PER_NODE");
        if (cpus ? !read_slurm_slots(list, cpus) : text != NULL)
            fatal(
                "%s is '%.200s', but it must give a count for each of the %d nodes, as in 2(x3),1",
                cpus ? "SLURM_JOB_CPUS_PER_NODE" : name, cpus ? cpus : text, list->count);
    }
    /* Slurm's names need not be host names, and it knows best which node this is. */
    const char *own = getenv("SLURMD_NODENAME");
    for (int i = 0; own && i < list->count; i++) {
        struct known_host *host = list->entries[i].host;
        host->where = strcmp(host->name, own) == 0 ? WHERE_HERE : WHERE_ELSEWHERE;
    }
    return true;
}

/* The scheduler's files are often copied and edited, so they may have # comments. */
static char *next_entry(struct text_file *file)
{
    for (char *line; (line = text_file_next(file));)
        if (*(line = text_trim(strsep(&line, "#"))))
            return line;
    return NULL;
}

/* Grid Engine writes a host, its slots, a queue and a range of processors. */
static void take_queue(struct host_list *list, const char *line, const char *source)
{
    struct strings words = text_split(line, " \t");
    if (words.count < 2 || !add_node(list, words.items[0], count_parse(words.items[1])))
        fatal("%s: cannot read '%.80s' as a host and its slots", source, line);
}

/* False if the variable names no file. PBS and LSF write a host's name once for each of its slots,
 * so hosts_add_list() can take their lines. */
static bool read_node_file(struct host_list *list, const char *variable,
                           void (*take)(struct host_list *, const char *line, const char *source))
{
    const char *path = first_variable(variable, &variable);
    if (!path)
        return false;
    struct text_file file = {.kind = text_printf("file that %s names,", variable), .path = path};
    for (char *line; (line = next_entry(&file));) {
        char *source = text_printf("%s (%s), line %d", path, variable, file.line_number);
        take(list, line, source);
        free(source);
    }
    if (!list->count)
        fatal("%s (%s) names no host; unset that variable to run without an allocation", path,
              variable);
    return true;
}

static bool read_lsf(struct host_list *list)
{
    const char *name, *text = first_variable("LSB_MCPU_HOSTS LSB_HOSTS", &name);
    if (!text)
        return read_node_file(list, "LSB_DJOB_HOSTFILE", hosts_add_list);
    struct strings words = text_split(text, " \t");
    bool counted = strcmp(name, "LSB_MCPU_HOSTS") == 0;
    for (int i = 0; i < words.count; i += 1 + counted)
        if (!add_node(list, words.items[i],
                      !counted             ? 1
                      : words.items[i + 1] ? count_parse(words.items[i + 1])
                                           : 0))
            fatal("%s is '%.200s', but it must be like '%s'", name, text,
                  counted ? "a 4 b 2" : "a a b");
    return true;
}

struct host_list allocation_read(bool *is_slurm)
{
    struct host_list list = {0};
    *is_slurm = read_slurm(&list);
    if (!*is_slurm && !read_node_file(&list, "PBS_NODEFILE", hosts_add_list) && !read_lsf(&list))
        read_node_file(&list, "PE_HOSTFILE", take_queue);
    for (int i = 0; i < list.count; i++)
        list.entries[i].host->allocated = true;
    return list;
}
