/* Which CPUs each rank may use, always among those that mpiexec itself is allowed.
 *
 * By default the ranks divide the cores evenly, which leaves room for their threads. Wherever there
 * is a choice, the parts that other jobs use least are taken. */
#include "binding.h"

#include "base/error.h"
#include "base/settings_text.h"
#include "claims.h"
#include "reading.h"

#include <stdlib.h>
#include <string.h>

enum { NUMBER_FIELDS = 8 };

char *binding_encode(const struct binding_policy *policy)
{
    return text_printf("%d %d %d %d %d %d %d %d %s %s", policy->kind, policy->level, policy->width,
                       policy->spread, policy->spread_width, policy->ranks_per_part, policy->fills,
                       policy->counts_threads, policy->cores ? policy->cores : "-",
                       policy->list ? policy->list : "-");
}

/* The policy points into `text`. */
static struct binding_policy decode(char *text)
{
    int numbers[NUMBER_FIELDS];
    for (int i = 0; i < NUMBER_FIELDS; i++) {
        const char *word = strsep(&text, " ");
        numbers[i] = word ? count_parse(word) : 0;
    }
    const char *cores = strsep(&text, " ");
    if (!text || numbers[0] > BIND_SLOTS || numbers[1] >= LEVEL_COUNT || numbers[3] >= LEVEL_COUNT)
        fatal("the plan for binding ranks is damaged");
    return (struct binding_policy){.kind = (enum binding_kind)numbers[0],
                                   .level = (enum machine_level)numbers[1],
                                   .width = MAX(numbers[2], 1),
                                   .spread = (enum machine_level)numbers[3],
                                   .spread_width = MAX(numbers[4], 1),
                                   .ranks_per_part = numbers[5],
                                   .fills = numbers[6],
                                   .counts_threads = numbers[7],
                                   .cores = *cores == '-' ? NULL : cores,
                                   .list = text};
}

static enum machine_level core_level(const struct binding_policy *policy)
{
    return policy->counts_threads ? LEVEL_THREAD : LEVEL_CORE;
}

/* The CPUs of the parts that `numbers` lists, counted from 0 among the parts of `among`. */
static struct cpus select_parts(enum machine_level level, const struct cpus *among,
                                const char *numbers)
{
    static struct machine_parts parts;
    struct cpus wanted, cpus;
    if (strcmp(numbers, "*") == 0 || !number_set_parse(numbers, &wanted))
        return *among;
    machine_parts_require(level, among, &parts);
    cpus = (struct cpus){0};
    for (int i = 0; i < CPU_LIMIT; i++) {
        if (cpus_has(&wanted, i) && i >= parts.count)
            fatal("a rank is to be bound to %s %d, but the job has only numbers 0 to %d there",
                  machine_level_name(level), i, parts.count - 1);
        if (cpus_has(&wanted, i))
            cpus_add_all(&cpus, &parts.cpus[i]);
    }
    return cpus;
}

static struct cpus usable_cpus(const struct binding_policy *policy, const struct cpus *allowed)
{
    return policy->cores ? select_parts(core_level(policy), allowed, policy->cores) : *allowed;
}

int binding_count_parts(const struct binding_policy *policy, enum machine_level level)
{
    static struct machine_parts parts;
    struct cpus cpus;
    cpus_of_this_thread(&cpus);
    if (!cpus_count(&cpus))
        return 1;
    cpus = usable_cpus(policy, &cpus);
    if (level > LEVEL_CORE)
        machine_parts_require(level, &cpus, &parts);
    else if (!machine_parts_find(level, &cpus, &parts) || !parts.count)
        return cpus_count(&cpus);
    return parts.count;
}

bool binding_is_slot_list(const char *text)
{
    struct strings pieces = text_split(text, ";");
    bool sound = pieces.count > 0;
    for (int i = 0; i < pieces.count; i++) {
        struct cpus unused;
        char *cores = pieces.items[i], *first = strsep(&cores, ":");
        sound &= strcmp(first, "*") == 0 || number_set_parse(first, &unused);
        sound &= !cores || strcmp(cores, "*") == 0 || number_set_parse(cores, &unused);
    }
    return sound;
}

static struct cpus cpus_of_slots(const struct binding_policy *policy, char *text,
                                 const struct cpus *allowed)
{
    struct cpus cpus = {0};
    for (char *cores; (cores = strsep(&text, ";")) && *cores;) {
        const char *first = strsep(&cores, ":");
        struct cpus sockets = select_parts(LEVEL_SOCKET, allowed, cores ? first : "*");
        struct cpus more = select_parts(core_level(policy), &sockets, cores ? cores : first);
        cpus_add_all(&cpus, &more);
    }
    return cpus;
}

static void bind_by_list(const struct binding_policy *policy, const struct cpus *allowed, int ranks,
                         struct cpus *bound)
{
    const char *next = "";
    for (int rank = 0; rank < ranks; rank++) {
        next = *next ? next : policy->list;
        int length = (int)strcspn(next, "/");
        char *item = text_printf("%.*s", length, next);
        next += length + (next[length] == '/');
        if (policy->kind == BIND_SLOTS)
            bound[rank] = cpus_of_slots(policy, item, allowed);
        else if (number_set_parse(item, &bound[rank]))
            cpus_keep_only(&bound[rank], allowed);
        if (!cpus_count(&bound[rank]))
            fatal("a rank is to be bound to CPU %s, which the job may not use", item);
        free(item);
    }
}

/* Keeps, in their order, all the parts that other jobs use least; or, if those are fewer than
 * `needed`, that many of the least used. */
static void keep_least_used(struct machine_parts *parts, int64_t needed)
{
    if (needed >= parts->count)
        return;
    int claims[CPU_LIMIT], kept = 0;
    for (int i = 0; i < parts->count; i++)
        claims[i] = claims_count(&parts->cpus[i]);
    for (int i = 0; i < parts->count; i++) {
        int better = 0, before = 0;
        for (int j = 0; j < parts->count; j++) {
            better += claims[j] < claims[i];
            before += claims[j] == claims[i] && j < i;
        }
        if (!better || better + before < needed)
            parts->cpus[kept++] = parts->cpus[i];
    }
    parts->count = kept;
}

/* Gives the ranks `width` parts each, in turn. Their sets are `step` apart in `bound`. */
static void deal(struct machine_parts *parts, int width, int ranks, int step, struct cpus *bound)
{
    width = MIN(width, parts->count);
    keep_least_used(parts, (int64_t)ranks * width);
    for (int rank = 0, next = 0; rank < ranks; rank++, bound += step)
        for (int i = 0; i < width; i++, next = (next + 1) % parts->count)
            cpus_add_all(bound, &parts->cpus[next]);
}

static void join_parts(struct machine_parts *parts, int width)
{
    for (int i = 0; i < parts->count; i++) {
        struct cpus cpus = parts->cpus[i];
        if (i % width)
            cpus_add_all(&cpus, &parts->cpus[i / width]);
        parts->cpus[i / width] = cpus;
    }
    parts->count = (parts->count + width - 1) / width;
}

static void find_overlapping(const struct machine_parts *all, const struct cpus *cpus,
                             struct machine_parts *found)
{
    found->count = 0;
    for (int i = 0; i < all->count; i++) {
        struct cpus common = all->cpus[i];
        cpus_keep_only(&common, cpus);
        if (cpus_count(&common))
            machine_parts_add(found, &all->cpus[i]);
    }
}

static void bind_to_parts(const struct binding_policy *policy, const struct cpus *allowed,
                          int ranks, struct cpus *bound)
{
    static struct machine_parts units, groups, inside;
    machine_parts_require(policy->level, allowed, &units);
    groups.count = 0;
    if (policy->spread) {
        machine_parts_require(policy->spread, allowed, &groups);
        join_parts(&groups, policy->spread_width);
    }
    /* Groups that are too small for one rank cannot guide it, as in --map-by core:PE=2. */
    if (!groups.count ||
        (policy->width > 1 && (int64_t)groups.count * policy->width > units.count)) {
        deal(&units, policy->width, ranks, 1, bound);
        return;
    }
    int run = MAX(policy->ranks_per_part, 1), runs = (ranks + run - 1) / run;
    keep_least_used(&groups, runs);
    for (int group = 0, done = 0; group < groups.count && done < ranks; group++) {
        int count = MIN((runs / groups.count + (group < runs % groups.count)) * run, ranks - done);
        find_overlapping(&units, &groups.cpus[group], &inside);
        if (!inside.count)
            find_overlapping(&units, allowed, &inside);
        if (policy->fills || run > 1)
            deal(&inside, policy->width, count, 1, bound + done);
        else
            deal(&inside, policy->width, count, groups.count, bound + group);
        done += count;
    }
}

/* False to leave the ranks unbound. A rank that gets room for threads claims only one part. */
static bool bind_automatically(const struct cpus *allowed, int ranks, struct cpus *bound,
                               struct cpus *claimed)
{
    static struct machine_parts parts;
    if (ranks >= cpus_count(allowed)) {
        machine_parts_find(LEVEL_CPU, allowed, &parts);
        deal(&parts, 1, ranks, 1, bound);
        *claimed = *allowed;
        return true;
    }
    if (machine_parts_find(LEVEL_CORE, allowed, &parts) && parts.count < ranks)
        machine_parts_find(LEVEL_THREAD, allowed, &parts);
    if (parts.count < ranks)
        return false;
    keep_least_used(&parts, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        const struct cpus *first = &parts.cpus[rank * parts.count / ranks];
        cpus_add_all(claimed, first);
        for (int i = 0; i < parts.count / ranks; i++)
            cpus_add_all(&bound[rank], &first[i]);
    }
    return true;
}

static bool bind_ranks(const struct binding_policy *policy, const struct cpus *allowed, int ranks,
                       struct cpus *bound)
{
    if (policy->kind == BIND_NONE || (policy->kind == BIND_AUTO && ranks == 1))
        return false;
    /* Learning the topology is slow, so it is done before other jobs have to wait for us. */
    if (policy->kind != BIND_CPUS && (policy->kind != BIND_AUTO || ranks < cpus_count(allowed)))
        binding_count_parts(&(struct binding_policy){0}, LEVEL_CORE);
    struct cpus claimed = {0};
    bool is_bound = true;
    claims_open();
    if (policy->kind == BIND_AUTO)
        is_bound = bind_automatically(allowed, ranks, bound, &claimed);
    else if (policy->kind == BIND_PARTS)
        bind_to_parts(policy, allowed, ranks, bound);
    else
        bind_by_list(policy, allowed, ranks, bound);
    for (int rank = 0; rank < ranks && policy->kind != BIND_AUTO; rank++)
        cpus_add_all(&claimed, &bound[rank]);
    claims_close(&claimed);
    return is_bound;
}

struct cpus *binding_apply(const char *binding, int ranks, const struct cpus *allowed)
{
    if (!cpus_count(allowed) || ranks < 1)
        return NULL;
    char *text = text_printf("%s", binding);
    struct binding_policy policy = decode(text);
    struct cpus usable = usable_cpus(&policy, allowed);
    struct cpus *bound = memory_zeroed((size_t)ranks, sizeof *bound);
    bool is_bound = bind_ranks(&policy, &usable, ranks, bound);
    for (int rank = 0; rank < ranks && !is_bound && policy.cores; rank++)
        bound[rank] = usable;
    if (!is_bound && !policy.cores) {
        free(bound);
        bound = NULL;
    }
    free(text);
    return bound;
}
