#include "transport/transports.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "endpoint/outbox.h"
#include "transport/network/network.h"
#include "transport/self.h"
#include "transport/shm/shm.h"

struct transports transports;

static void network_add(bool spans_hosts)
{
    static struct transport_offer network = {.reaching = network_for};
    bool first = !transports.network;
    transports.network = network_start(spans_hosts);
    if (!first)
        return;
    transport_offer(&network);
    bell_use_socket(&attention.own->sleeper);
    bell_use_socket(&attention.own->helper);
}

void transports_start_network(void)
{
    network_add(true);
}

void transports_start(void)
{
    static struct transport_offer self = {.reaching = self_reaching};
    static struct transport_offer shared_memory = {.reaching = shm_reaching};
    bool forced = settings_force_network();
    static bool started;
    if (started)
        return;
    started = true;
    if (settings.transport == TRANSPORT_SHM && job.host_count > 1)
        fatal("WEIR_TRANSPORT is shm, but the job spans %d hosts: use auto, tcp or ofi",
              job.host_count);
    shm_start();
    transport_offer(&self);
    if (!forced)
        transport_offer(&shared_memory);
    if (job.size > 1 && (forced || job.host_count > 1)) {
        network_add(job.host_count > 1);
        boot_exchange();
    }
}

bool transports_poll(const struct intake *intake)
{
    bool moved = shm_poll(intake);
    if (unlikely(!list_empty(&outboxes.backlog)))
        moved |= outbox_poll();
    if (unlikely(self_ring.written))
        moved |= self_poll(intake);
    if (transports.network)
        moved |= transports.network->poll(intake);
    return moved;
}

bool transports_nudge(int64_t now)
{
    return shm_nudge(now);
}

void transports_note_death(int process)
{
    if (shm_reaching(process))
        shm_note_death(process);
}

bool transports_before_sleep(int *descriptor, int64_t *timeout)
{
    *descriptor = -1;
    return !transports.network || transports.network->before_sleep(descriptor, timeout);
}

bool transports_flushed(void)
{
    LIST_EACH (link, &outboxes.backlog) {
        struct endpoint *to = CONTAINER_OF(link, struct endpoint, backlog_link);
        if (to->transport != &shm_transport || shm_peer_reads(to))
            return false;
    }
    return true;
}

bool transports_drained(void)
{
    return transports_flushed() &&
           (!transports.network || !transports.network->drained || transports.network->drained());
}

void transports_set_closing(bool closing)
{
    if (!closing)
        shm_set_reading(true);
    if (transports.network && transports.network->set_closing)
        transports.network->set_closing(closing);
}

void transports_stop_reading(void)
{
    shm_set_reading(false);
}

struct presence *transports_presence_of(int process)
{
    struct endpoint *endpoint = endpoint_find(process);
    if (endpoint && endpoint->presence)
        return endpoint->presence;
    return process_in_own_job(process) ? &segment_area(boot_local_rank_of(process))->presence
                                       : endpoint_of(process)->presence;
}
