/* Joining a job under a foreign launcher: the ranks find out which of them share a host, and the
 * first rank of each host makes its board. */
#include "base/error.h"
#include "boot/discovery.h"
#include "boot/pmi_wire.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Recursive, because a request that fails ends the job, and last words may name hosts. */
static pthread_mutex_t asking = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct summary_tree host_tree;

void *foreign_get(int round, int rank, size_t *bytes)
{
    pthread_mutex_lock(&asking);
    void *value = boot.foreign->get(round, rank, bytes);
    pthread_mutex_unlock(&asking);
    return value;
}

static struct summary_tree describe_self(const struct rank_description *self, size_t bytes)
{
    struct summary_tree tree = {.get = foreign_get,
                                .put = boot.foreign->put,
                                .ranks = job.size,
                                .described = boot.rounds++};
    tree.put(tree.described, self, bytes);
    boot.foreign->fence();
    return tree;
}

static struct job_summary *climb(struct summary_tree *tree, size_t *bytes)
{
    tree->first_round = boot.rounds;
    for (int level = 0; level < tree_levels(job.size); level++, boot.rounds++) {
        tree_step(tree, level, job.rank);
        boot.foreign->fence();
    }
    return tree_top(tree, bytes);
}

/* Fills in boot.hosts, which may point into the summary that is returned. */
static struct job_summary *discover_hosts(struct rank_description *self)
{
    char *mapping = job.size > TREE_FAN_IN ? boot.foreign->mapping() : NULL;
    if (mapping)
        pmi_read_mapping(mapping, job.size, &boot.hosts);
    free(mapping);
    if (boot.hosts.ranks)
        self->check = discovery_check(&boot.hosts, job.rank, self->host);
    size_t bytes = offsetof(struct rank_description, host_name) + strlen(self->host_name);
    host_tree = describe_self(self, bytes);

    if (boot.hosts.ranks) {
        struct job_summary *checked = climb(&host_tree, &bytes);
        if (checked->check == 0)
            return checked;
        free(checked);
        free(boot.hosts.segments);
    }
    host_tree.maps_hosts = true;
    struct job_summary *top = climb(&host_tree, &bytes);
    summary_read_map(top, bytes, &boot.hosts);
    if (boot.hosts.ranks != job.size)
        fatal("the launcher returned a damaged map of hosts");
    return top;
}

static void create_board(const struct job_identity *identity)
{
    boot.board = board_create(job.local_size, 0, &boot.board_descriptor);
    boot.host_memory = board_create_host_memory();
    boot.board->id = identity->id;
    memcpy(boot.board->secret, identity->secret, sizeof identity->secret);
    board_list_ranks(boot.board, &boot.hosts, boot.host);
}

/* The launcher has bound each rank already, so the job's CPUs are those of all together. */
static void join_board(void)
{
    struct slot *slot = &boot.board->slots[job.local_rank];
    board_claim(boot.board_descriptor, job.local_rank);
    slot->pid = getpid();
    slot->state = RANK_ACTIVE;
    boot.slot = slot;
    cpus_of_this_thread((void *)board_reply(boot.board, job.local_rank)->data);
    board_barrier(boot.board);
    for (int i = 0; job.local_rank == 0 && i < job.local_size; i++)
        cpus_add_all(&boot.board->cpus, (void *)board_reply(boot.board, i)->data);
    board_barrier(boot.board);
}

void foreign_join(void)
{
    static struct job_summary *summary;
    struct rank_description self = {.host = discovery_own_host()}, first;
    gethostname(self.host_name, HOST_NAME_MAX);
    /* Every rank listens, since none knows yet whether it is the first of its host. */
    int listener = handover_listen(self.socket, sizeof self.socket);
    summary = discover_hosts(&self);
    struct job_identity identity;
    memcpy(&identity, summary->words, sizeof identity);
    boot.host = host_map_host_of(&boot.hosts, job.rank);
    job.host_count = boot.hosts.hosts;
    job.local_rank = host_map_count_below(&boot.hosts, boot.host, job.rank);
    job.local_size = host_map_count_below(&boot.hosts, boot.host, job.size);

    if (job.local_rank == 0) {
        create_board(&identity);
        handover_give(listener);
    } else {
        tree_read_description(&host_tree, host_map_first_rank(&boot.hosts, boot.host), &first);
        handover_take(first.socket, identity.secret);
    }
    close(listener);
    join_board();
    watch_start();
}

const char *foreign_host_name(int host)
{
    static struct table names;
    pthread_mutex_lock(&asking);
    char *name = table_get(&names, (uint64_t)host);
    if (!name && !boot.foreign->is_gone()) {
        struct rank_description first;
        tree_read_description(&host_tree, host_map_first_rank(&boot.hosts, host), &first);
        name = memory_copy_of(first.host_name, strlen(first.host_name) + 1);
        table_put(&names, (uint64_t)host, name);
    }
    pthread_mutex_unlock(&asking);
    return name ? name : "(unknown)";
}
