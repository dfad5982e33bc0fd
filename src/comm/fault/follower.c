#include "comm/fault/follower.h"

#include "base/error.h"
#include "comm/fault/revocation.h"
#include "comm/fault/trouble.h"

static struct list followers;

static void follow(const struct comm_follower *follower)
{
    const struct comm *parent = follower->parent;
    if (!follower->comm->revoked &&
        (parent->revoked || (follower->manner == FOLLOW_ANY_TROUBLE && parent->dead.count)))
        comm_revoke_here(follower->comm);
}

static void on_trouble(struct comm *comm)
{
    LIST_EACH (link, &followers) {
        const struct comm_follower *follower = CONTAINER_OF(link, struct comm_follower, link);
        if (follower->parent == comm)
            follow(follower);
    }
}

void follower_begin(struct comm_follower *follower, struct comm *comm, struct comm *parent,
                    enum follower_manner manner)
{
    static struct trouble_watcher watcher;
    *follower = (struct comm_follower){.comm = comm, .manner = manner};
    if (!settings.fault_tolerance)
        return;
    if (!watcher.troubled) {
        watcher.troubled = on_trouble;
        trouble_watch(&watcher);
    }
    comm_retain(follower->parent = parent);
    list_append(&followers, &follower->link);
    follow(follower);
}

void follower_end(struct comm_follower *follower)
{
    if (!follower->parent)
        return;
    list_remove(&followers, &follower->link);
    comm_release(follower->parent);
    follower->parent = NULL;
}

int follower_trouble(const struct comm_follower *follower)
{
    if (follower->parent)
        TRY(comm_trouble(follower->parent));
    if (follower->comm->revoked || follower->comm->dead.count)
        return fail(MPIX_ERR_PROC_FAILED, "a rank of the communicator has died");
    return MPI_SUCCESS;
}
