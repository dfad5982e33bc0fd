#include "api/ending.h"

#include "p2p/ending.h"

#include <stdlib.h>

/* Keeps a communicator for all its freed requests that are not done. */
struct freed_requests {
    struct join join;
    struct comm *comm;
};

static struct table freed_by_comm;

static void freed_requests_done(struct task *task)
{
    struct freed_requests *freed = CONTAINER_OF(task, struct freed_requests, join.task);
    if (freed->join.unfinished)
        return;
    table_remove(&freed_by_comm, (uintptr_t)freed->comm);
    comm_release(freed->comm);
    free(freed);
}

void request_outlive_handle(struct request *request, struct comm *comm)
{
    struct freed_requests *freed = table_get(&freed_by_comm, (uintptr_t)comm);
    if (!freed) {
        freed = memory_allocate(sizeof *freed);
        *freed = (struct freed_requests){.join.task.run = freed_requests_done, .comm = comm};
        comm_retain(comm);
        table_put(&freed_by_comm, (uintptr_t)comm, freed);
    }
    request_join(request, &freed->join);
}

static struct context *context_of(const struct comm *comm)
{
    return comm->contexts[CONTEXT_POINT_TO_POINT];
}

static void ending_add(struct comm_ending *ending, struct comm *comm)
{
    if (!(ending->count & (ending->count + 1)))
        ending->comms = memory_resize(ending->comms, (2 * ending->count + 1) * sizeof comm);
    ending->comms[ending->count++] = comm;
    comm_retain(comm);
    context_seal(context_of(comm));
}

struct comm_ending ending_begin_one(struct comm *comm)
{
    struct comm_ending ending = {0};
    recorded_operations_begin();
    ending_add(&ending, comm);
    return ending;
}

struct comm_ending ending_begin_all(struct bsend_buffer **session_bsend)
{
    struct comm_ending ending = {0};
    recorded_operations_begin();
    LIST_EACH (link, &communicators) {
        struct comm *comm = CONTAINER_OF(link, struct comm, link);
        bool programs_own = comm->target.handle != HANDLE_VALUE(MPI_COMM_NULL);
        if (programs_own && context_of(comm) && comm->session_bsend == session_bsend &&
            !(comm->group->session && !session_bsend))
            ending_add(&ending, comm);
    }
    return ending;
}

static void sends_await(const struct comm_ending *ending)
{
    for (size_t i = 0; i < ending->count; i++)
        context_await_sends(context_of(ending->comms[i]));
}

static bool is_member(int process, void *argument)
{
    const struct comm_ending *ending = argument;
    for (size_t i = 0; i < ending->count; i++)
        if (group_rank_of(ending->comms[i]->remote, process) >= 0)
            return true;
    return false;
}

static void senders_await(struct comm *comm)
{
    if (!table_get(&freed_by_comm, (uintptr_t)comm))
        return;
    size_t count;
    int *senders = context_list_senders(context_of(comm), &count);
    for (size_t i = 0; i < count; i++) {
        if (senders[i] != ANY)
            context_await_sender(context_of(comm), senders[i]);
        for (int rank = 0; senders[i] == ANY && rank < comm->remote->size; rank++)
            context_await_sender(context_of(comm), group_process(comm->remote, rank));
    }
    free(senders);
}

void ending_flush(const struct comm_ending *ending)
{
    sends_await(ending);
    p2p_flush(is_member, (void *)ending);
    /* MPI_Finalize's barrier holds only this job. */
    for (size_t i = 0; i < ending->count; i++)
        if (ending->comms[i]->remote->has_other_jobs)
            senders_await(ending->comms[i]);
}

void ending_settle_alone(const struct comm_ending *ending)
{
    sends_await(ending);
    for (size_t i = 0; i < ending->count; i++)
        senders_await(ending->comms[i]);
}

void ending_finish(struct comm_ending *ending)
{
    for (size_t i = 0; i < ending->count; i++) {
        context_end_receives(context_of(ending->comms[i]));
        comm_release(ending->comms[i]);
    }
    free(ending->comms);
    tasks_run();
    engine_flush();
}
