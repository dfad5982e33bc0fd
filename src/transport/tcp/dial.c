/* Reaching a peer that has several addresses, of which some may lead nowhere or to someone else.
 *
 * The best is called first: one on a subnet of ours, the faster the better, and then the nearer to
 * both ranks' cores. Each further one is added when a call fails or has had no answer for a moment;
 * earlier calls stay open, and the first to be proven wins. */
#include "process/process.h"
#include "transport/tcp/channel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define PAUSE (100 * MILLISECOND)
/* A host that took the call most likely has the right rank, which may be busy or starting. */
#define PAUSE_IF_ANSWERED SECOND
#define NEVER INT64_MAX
enum { LEAST_TRIES = 4, MISSES_TOLERATED = 1 };

/* Best last. */
enum route_kind {
    ROUTE_OWN_ADDRESS, /* every host's container bridge tends to have the same */
    ROUTE_ROUTED,
    ROUTE_DOUBTED, /* on a subnet of ours that has led nowhere before */
    ROUTE_DIRECT
};

struct tcp_route {
    struct listener_address to;
    enum route_kind kind;
    int own;           /* the listener of ours on its subnet, or -1 */
    uint32_t megabits; /* of the slower end */
    int distance;      /* of both ends together */
    int tries, error;
    bool answered;
    int64_t due; /* NEVER during a call, and after the last */
};

struct dial {
    struct link link;
    struct tcp_channel *channel;
    int64_t began;
    int route_count;
    struct tcp_route routes[];
};

/* For each listener of ours, how many calls in a row on its subnet lost to a later route. */
static int misses[LISTENERS_LIMIT];

static struct tcp_route route_to(const struct listener_address *to)
{
    struct tcp_route route = {.to = *to, .kind = ROUTE_ROUTED, .own = -1, .megabits = to->megabits};
    for (int i = 0; i < own_listeners.count; i++) {
        const struct listener_address *own = &own_listeners.each[i];
        if (IN6_ARE_ADDR_EQUAL(&own->address, &to->address))
            return (struct tcp_route){.to = *to, .kind = ROUTE_OWN_ADDRESS, .own = -1};
        if (route.own >= 0 || address_shared_bits(&own->address, &to->address) < own->prefix_bits)
            continue;
        route.own = i;
        route.kind = misses[i] > MISSES_TOLERATED ? ROUTE_DOUBTED : ROUTE_DIRECT;
        route.megabits = MIN(own->megabits, to->megabits);
        route.distance = own->distance + to->distance;
    }
    return route;
}

static bool is_better(const struct tcp_route *a, const struct tcp_route *b)
{
    return a->kind != b->kind           ? a->kind > b->kind
           : a->megabits != b->megabits ? a->megabits > b->megabits
                                        : a->distance < b->distance;
}

void dial_route_answered(struct dial *dial, struct tcp_route *route)
{
    route->answered = true;
    int64_t due = clock_now() + PAUSE_IF_ANSWERED;
    for (struct tcp_route *next = route + 1; next < dial->routes + dial->route_count; next++)
        if (next->tries == 0) {
            next->due = due;
            due += PAUSE;
        }
}

void dial_route_worked(const struct dial *dial, const struct tcp_route *route)
{
    for (const struct tcp_route *lost = dial->routes; lost < route; lost++)
        if (lost->own >= 0 && !lost->answered)
            misses[lost->own]++;
    if (route->own >= 0)
        misses[route->own] = 0;
}

void dial_route_failed(struct dial *dial, struct tcp_route *route, int error)
{
    int64_t now = clock_now();
    route->error = error;
    /* A rank hangs up on a call that it has no use or no room for, however late we notice. */
    bool hung_up = (error == ECONNRESET || error == EPIPE) && route->tries < LEAST_TRIES;
    bool final = error == ECONNREFUSED || error == ETIMEDOUT || error == EACCES ||
                 (!hung_up && now - dial->began >= settings.link_timeout);
    route->due = final ? NEVER : now + PAUSE;
    for (struct tcp_route *next = dial->routes; next < dial->routes + dial->route_count; next++)
        if (next->tries == 0) {
            next->due = now;
            break;
        }
}

static COLD void give_up(struct dial *dial)
{
    char tried[768] = "", text[INET6_ADDRSTRLEN];
    bool departed = false, turned_away = false;
    size_t used = 0;
    for (int i = 0; i < dial->route_count; i++) {
        const struct tcp_route *route = &dial->routes[i];
        departed |= route->error == ECONNREFUSED && (i == 0 || route->kind != ROUTE_OWN_ADDRESS);
        turned_away |= route->error == ECONNRESET && route->tries >= LEAST_TRIES;
        if (used < sizeof tried)
            used += (size_t)snprintf(
                tried + used, sizeof tried - used, "%s%s port %d: %s", i ? "; " : "",
                address_text(&route->to.address, text), ntohs(route->to.port),
                route->error == EACCES ? "not allowed, or not this job" : strerror(route->error));
    }
    /* The dead refuse calls too, and must not pass for ranks that have left in good order. */
    enum loss_kind if_refused =
        settings.fault_tolerance ? LOSS_DEPARTURE : dial->channel->if_refused;
    /* A process of another job hangs up once it has forgotten ours, and must not be killed for it.
     */
    bool has_parted =
        settings.fault_tolerance && turned_away && !process_in_own_job(dial->channel->process);
    loss_note(dial->channel->process,
              departed     ? if_refused
              : has_parted ? LOSS_FAREWELL
                           : LOSS_SILENCE,
              "cannot connect to it (%s); see WEIR_INTERFACE and WEIR_LINK_TIMEOUT", tried);
    channel_end(dial->channel);
}

static int64_t dial_advance(struct dial *dial, int64_t now)
{
    struct tcp_route *end = dial->routes + dial->route_count;
    for (struct tcp_route *route = dial->routes; route < end; route++) {
        if (route->due > now)
            continue;
        route->due = NEVER;
        route->tries++;
        int error = handshake_dial(dial->channel, route, &route->to);
        if (error)
            dial_route_failed(dial, route, error);
    }
    int64_t next = NEVER;
    for (struct tcp_route *route = dial->routes; route < end; route++)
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

bool dials_needed(void)
{
    LIST_EACH (link, &tcp.dials) {
        const struct tcp_channel *channel = CONTAINER_OF(link, struct dial, link)->channel;
        if (channel->peer && channel->if_refused == LOSS_DEPARTURE)
            return true;
    }
    return false;
}

bool dial_begin(struct tcp_channel *channel, enum loss_kind if_refused)
{
    channel->if_refused = MAX(channel->if_refused, if_refused);
    if (channel->dial || channel->state != CHANNEL_UNCONNECTED)
        return false;
    const struct listeners *theirs = &network_address_of(channel->process)->listeners;
    size_t count = (size_t)theirs->count;
    struct dial *dial = memory_allocate(sizeof *dial + count * sizeof *dial->routes);
    *dial = (struct dial){.channel = channel, .began = clock_now(), .route_count = (int)count};
    for (size_t i = 0; i < count; i++) {
        struct tcp_route route = route_to(&theirs->each[i]);
        size_t place = i;
        for (; place > 0 && is_better(&route, &dial->routes[place - 1]); place--)
            dial->routes[place] = dial->routes[place - 1];
        dial->routes[place] = route;
    }
    for (size_t i = 0; i < count; i++)
        dial->routes[i].due = dial->began + (int64_t)i * PAUSE;
    channel->dial = dial;
    list_append(&tcp.dials, &dial->link);
    dial_advance(dial, dial->began);
    return true;
}

void dial_end(struct tcp_channel *channel)
{
    if (!channel->dial)
        return;
    list_remove(&tcp.dials, &channel->dial->link);
    free(channel->dial);
    channel->dial = NULL;
}
