#include "endpoint/endpoint.h"

#include "base/error.h"
#include "endpoint/outbox.h"
#include "endpoint/transport.h"

#include <stdlib.h>

struct endpoints endpoints;

static void *ended_reserve(struct endpoint *to, size_t bytes)
{
    static _Alignas(8) char dropped[FRAME_LIMIT_MOST];
    (void)to, (void)bytes;
    return dropped;
}

static void ended_commit(struct endpoint *to, size_t bytes, bool more_follows)
{
    (void)to, (void)bytes, (void)more_follows;
}

static const struct transport ended_transport = {.name = "none",
                                                 .frame_limit = FRAME_LIMIT_MOST,
                                                 .reserve = ended_reserve,
                                                 .commit = ended_commit};

void transport_offer(struct transport_offer *offer)
{
    list_append(&endpoints.transports, &offer->link);
}

static const struct transport *transport_choose(int process)
{
    LIST_EACH (link, &endpoints.transports) {
        const struct transport *transport =
            CONTAINER_OF(link, struct transport_offer, link)->reaching(process);
        if (transport)
            return transport;
    }
    fatal("no transport reaches process %d", process);
}

struct endpoint *endpoint_open(int process)
{
    struct endpoint *endpoint = memory_zeroed(1, sizeof *endpoint);
    endpoint->process = process;
    endpoint->transport = transport_choose(process);
    table_put(&endpoints.by_process, (uint64_t)process, endpoint);
    endpoint->transport->open(endpoint);
    return endpoint;
}

void endpoint_end(struct endpoint *endpoint, enum endpoint_state state)
{
    if (endpoint_ended(endpoint))
        return;
    const struct transport *transport = endpoint->transport;
    endpoint->state = state;
    endpoints.failed += state == ENDPOINT_FAILED;
    endpoint->transport = &ended_transport;
    if (transport->close)
        transport->close(endpoint);
    endpoint->channel = NULL;
    endpoint->presence = NULL;
    endpoint->raw = NULL;
    outbox_drop(endpoint);
    LIST_EACH (link, &endpoints.watchers)
        CONTAINER_OF(link, struct endpoint_watcher, link)->ended(endpoint);
}

void endpoint_fail(int process)
{
    struct endpoint *endpoint = endpoint_find(process);
    if (!endpoint) {
        endpoint = memory_zeroed(1, sizeof *endpoint);
        *endpoint = (struct endpoint){.process = process, .transport = &ended_transport};
        table_put(&endpoints.by_process, (uint64_t)process, endpoint);
    }
    if (endpoint->state == ENDPOINT_CLOSED) /* the watchers have more to do for a death */
        endpoint->state = ENDPOINT_IDLE;
    endpoint_end(endpoint, ENDPOINT_FAILED);
}

void endpoint_forget(int process)
{
    struct endpoint *endpoint = endpoint_find(process);
    if (!endpoint)
        return;
    endpoint_end(endpoint, ENDPOINT_CLOSED);
    endpoints.failed -= endpoint->state == ENDPOINT_FAILED;
    table_remove(&endpoints.by_process, (uint64_t)process);
    free(endpoint);
}

void endpoint_watch(struct endpoint_watcher *watcher)
{
    list_append(&endpoints.watchers, &watcher->link);
}

void endpoints_each(void (*visit)(struct endpoint *endpoint, void *argument), void *argument)
{
    size_t count = 0;
    int *processes = memory_zeroed(endpoints.by_process.count + 1, sizeof *processes);
    TABLE_EACH (entry, &endpoints.by_process)
        processes[count++] = (int)entry->key;
    for (size_t i = 0; i < count; i++) {
        struct endpoint *endpoint = endpoint_find(processes[i]);
        if (endpoint)
            visit(endpoint, argument);
    }
    free(processes);
}
