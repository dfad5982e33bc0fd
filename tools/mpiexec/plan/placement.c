/* Gives each rank a host. The hosts' free slots are filled, and then all their slots again while
 * ranks are left. */
#include "base/error.h"
#include "base/settings_text.h"
#include "command_line.h"
#include "mapping.h"
#include "reading.h"

#include <stdlib.h>
#include <string.h>

static const struct mapping *mapping;
static struct known_host **host_of_rank;

/* The entries that can take ranks, with the slots that the mapping gives them. */
static struct host_list prepare(const struct host_list *list)
{
    struct host_list ready = {0};
    if (mapping->follows_lines)
        hosts_append(&ready, list);
    else
        ready = hosts_merged(list);
    int kept = 0;
    for (int i = 0; i < ready.count; i++) {
        struct host_entry entry = ready.entries[i];
        if (mapping->follows_lines || mapping->slots_per_host)
            entry.slots = mapping->follows_lines ? 1 : MIN(mapping->slots_per_host, entry.most);
        if (command_line.refuses_oversubscription)
            entry.most = entry.slots;
        if (entry.slots && !(command_line.avoids_this_host && host_is_local(entry.host)))
            ready.entries[kept++] = entry;
    }
    if (!(ready.count = kept))
        fatal("no host is left to run on without this one; name others with --hosts");
    return ready;
}

/* One pass over the hosts that are `open`, which drops those that are full. Each may be filled up
 * to its slots, or if `beyond` up to its limit. Returns the ranks that are still left. */
static int deal_round(const struct host_list *list, int *open, int *open_count, bool beyond,
                      int *shares, int left)
{
    int kept = 0;
    for (int i = 0; i < *open_count; i++) {
        const struct host_entry *entry = &list->entries[open[i]];
        int room = MAX((beyond ? entry->most : entry->slots) - entry->host->taken, 0);
        int share = MIN(MIN(mapping->deals_by_host ? 1 : entry->slots, room), left);
        shares[open[i]] += share;
        entry->host->taken += share;
        left -= share;
        if (share < room)
            open[kept++] = open[i];
    }
    *open_count = kept;
    return left;
}

/* How many of the ranks each entry gets. The caller frees it. */
static int *share_out(const struct host_list *list, int ranks)
{
    int *shares = memory_zeroed((size_t)list->count, sizeof *shares), left = ranks;
    int *open = memory_allocate((size_t)list->count * sizeof *open);
    for (int beyond = 0; beyond < 2; beyond++) {
        int open_count = list->count;
        for (int i = 0; i < open_count; i++)
            open[i] = i;
        while (left && open_count)
            left = deal_round(list, open, &open_count, beyond, shares, left);
    }
    free(open);
    if (left)
        fatal("%d ranks are to be started, but %s only %d", ranks,
              command_line.refuses_oversubscription
                  ? "oversubscribing is forbidden, and the hosts have slots for"
                  : "the hosts' max_slots allow",
              ranks - left);
    return shares;
}

/* The hosts of that many ranks, in the ranks' order. The caller frees it. */
static struct known_host **choose_hosts(const struct host_list *list, int ranks)
{
    struct known_host **hosts = memory_allocate((size_t)ranks * sizeof(struct known_host *));
    if (mapping->follows_lines) {
        for (int rank = 0; rank < ranks; rank++)
            (hosts[rank] = list->entries[rank % list->count].host)->taken++;
        return hosts;
    }
    int *shares = share_out(list, ranks), count = list->count;
    struct host_entry *open = memory_copy_of(list->entries, (size_t)count * sizeof *open);
    for (int rank = 0, kept = 0; rank < ranks; count = kept, kept = 0) {
        for (int i = 0; i < count; i++) {
            for (int run = mapping->numbers_by_host ? MIN(shares[i], 1) : shares[i]; run--;
                 shares[i]--)
                hosts[rank++] = open[i].host;
            if (shares[i]) {
                shares[kept] = shares[i];
                open[kept++] = open[i];
            }
        }
    }
    free(open);
    free(shares);
    return hosts;
}

static void count_ranks(int64_t pool_slots)
{
    int64_t ranks = 0;
    for (int i = 0; i < plan.program_count; i++) {
        const struct host_list *own = &command_line.own_hosts[i];
        int64_t slots = own->count                ? hosts_count_slots(own)
                        : plan.program_count == 1 ? pool_slots
                                                  : 1;
        ranks += plan.programs[i].ranks ? plan.programs[i].ranks : slots;
        if (ranks > RANK_LIMIT)
            fatal("the job has %lld ranks, but at most %d are possible", (long long)ranks,
                  RANK_LIMIT);
        if (!plan.programs[i].ranks)
            plan.programs[i].ranks = (int)slots;
    }
    plan.ranks = (int)ranks;
    host_of_rank = memory_zeroed((size_t)ranks, sizeof(struct known_host *));
}

/* Programs with hosts of their own go first. The others share what is left of the pool. */
static void place_by_lists(const struct host_list *whole_pool)
{
    struct host_list *own = command_line.own_hosts, pool = {0};
    for (int i = 0; i < plan.program_count; i++) {
        if (own[i].count)
            own[i] = prepare(&own[i]);
        else if (!pool.count)
            pool = prepare(whole_pool);
    }
    bool has_slots = plan.hosts_named || mapping->slots_per_host || mapping->fills_machine;
    count_ranks(has_slots ? hosts_count_slots(&pool) : 1);
    int shared = plan.ranks;
    for (int i = 0, rank = 0; i < plan.program_count; rank += plan.programs[i++].ranks) {
        if (!own[i].count)
            continue;
        struct known_host **hosts = choose_hosts(&own[i], plan.programs[i].ranks);
        memcpy(host_of_rank + rank, hosts,
               (size_t)plan.programs[i].ranks * sizeof(struct known_host *));
        free(hosts);
        shared -= plan.programs[i].ranks;
    }
    if (!shared)
        return;
    if (plan.is_spawned) /* by the earlier children of the process that spawns this job */
        free(share_out(&pool, count_parse(command_line.slots_taken)));
    struct known_host **hosts = choose_hosts(&pool, shared);
    for (int rank = 0, next = 0; rank < plan.ranks; rank++)
        if (!host_of_rank[rank])
            host_of_rank[rank] = hosts[next++];
    free(hosts);
}

static struct rank_line *place_by_file(const struct host_list *whole_pool)
{
    struct host_list pool = hosts_merged(whole_pool);
    int count;
    struct rank_line *lines = rank_file_read(command_line.rank_file, &pool, &count);
    memset(command_line.own_hosts, 0, (size_t)plan.program_count * sizeof pool);
    count_ranks(count);
    for (int rank = 0; rank < plan.ranks; rank++) {
        if (rank >= count || !lines[rank].host)
            fatal("the rank file %s has no line for rank %d", command_line.rank_file, rank);
        (host_of_rank[rank] = lines[rank].host)->taken++;
    }
    plan.hosts_named = true;
    return lines;
}

/* All the names of this machine become one host. */
static int planned_index(struct known_host *host)
{
    static int local = -1;
    if (host->planned >= 0)
        return host->planned;
    bool is_local =
        (command_line.launcher && text_among(command_line.launcher, "fork")) || host_is_local(host);
    if (is_local && local >= 0)
        return host->planned = local;
    if (is_local)
        local = plan.host_count;
    if (!is_local && !host->allocated && plan.method == LAUNCH_SRUN)
        plan.method = LAUNCH_SSH;
    plan.hosts = memory_resize(plan.hosts, (size_t)(plan.host_count + 1) * sizeof *plan.hosts);
    plan.hosts[plan.host_count] = (struct planned_host){.name = host->name,
                                                        .user = is_local ? NULL : host->user,
                                                        .interface = host->interface,
                                                        .is_local = is_local};
    return host->planned = plan.host_count++;
}

/* Gives each host the slots of its own ranks, in their order. */
static void bind_by_file(const struct rank_line *lines)
{
    size_t *bytes = memory_zeroed((size_t)plan.host_count, sizeof *bytes);
    char **lists = memory_zeroed((size_t)plan.host_count, sizeof *lists);
    for (int rank = 0; rank < plan.ranks; rank++) {
        int host = plan.placement[rank].host;
        size_t room = strlen(lines[rank].slots) + 2;
        lists[host] = memory_resize(lists[host], bytes[host] + room);
        bytes[host] += (size_t)snprintf(lists[host] + bytes[host], room, "%s/", lines[rank].slots);
    }
    for (int host = 0; host < plan.host_count; host++) {
        plan.hosts[host].binding =
            binding_encode(&(struct binding_policy){.kind = BIND_SLOTS,
                                                    .counts_threads = command_line.counts_threads,
                                                    .list = lists[host]});
        free(lists[host]);
    }
    free(lists);
    free(bytes);
}

void placement_make(const struct mapping *chosen, const struct host_list *pool)
{
    mapping = chosen;
    struct rank_line *lines = NULL;
    if (command_line.rank_file)
        lines = place_by_file(pool);
    else
        place_by_lists(pool);

    plan.placement = memory_allocate((size_t)plan.ranks * sizeof *plan.placement);
    for (int program = 0, rank = 0; program < plan.program_count; program++) {
        for (int end = rank + plan.programs[program].ranks; rank < end; rank++) {
            int host = planned_index(host_of_rank[rank]);
            plan.placement[rank] = (struct planned_rank){host, program};
            plan.hosts[host].ranks++;
        }
    }
    const char *binding = binding_encode(&mapping->binding);
    for (int host = 0; host < plan.host_count; host++)
        plan.hosts[host].binding = binding;
    if (lines && mapping->binding.kind != BIND_NONE)
        bind_by_file(lines);
    free(lines);
    free(host_of_rank);
}
