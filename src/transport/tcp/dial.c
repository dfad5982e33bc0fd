/* Reaching a peer that has several addresses, of which some may lead nowhere or to someone else.
 *
 * The likeliest is called first. Each further one is added when a call fails or has had no answer
 * for a moment; earlier calls stay open, and the first to be proven wins. */
#include "boot/boot.h"
#include "transport/network/loss.h"
#include "transport/tcp/channel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define PAUSE (100 * MILLISECOND)
#define NEVER INT64_MAX
enum { LEAST_TRIES = 4, OWN_ADDRESS = -1 };

struct route {
    struct listener_address endpoint;
    int promise; /* higher is likelier */
    int tries, error;
    int64_t due; /* NEVER during a call, and after the last */
};

struct dial {
    struct link link;
    struct channel *channel;
    int64_t began;
    int route_count;
    struct route routes[];
};

static struct in6_addr last_worked;

static int promise_of(const struct listener_address *endpoint)
{
    int promise = 0;
    for (int i = 0; i < own_listeners.count; i++) {
        const struct listener_address *own = &own_listeners.each[i];
        if (IN6_ARE_ADDR_EQUAL(&own->address, &endpoint->address))
            return OWN_ADDRESS; /* every host's container bridge tends to have the same */
        if (address_shared_bits(&own->address, &endpoint->address) >= own->prefix_bits)
            promise =
                MAX(promise,
                    address_shared_bits(&own->address, &last_worked) >= own->prefix_bits ? 2 : 1);
    }
    return promise;
}

void dial_route_worked(const struct route *route)
{
    if (route->promise != OWN_ADDRESS)
        last_worked = route->endpoint.address;
}

void dial_route_failed(struct dial *dial, struct route *route, int error)
{
    int64_t now = clock_now();
    route->error = error;
    /* A rank hangs up on a call that it has no use or no room for, however late we notice. */
    bool hung_up = (error == ECONNRESET || error == EPIPE) && route->tries < LEAST_TRIES;
    bool final = error == ECONNREFUSED || error == ETIMEDOUT || error == EACCES ||
                 (!hung_up && now - dial->began >= settings.link_timeout);
    route->due = final ? NEVER : now + PAUSE;
    for (struct route *next = dial->routes; next < dial->routes + dial->route_count; next++)
        if (next->tries == 0) {
            next->due = now;
            break;
        }
}

static COLD void give_up(struct dial *dial)
{
    char tried[768] = "", text[INET6_ADDRSTRLEN];
    bool departed = false;
    size_t used = 0;
    for (int i = 0; i < dial->route_count; i++) {
        const struct route *route = &dial->routes[i];
        departed |= route->error == ECONNREFUSED && (i == 0 || route->promise != OWN_ADDRESS);
        if (used < sizeof tried)
            used += (size_t)snprintf(
                tried + used, sizeof tried - used, "%s%s port %d: %s", i ? "; " : "",
                address_text(&route->endpoint.address, text), ntohs(route->endpoint.port),
                route->error == EACCES ? "not allowed, or not this job" : strerror(route->error));
    }
    loss_note(dial->channel->rank, departed ? LOSS_DEPARTURE : LOSS_SILENCE,
              "cannot connect to it (%s); see WEIR_INTERFACE and WEIR_LINK_TIMEOUT", tried);
    channel_end(dial->channel);
}

static int64_t dial_advance(struct dial *dial, int64_t now)
{
    struct route *end = dial->routes + dial->route_count;
    for (struct route *route = dial->routes; route < end; route++) {
        if (route->due > now)
            continue;
        route->due = NEVER;
        route->tries++;
        int error = handshake_dial(dial->channel, route, &route->endpoint);
        if (error)
            dial_route_failed(dial, route, error);
    }
    int64_t next = NEVER;
    for (struct route *route = dial->routes; route < end; route++)
        next = MIN(next, route->due);
    if (next == NEVER && list_empty(&dial->channel->handshakes))
        give_up(dial);
    return next;
}

int64_t dials_advance(int64_t now)
{
    int64_t next = NEVER;
    LIST_EACH_SAFE (link, &tcp.dials) {
        int64_t due = dial_advance(CONTAINER_OF(link, struct dial, link), now);
        next = MIN(next, due);
    }
    return next;
}

void dial_begin(struct channel *channel)
{
    if (channel->dial || channel->state != CHANNEL_UNCONNECTED)
        return;
    struct listener_address endpoints[INTERFACES_LIMIT];
    size_t bytes = boot_lookup(channel->rank, ENDPOINTS_KEY, endpoints, sizeof endpoints);
    size_t count = MIN(bytes, sizeof endpoints) / sizeof *endpoints;
    struct dial *dial = memory_allocate(sizeof *dial + count * sizeof *dial->routes);
    *dial = (struct dial){.channel = channel, .began = clock_now(), .route_count = (int)count};
    for (size_t i = 0; i < count; i++) {
        struct route route = {.endpoint = endpoints[i], .promise = promise_of(&endpoints[i])};
        size_t place = i;
        for (; place > 0 && dial->routes[place - 1].promise < route.promise; place--)
            dial->routes[place] = dial->routes[place - 1];
        dial->routes[place] = route;
    }
    for (size_t i = 0; i < count; i++)
        dial->routes[i].due = dial->began + (int64_t)i * PAUSE;
    channel->dial = dial;
    list_append(&tcp.dials, &dial->link);
    dial_advance(dial, dial->began);
}

void dial_end(struct channel *channel)
{
    if (!channel->dial)
        return;
    list_remove(&tcp.dials, &channel->dial->link);
    free(channel->dial);
    channel->dial = NULL;
}
