#include "transport/transports.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "transport/shm/shm.h"

#include <string.h>

struct transports transports;
struct peer_table peers;
bool (*transport_may_defer)(void);

static const struct transport *transport_for(int rank)
{
    if (transports.only)
        return transports.only;
    if (rank == job.rank)
        return &self_transport;
    bool forced = settings.transport == TRANSPORT_TCP || settings.transport == TRANSPORT_OFI;
    return forced || boot_local_rank_of(rank) < 0 ? transports.network : &shm_transport;
}

struct endpoint *endpoint_open(int rank)
{
    if (rank >= peers.capacity) {
        int capacity = MAX(rank + 1, MIN(2 * peers.capacity, job.size));
        peers.by_rank = memory_resize(peers.by_rank, (size_t)capacity * sizeof(struct endpoint *));
        memset(peers.by_rank + peers.capacity, 0,
               (size_t)(capacity - peers.capacity) * sizeof(struct endpoint *));
        peers.capacity = capacity;
    }
    struct endpoint *peer = memory_zeroed(1, sizeof *peer);
    peer->rank = rank;
    peer->transport = transport_for(rank);
    peers.by_rank[rank] = peer;
    peer->transport->open(peer);
    return peer;
}

void transports_start(void)
{
    if (settings.transport == TRANSPORT_SHM && job.host_count > 1)
        fatal("WEIR_TRANSPORT is shm, but the job spans %d hosts: use auto, tcp or ofi",
              job.host_count);
    if (job.size > 1 && settings.transport == TRANSPORT_OFI)
        transports.network = ofi_start();
    else if (job.size > 1 && (settings.transport == TRANSPORT_TCP || job.host_count > 1))
        transports.network = tcp_start();
    shm_start(transports.network != NULL);
    if (transports.network)
        boot_exchange();
}

bool transports_poll(void)
{
    bool moved = shm_poll();
    if (unlikely(!list_empty(&outboxes.backlog)))
        moved |= outbox_poll();
    moved |= self_transport.poll();
    if (transports.network)
        moved |= transports.network->poll();
    return moved;
}

bool transports_before_sleep(int *descriptor, int64_t *timeout)
{
    *descriptor = -1;
    return !transports.network || transports.network->before_sleep(descriptor, timeout);
}

bool transports_drained(void)
{
    /* Only a network keeps frames of its own. A rank of this host that has passed the last
     * barrier takes no more, so what still waits for one is dropped. */
    if (!transports.network)
        return true;
    LIST_EACH (link, &outboxes.backlog)
        if (CONTAINER_OF(link, struct endpoint, backlog_link)->transport == transports.network)
            return false;
    return !transports.network->drained || transports.network->drained();
}

void transports_set_closing(bool closing)
{
    if (transports.network && transports.network->set_closing)
        transports.network->set_closing(closing);
}
