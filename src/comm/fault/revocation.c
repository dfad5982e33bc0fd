#include "comm/fault/revocation.h"

#include "comm/fault/trouble.h"
#include "p2p/wire.h"

#include <stdlib.h>

/* A struct control whose amount is the communicator's id. With the flag, it is for the next member,
 * which sends it back with `name` set if it cannot pass it on. */
enum { FRAME_REVOKE = FRAMES_FAULT };

struct revocation {
    struct link link;
    uint64_t id;
    struct group *members; /* NULL while this process has not had the communicator since */
    int distance;          /* to the member that is to pass it on */
    bool early;            /* it came before this process had made the communicator */
};

struct revocations revocations;

static struct revocation *revocation_get(uint64_t id)
{
    struct revocation *revocation = table_get(&revocations.by_id, id);
    if (revocation)
        return revocation;
    if (revocations.by_id.count == REVOCATIONS_KEPT) {
        struct revocation *oldest = (struct revocation *)list_pop(&revocations.by_age);
        table_remove(&revocations.by_id, oldest->id);
        if (oldest->members)
            group_release(oldest->members);
        free(oldest);
    }
    revocation = memory_zeroed(1, sizeof *revocation);
    revocation->id = id;
    revocation->early = !context_is_gone(id);
    table_put(&revocations.by_id, id, revocation);
    list_append(&revocations.by_age, &revocation->link);
    return revocation;
}

static int member_at(const struct revocation *revocation, int64_t distance)
{
    const struct group *members = revocation->members;
    return group_process(members, (int)((members->rank + distance) % members->size));
}

static void next_tell(struct revocation *revocation)
{
    while (++revocation->distance < revocation->members->size) {
        struct endpoint *next = endpoint_of(member_at(revocation, revocation->distance));
        if (!endpoint_ended(next)) {
            control_send(next, FRAME_REVOKE, 0, true, (int64_t)revocation->id);
            return;
        }
    }
}

static void next_pass_over(struct revocation *revocation, const struct endpoint *next)
{
    if (revocation && revocation->members && revocation->distance < revocation->members->size &&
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
    revocation->members = comm_members(comm);
    revocation->early = false;
    next_tell(revocation);
    for (int64_t distance = 2; distance < revocation->members->size; distance *= 2)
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

static void on_revoke(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)bytes;
    const struct control *control = frame;
    uint64_t id = (uint64_t)control->amount;
    struct comm *comm = comm_with_id(id);
    if (control->name) {
        next_pass_over(table_get(&revocations.by_id, id), from);
    } else if (comm) {
        comm_revoke(comm);
    } else if (!revocation_get(id)->members) {
        for (int use = 0; use < CONTEXT_USES; use++)
            context_break(context_get(id + (uint64_t)use), MPIX_ERR_REVOKED);
        if (control->flag)
            control_send(from, FRAME_REVOKE, 1, true, control->amount);
    }
}

static void on_ended(struct endpoint *endpoint)
{
    if (endpoint->state == ENDPOINT_FAILED)
        LIST_EACH (link, &revocations.by_age)
            next_pass_over((struct revocation *)link, endpoint);
}

void revocation_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_ended};
    endpoint_watch(&watcher);
    frame_register(FRAME_REVOKE, sizeof(struct control), on_revoke);
}
