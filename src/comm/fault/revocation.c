#include "comm/fault/revocation.h"

#include "comm/fault/trouble.h"
#include "p2p/wire.h"
#include "process/jobs.h"

#include <stdlib.h>

/* A struct control whose amount is the communicator's id. With the flag, it is for the next member,
 * which sends it back with `name` set if it cannot pass it on. */
enum { FRAME_REVOKE = FRAMES_FAULT };

struct revocation {
    struct link link; /* in `by_age`, once it is `retired` */
    uint64_t id;
    /* Their processes, or none while this process has not had the communicator since. A group would
     * keep the members' jobs known, and their descriptors open, long after they have ended. */
    struct rank_map members;
    int own;      /* our place among them */
    int distance; /* to the member that is to pass it on */
    bool early;   /* it came before this process had made the communicator */
    bool retired; /* this process has freed the communicator */
};

struct revocations revocations;

static void revocation_retire(struct revocation *revocation)
{
    if (revocation->retired)
        return;
    revocation->retired = true;
    list_append(&revocations.by_age, &revocation->link);
    if (++revocations.retired <= REVOCATIONS_KEPT)
        return;
    struct revocation *oldest = (struct revocation *)list_pop(&revocations.by_age);
    revocations.retired--;
    table_remove(&revocations.by_id, oldest->id);
    rank_map_clear(&oldest->members);
    free(oldest);
}

static struct revocation *revocation_get(uint64_t id)
{
    struct revocation *revocation = table_get(&revocations.by_id, id);
    if (revocation)
        return revocation;
    revocation = memory_zeroed(1, sizeof *revocation);
    revocation->id = id;
    revocation->early = !context_is_gone(id);
    table_put(&revocations.by_id, id, revocation);
    return revocation;
}

static void members_note(struct revocation *revocation, const struct comm *comm)
{
    struct group *members = comm_members(comm);
    revocation->own = members->rank;
    if (!members->members.scattered)
        revocation->members = members->members;
    for (int member = revocation->members.size; member < members->size; member++)
        rank_map_append(&revocation->members, group_process(members, member));
    group_release(members);
}

static int member_at(const struct revocation *revocation, int64_t distance)
{
    const struct rank_map *members = &revocation->members;
    return rank_map_at(members, (int)((revocation->own + distance) % members->size));
}

static void next_tell(struct revocation *revocation)
{
    while (++revocation->distance < revocation->members.size) {
        int process = member_at(revocation, revocation->distance);
        if (!process_in_own_job(process) && !job_of_process(process)) /* its job has left */
            continue;
        struct endpoint *next = endpoint_of(process);
        if (!endpoint_ended(next)) {
            control_send(next, FRAME_REVOKE, 0, true, (int64_t)revocation->id);
            return;
        }
    }
}

static void next_pass_over(struct revocation *revocation, const struct endpoint *next)
{
    if (revocation && revocation->distance < revocation->members.size &&
        member_at(revocation, revocation->distance) == next->process)
        next_tell(revocation);
}

void comm_revoke_here(struct comm *comm)
{
    comm_retain(comm); /* a freed request that fails may hold its last reference */
    for (struct comm *part = comm; part; part = part->local) {
        part->revoked = true;
        for (int use = 0; use < CONTEXT_USES; use++)
            context_break(part->contexts[use], MPIX_ERR_REVOKED);
        trouble_announce(part);
    }
    comm_release(comm);
}

void comm_revoke(struct comm *comm)
{
    if (comm->revoked)
        return;
    struct revocation *revocation = revocation_get(comm->id);
    members_note(revocation, comm);
    revocation->early = false;
    next_tell(revocation);
    for (int64_t distance = 2; distance < revocation->members.size; distance *= 2)
        if (distance > revocation->distance)
            control_send(endpoint_of(member_at(revocation, distance)), FRAME_REVOKE, 0, false,
                         (int64_t)comm->id);
    comm_revoke_here(comm);
}

void comm_learn_revocation(struct comm *comm)
{
    if (table_get(&revocations.by_id, comm->id))
        comm_revoke(comm);
}

void revocation_end(const struct comm *comm)
{
    struct revocation *revocation = table_get(&revocations.by_id, comm->id);
    if (revocation)
        revocation_retire(revocation);
}

static struct comm *comm_with_id(uint64_t id)
{
    const struct comm_label *label = label_find(id);
    return label ? CONTAINER_OF(label, struct comm, label) : NULL;
}

bool comm_is_gone(uint64_t id)
{
    const struct revocation *revocation = table_get(&revocations.by_id, id);
    return context_is_gone(id) && !comm_with_id(id) && !(revocation && revocation->early);
}

/* For a communicator that this process has freed, or has yet to make. */
static void revoke_absent(struct endpoint *from, const struct control *control)
{
    struct revocation *revocation = revocation_get((uint64_t)control->amount);
    if (revocation->members.size)
        return;
    for (int use = 0; use < CONTEXT_USES; use++)
        context_break(context_get(revocation->id + (uint64_t)use), MPIX_ERR_REVOKED);
    if (control->flag)
        control_send(from, FRAME_REVOKE, 1, true, control->amount);
    if (!revocation->early)
        revocation_retire(revocation);
}

static void on_revoke(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *control = frame;
    uint64_t id = (uint64_t)control->amount;
    struct comm *comm = comm_with_id(id);
    if (control->name)
        next_pass_over(table_get(&revocations.by_id, id), from);
    else if (comm)
        comm_revoke(comm);
    else
        revoke_absent(from, control);
}

static void on_ended(struct endpoint *endpoint)
{
    if (endpoint->state == ENDPOINT_FAILED)
        TABLE_EACH (entry, &revocations.by_id)
            next_pass_over(entry->value, endpoint);
}

void revocation_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_ended};
    endpoint_watch(&watcher);
    frame_register(FRAME_REVOKE, sizeof(struct control), on_revoke);
}
