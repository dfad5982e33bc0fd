#include "boot/discovery.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each bit of the input changes about half of those of the result. */
static uint64_t scramble(uint64_t value)
{
    for (int i = 0; i < 3; i++)
        value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return value ^ value >> 31;
}

uint64_t discovery_own_host(void)
{
    char text[40 + HOST_NAME_MAX + 1] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0 || read(file, text, 40) < 0)
        fatal("cannot read /proc/sys/kernel/random/boot_id: %s", strerror(errno));
    close(file);
    gethostname(text + 40, HOST_NAME_MAX);
    struct stat namespace;
    uint64_t hash = stat("/proc/self/ns/net", &namespace) == 0 ? namespace.st_ino : 0;
    for (size_t i = 0; i < sizeof text; i++)
        hash = scramble(hash) ^ (uint8_t)text[i];
    return hash;
}

/* A host's ranks stand in a ring, and each marks the link on either side of it with its own idea
 * of the host. The two marks on a link cancel if they agree. */
uint64_t discovery_check(const struct host_map *claimed, int rank, uint64_t host)
{
    int number = host_map_host_of(claimed, rank);
    int link = host_map_count_below(claimed, number, rank);
    int next = (link + 1) % host_map_count_below(claimed, number, claimed->ranks);
    uint64_t mark = scramble(host) ^ (uint64_t)number << 32;
    return scramble(mark + (uint64_t)link) ^ scramble(mark + (uint64_t)next);
}

/* The ranks below one node of a level. */
static int64_t span_of(int level)
{
    int64_t span = TREE_FAN_IN;
    while (level--)
        span *= TREE_FAN_IN;
    return span;
}

int tree_levels(int ranks)
{
    int levels = 1;
    while (span_of(levels - 1) < ranks)
        levels++;
    return levels;
}

/* A node is the work of the rank this far after the first below it. The last two digits keep the
 * levels apart. The offsets are odd because the first rank of a host, which has the most addresses
 * to fetch later, usually is not. */
static int worker_offset(const struct summary_tree *tree, int level)
{
    return (level == 0 ? 1 : 3 + TREE_FAN_IN * (level - 1)) % tree->ranks;
}

static struct job_summary *get_summary(const struct summary_tree *tree, int level, int first,
                                       size_t *bytes)
{
    int worker = (first + worker_offset(tree, level)) % tree->ranks;
    struct job_summary *summary = tree->get(tree->first_round + level, worker, bytes);
    if (*bytes < sizeof *summary ||
        summary->word_count > (*bytes - sizeof *summary) / sizeof *summary->words)
        fatal("the launcher returned a damaged value from rank %d", worker);
    return summary;
}

struct job_summary *tree_top(const struct summary_tree *tree, size_t *bytes)
{
    struct job_summary *top = get_summary(tree, tree_levels(tree->ranks) - 1, 0, bytes);
    if (top->word_count * sizeof *top->words != sizeof(struct job_identity))
        fatal("the launcher returned a damaged summary of the job");
    return top;
}

void tree_read_description(const struct summary_tree *tree, int rank,
                           struct rank_description *description)
{
    size_t bytes;
    void *value = tree->get(tree->described, rank, &bytes);
    if (bytes < offsetof(struct rank_description, host_name) || bytes >= sizeof *description)
        fatal("rank %d runs another version of Weir", rank);
    *description = (struct rank_description){0};
    memcpy(description, value, bytes);
    description->host_name[HOST_NAME_MAX] = '\0';
    free(value);
}

void summary_read_map(struct job_summary *summary, size_t bytes, struct host_map *map)
{
    void *segments = &summary->words[summary->word_count];
    if (!host_map_adopt(map, segments, bytes - (size_t)((char *)segments - (char *)summary)))
        fatal("the launcher returned a damaged map of hosts");
}

struct running_sum {
    uint64_t check;
    struct table numbers; /* of hosts, by hash */
    struct host_map map;
};

static void add_rank(const struct summary_tree *tree, struct running_sum *sum, int rank)
{
    struct rank_description description;
    tree_read_description(tree, rank, &description);
    sum->check ^= description.check;
    if (tree->maps_hosts)
        host_map_append(&sum->map, host_map_number(&sum->numbers, description.host));
}

static void add_node(const struct summary_tree *tree, struct running_sum *sum, int level, int first)
{
    size_t bytes;
    struct job_summary *node = get_summary(tree, level, first, &bytes);
    sum->check ^= node->check;
    if (tree->maps_hosts) {
        struct host_map map;
        summary_read_map(node, bytes, &map);
        if ((uint64_t)map.hosts != node->word_count || map.ranks > span_of(level))
            fatal("the launcher returned a damaged map of hosts");
        for (int rank = 0; rank < map.ranks; rank++) {
            uint64_t host = node->words[host_map_host_of(&map, rank)];
            host_map_append(&sum->map, host_map_number(&sum->numbers, host));
        }
    }
    free(node);
}

static void put_sum(const struct summary_tree *tree, struct running_sum *sum, int level)
{
    bool top = level == tree_levels(tree->ranks) - 1;
    size_t words = top ? sizeof(struct job_identity) / sizeof(uint64_t) : sum->numbers.count;
    size_t map_bytes = (size_t)sum->map.segment_count * sizeof *sum->map.segments;
    size_t bytes = sizeof(struct job_summary) + words * sizeof(uint64_t) + map_bytes;
    struct job_summary *node = memory_zeroed(1, bytes);
    node->check = sum->check;
    node->word_count = words;
    if (top) {
        if (getrandom(node->words, sizeof(struct job_identity), 0) < 0)
            fatal("cannot make the job's secret: getrandom: %s", strerror(errno));
    } else {
        TABLE_EACH (entry, &sum->numbers)
            node->words[host_map_number(&sum->numbers, entry->key)] = entry->key;
    }
    if (map_bytes)
        memcpy(&node->words[words], sum->map.segments, map_bytes);
    tree->put(tree->first_round + level, node, bytes);
    free(node);
}

void tree_step(const struct summary_tree *tree, int level, int rank)
{
    int first = (rank + tree->ranks - worker_offset(tree, level)) % tree->ranks;
    int64_t span = span_of(level), end = MIN(first + span, tree->ranks);
    if (first % span)
        return;
    struct running_sum sum = {0};
    for (int64_t below = first; below < end; below += span / TREE_FAN_IN) {
        if (level == 0)
            add_rank(tree, &sum, (int)below);
        else
            add_node(tree, &sum, level - 1, (int)below);
    }
    put_sum(tree, &sum, level);
    table_clear(&sum.numbers);
    free(sum.map.segments);
}
