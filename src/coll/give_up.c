#include "coll/coll.h"
#include "coll/node/node.h"
#include "p2p/trouble.h"

int coll_give_up(struct comm *comm, int error)
{
    for (; comm && error_is_fault(error); comm = comm->local) {
        context_break(comm->contexts[CONTEXT_COLLECTIVE], MPIX_ERR_PROC_FAILED);
        struct node *node = comm->collective ? comm->collective->host.node : NULL;
        if (node && node->arenas[FORM_BLOCKING])
            arena_give_up(node->arenas[FORM_BLOCKING]);
    }
    return error;
}
