#include "comm/fault/trouble.h"

#include "base/error.h"

#include <stdlib.h>

static struct list watchers;
struct table dead_processes;

void trouble_watch(struct trouble_watcher *watcher)
{
    list_append(&watchers, &watcher->link);
}

void trouble_announce(struct comm *comm)
{
    LIST_EACH (link, &watchers)
        CONTAINER_OF(link, struct trouble_watcher, link)->troubled(comm);
}

static void contexts_trouble(struct comm *comm, bool of_a_sender)
{
    for (int use = 0; use < CONTEXT_USES; use++)
        context_trouble(comm->contexts[use], of_a_sender && use == CONTEXT_POINT_TO_POINT);
}

/* Returns whether the process was a member. */
static bool member_lose(struct comm *comm, int process)
{
    bool sender = group_rank_of(comm->remote, process) >= 0;
    if (!sender && group_rank_of(comm->group, process) < 0)
        return false;
    struct dead_members *members = &comm->dead;
    if (!(members->count & (members->count + 1)))
        members->processes =
            memory_resize(members->processes, (2 * (size_t)members->count + 1) * sizeof(int));
    members->processes[members->count++] = process;
    contexts_trouble(comm, sender);
    if (comm->local)
        contexts_trouble(comm->local, false);
    return true;
}

void comm_learn_deaths(struct comm *comm)
{
    TABLE_EACH (entry, &dead_processes)
        if (process_has_died((int)entry->key))
            member_lose(comm, (int)entry->key);
}

bool group_has_dead(struct group *group)
{
    TABLE_EACH (entry, &dead_processes)
        if (process_has_died((int)entry->key) && group_rank_of(group, (int)entry->key) >= 0)
            return true;
    return false;
}

/* The dead of a job that has been forgotten are in no group, and must not lengthen the searches. */
static void forgotten_drop(void)
{
    if (dead_processes.count < 2 * (size_t)endpoints.failed)
        return;
    struct table all = dead_processes;
    dead_processes = (struct table){0};
    TABLE_EACH (entry, &all)
        if (process_has_died((int)entry->key))
            table_put(&dead_processes, entry->key, entry->value);
    table_clear(&all);
}

static void on_ended(struct endpoint *endpoint)
{
    if (endpoint->state != ENDPOINT_FAILED)
        return;
    forgotten_drop();
    table_put(&dead_processes, (uint64_t)endpoint->process, &dead_processes);
    /* Its setup context also carries messages between jobs. */
    context_trouble(comm_job->contexts[CONTEXT_SETUP], false);
    for (struct link *link = communicators.first; link;) {
        struct comm *comm = CONTAINER_OF(link, struct comm, link);
        comm_retain(comm); /* a freed request that fails may hold its last reference */
        if (comm->contexts[0] && member_lose(comm, endpoint->process))
            trouble_announce(comm);
        link = link->next;
        if (link && comm->references == 1 && comm->local && link == &comm->local->link)
            link = link->next;
        comm_release(comm);
    }
}

int comm_trouble(const struct comm *comm)
{
    if (comm->revoked)
        return trouble_explain(MPIX_ERR_REVOKED, ANY);
    return comm->dead.count ? trouble_explain(MPIX_ERR_PROC_FAILED, comm->dead.processes[0])
                            : MPI_SUCCESS;
}

void comm_acknowledge(struct comm *comm, int count)
{
    struct dead_members *members = &comm->dead;
    members->acknowledged = MAX(members->acknowledged, MIN(count, members->count));
    bool unacknowledged = false;
    for (int i = members->acknowledged; i < members->count; i++)
        unacknowledged |= group_rank_of(comm->remote, members->processes[i]) >= 0;
    comm->contexts[CONTEXT_POINT_TO_POINT]->unacknowledged = unacknowledged;
}

void deaths_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_ended};
    endpoint_watch(&watcher);
}
