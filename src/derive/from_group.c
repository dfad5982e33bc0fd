/* A communicator that only its own members make. The id goes down a binary tree, since the group
 * has no collectives yet. */
#include "base/error.h"
#include "comm/fault/trouble.h"
#include "derive/derive.h"
#include "engine/source.h"

struct route setup_route_to(struct comm *parent, int process, int tag)
{
    return (struct route){parent->contexts[CONTEXT_SETUP], process, parent->rank, tag};
}

struct route setup_route_from(struct comm *parent, int process, int tag)
{
    int source = parent == comm_job ? (int)process_id_of(process).rank
                                    : group_rank_of(parent->remote, process);
    return (struct route){parent->contexts[CONTEXT_SETUP], process, source, tag};
}

/* A call that fails may leave its message unreceived, so the message says which group it is for. */
struct group_offer {
    uint64_t id; /* 0 if a member has died */
    uint64_t fingerprint;
};

static uint64_t fingerprint_of(const struct group *group)
{
    uint64_t sum = 0;
    for (int rank = 0; settings.fault_tolerance && rank < group->size; rank++) {
        struct process_id id = process_id_of(group_process(group, rank));
        sum = sum * UINT64_C(0x100000001b3) + id.job + (uint64_t)id.rank;
    }
    return sum;
}

/* The parent's other members must stay able to do this after a death, so the call keeps its own
 * grace period: see p2p/trouble.h. */
struct offer_wait {
    struct wait wait;
    struct request *request;
    struct group *group;
    int64_t grace_ends; /* 0 while all members live */
};

static struct progress_source grace_source = {.name = "a group that has lost a rank"};

static bool offer_is_over(struct wait *wait)
{
    struct offer_wait *waiting = (struct offer_wait *)wait;
    if (!waiting->grace_ends && endpoints.failed && group_has_dead(waiting->group)) {
        waiting->grace_ends = clock_now() + GRACE_PERIOD;
        source_begin(&grace_source);
    }
    return waiting->request->done || (waiting->grace_ends && clock_now() >= waiting->grace_ends);
}

static void offer_blocker(struct wait *wait, struct blocker *blocker)
{
    struct request *request = ((struct offer_wait *)wait)->request;
    request->kind->blocker(request, blocker);
}

void derive_await(struct request *request, struct group *group)
{
    struct offer_wait waiting = {
        {.done = offer_is_over, .blocker = offer_blocker, .unannounced = settings.fault_tolerance},
        request,
        .group = group};
    recorded_operations_begin();
    engine_wait(&waiting.wait);
    if (waiting.grace_ends)
        source_end(&grace_source);
}

static int offer_await(struct request *request, struct group *group)
{
    derive_await(request, group);
    if (!request->done)
        request->kind->cancel(request);
    request_wait(request);
    int error = request->cancelled ? MPIX_ERR_PROC_FAILED : request->error;
    EVENT(EVENT_REQUEST_NOTIFY, .request = request);
    p2p_free(request);
    return error;
}

int derive_from_group(struct comm *parent, struct group *group, int tag, struct comm **comm)
{
    uint64_t fingerprint = fingerprint_of(group);
    struct group_offer offer = {comm_id_new(), fingerprint};
    struct data data = data_of_bytes(&offer, sizeof offer);
    int error = MPI_SUCCESS;
    if (group->rank > 0) {
        struct route from =
            setup_route_from(parent, group_process(group, (group->rank - 1) / 2), tag);
        do
            error = offer_await(p2p_ireceive(&from, &data), group);
        while (error == MPI_SUCCESS && offer.fingerprint != fingerprint);
    }
    if (error != MPI_SUCCESS)
        offer = (struct group_offer){0, fingerprint};
    for (int child = 2 * group->rank + 1; child < MIN(2 * group->rank + 3, group->size); child++) {
        struct route to = setup_route_to(parent, group_process(group, child), tag);
        if (offer_await(p2p_isend(&to, &data), group) != MPI_SUCCESS)
            error = MPIX_ERR_PROC_FAILED;
    }
    *comm = NULL;
    if (parent->revoked)
        return comm_trouble(parent);
    if (error != MPI_SUCCESS || !offer.id)
        return fail(MPIX_ERR_PROC_FAILED, "a rank of the group has died");
    *comm = comm_new(group, NULL);
    comm_open(*comm, offer.id);
    return MPI_SUCCESS;
}

int derive_tag_of(const char *string)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * 16777619U;
    return (int)(hash & TAG_LIMIT);
}
