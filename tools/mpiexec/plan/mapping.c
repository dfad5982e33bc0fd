#include "mapping.h"

#include "base/error.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "reading.h"

#include <string.h>
#include <strings.h>

#define PARTS "hwthread, core, l1cache, l2cache, l3cache, numa or socket"
#define WHOLE_HOST "node board machine"

static struct mapping mapping;
static bool in_listed_order; /* each rank takes the next core of --cpu-set */

/* The rest of `word` if it starts with `key`, in any case. */
static const char *after(const char *word, const char *key)
{
    return strncasecmp(word, key, strlen(key)) == 0 ? word + strlen(key) : NULL;
}

/* Binding near a device is left to the automatic choice. */
static bool ignore_device(const char *flag, const char *text)
{
    static const char *const devices[] = {"pci", "gpu", "ib", "en", "eth", "hfi", "hsn", "dist"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        const char *rest = after(text, devices[i]);
        if (rest && strchr("0123456789:", *rest)) {
            strings_add(&command_line.ignored, text_printf("%s %s", flag, text));
            return true;
        }
    }
    return false;
}

static bool take_map_qualifier(const char *word)
{
    const char *value;
    if ((value = after(word, "pe=")))
        mapping.cores_per_rank = count_require("PE= in --map-by", value);
    else if ((value = after(word, "file=")))
        *(mapping.follows_lines ? &command_line.default_host_file : &command_line.rank_file) =
            value;
    else if (text_among(word, "nooversubscribe"))
        command_line.refuses_oversubscription = true;
    else if (text_among(word, "nolocal"))
        command_line.avoids_this_host = true;
    else if (text_among(word, "hwtcpus"))
        command_line.counts_threads = true;
    else if (text_among(word, "ordered"))
        in_listed_order = true;
    else if (text_among(word, "span"))
        mapping.deals_by_host = true;
    else if (mapping.binding.spread && count_parse(word)) /* Hydra's core:2 */
        mapping.binding.spread_width = count_parse(word);
    else
        return text_among(word, "oversubscribe corecpus inherit noinherit");
    return true;
}

static bool take_map_object(const char *word)
{
    mapping.fills_machine = true;
    mapping.binding.spread = machine_level_named(word);
    mapping.follows_lines = text_among(word, "seq");
    mapping.deals_by_host = mapping.numbers_by_host = text_among(word, "node");
    if (after(word, "pe-list="))
        command_line.cpu_set = after(word, "pe-list=");
    return mapping.binding.spread || after(word, "pe-list=") ||
           text_among(word, "slot seq rankfile " WHOLE_HOST);
}

static void take_ranks_per_part(int ranks, enum machine_level level)
{
    mapping.binding.spread = level;
    mapping.binding.ranks_per_part = ranks;
}

static void read_map_by(const char *text)
{
    if (ignore_device("--map-by", text))
        return;
    struct strings words = text_split(text, ":");
    int used = 0;
    bool sound = words.count > 0;
    if (words.count >= 3 && text_among(words.items[0], "ppr")) {
        int ranks = count_require("the count in --map-by ppr", words.items[1]);
        take_ranks_per_part(ranks, machine_level_named(words.items[2]));
        sound = mapping.binding.spread || text_among(words.items[2], WHOLE_HOST);
        used = 3;
    } else if (sound && *text != ':') {
        sound = take_map_object(words.items[used++]);
    }
    for (; sound && used < words.count; used++) {
        struct strings qualifiers = text_split(words.items[used], ",");
        for (int i = 0; i < qualifiers.count; i++)
            sound &= take_map_qualifier(qualifiers.items[i]);
    }
    if (!sound)
        fatal("--map-by is '%s', but it must be slot, node, seq, ppr:N:PART or a PART (" PARTS
              "), and then qualifiers such as :PE=2",
              text);
}

static void read_rank_by(const char *text)
{
    struct strings words = text_split(text, ":");
    const char *first = words.count ? words.items[0] : "";
    enum machine_level level = machine_level_named(first);
    if (!level && !text_among(first, "slot fill span " WHOLE_HOST))
        fatal("--rank-by is '%s', but it must be slot, node, fill, span, " PARTS, text);
    mapping.numbers_by_host = text_among(first, "node");
    mapping.binding.fills = text_among(first, "fill") || strcasestr(text, ":fill") ||
                            (level && level < mapping.binding.spread);
}

/* Turns 0,2-4 into an item for each number, in the order given, and leaves 0+1 as one item. */
static const char *list_in_order(const char *what, const char *text)
{
    struct strings items = text_split(text, ",");
    char *list = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&list, &bytes);
    for (int i = 0; stream && i < MAX(items.count, 1); i++) {
        struct cpus numbers;
        if (!items.count || !number_set_parse(items.items[i], &numbers))
            fatal("%s has '%s', but it needs numbers below %d, such as 0,2-5", what, text,
                  CPU_LIMIT);
        if (strchr(items.items[i], '+'))
            fprintf(stream, "%s/", items.items[i]);
        for (int number = 0; number < CPU_LIMIT && !strchr(items.items[i], '+'); number++)
            if (cpus_has(&numbers, number))
                fprintf(stream, "%d/", number);
    }
    if (!stream || fclose(stream) != 0)
        fatal("out of memory (see ulimit -v)");
    return list;
}

static void read_bind_to(const char *text)
{
    struct binding_policy *binding = &mapping.binding;
    if (ignore_device("--bind-to", text))
        return;
    if (after(text, "user:")) {
        binding->kind = BIND_CPUS;
        binding->list = list_in_order("--bind-to user", after(text, "user:"));
        return;
    }
    struct strings words = text_split(text, ":,");
    const char *first = words.count && *text != ':' ? words.items[0] : "auto";
    binding->level = machine_level_named(first);
    binding->kind = binding->level                          ? BIND_PARTS
                    : text_among(first, "none " WHOLE_HOST) ? BIND_NONE
                                                            : BIND_AUTO;
    bool sound = *text && (binding->kind != BIND_AUTO || text_among(first, "auto cpu-list"));
    for (int i = *text != ':'; i < words.count; i++) {
        const char *word = words.items[i];
        if (binding->level && count_parse(word))
            binding->width = count_parse(word);
        else if (text_among(word, "ordered"))
            in_listed_order = true;
        else if (text_among(word, "report"))
            plan.report_bindings = true;
        else
            sound &= text_among(word, "overload-allowed overload no-overload if-supported");
    }
    if (!sound)
        fatal("--bind-to is '%s', but it must be auto, none, user:LIST, " PARTS, text);
    if (binding->kind != BIND_AUTO)
        plan.bind_to = machine_level_name(binding->level);
}

/* The flags that say how to map also say how to bind, unless --bind-to does. */
static void settle_binding(void)
{
    struct binding_policy *binding = &mapping.binding;
    enum machine_level core = binding->counts_threads ? LEVEL_THREAD : LEVEL_CORE;
    if (binding->kind != BIND_AUTO && binding->kind != BIND_PARTS)
        return;
    if (in_listed_order && binding->cores) {
        binding->kind = BIND_SLOTS;
        binding->list = list_in_order("--cpu-set", binding->cores);
        binding->cores = NULL;
    } else if (mapping.cores_per_rank) {
        binding->kind = BIND_PARTS;
        binding->level = binding->level == LEVEL_THREAD ? LEVEL_THREAD : core;
        binding->width = mapping.cores_per_rank;
    } else if (binding->kind == BIND_AUTO && binding->spread) {
        binding->kind = BIND_PARTS;
        binding->level = binding->spread;
        binding->width = binding->spread_width;
    }
}

struct mapping mapping_choose(void)
{
    struct binding_policy *binding = &mapping.binding;
    if (command_line.cores_per_rank)
        mapping.cores_per_rank = count_require("--cpus-per-proc", command_line.cores_per_rank);
    if (command_line.map_by)
        read_map_by(command_line.map_by);
    if (command_line.ranks_per_socket)
        take_ranks_per_part(count_require("--npersocket", command_line.ranks_per_socket),
                            LEVEL_SOCKET);
    if (command_line.rank_by)
        read_rank_by(command_line.rank_by);
    if (command_line.bind_to)
        read_bind_to(command_line.bind_to);
    struct cpus unused;
    if (command_line.cpu_set && !number_set_parse(command_line.cpu_set, &unused))
        fatal("--cpu-set is '%s', but it must be a list such as 0,2-5 of numbers below %d",
              command_line.cpu_set, CPU_LIMIT);
    binding->cores = command_line.cpu_set;
    binding->counts_threads = command_line.counts_threads;
    mapping.fills_machine |= command_line.counts_threads;

    /* Other hosts are taken to have as many such parts as this one. */
    int64_t slots = binding->ranks_per_part;
    if (slots && binding->spread)
        slots *= binding_count_parts(binding, binding->spread);
    if (command_line.ranks_per_host)
        slots = count_require("-ppn", command_line.ranks_per_host);
    plan.ranks_per_host = mapping.slots_per_host = (int)MIN(slots, RANK_LIMIT);
    settle_binding();
    return mapping;
}
