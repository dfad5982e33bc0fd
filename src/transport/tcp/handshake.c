/* Connections that are not yet proven: listening, calling, and the greetings of greeting.h.
 *
 * A connection is a stranger until it has sent a valid hello. Strangers are few, the oldest making
 * way for a new one; a rank that is thrown out with them calls again. Nothing here has a deadline,
 * since the other side may be stopped in a debugger. */
#include "base/error.h"
#include "transport/tcp/channel.h"
#include "transport/tcp/greeting.h"
#include "transport/tcp/tcp.h"

#include <errno.h>
#include <stdlib.h>

enum { STRANGERS_LIMIT = 64, HANDSHAKES_PER_RANK = 2 * LISTENERS_LIMIT, ACCEPTS_AT_ONCE = 16 };

struct handshake {
    struct tcp_socket socket;
    struct link link;            /* in the channel's list, or among the strangers */
    struct tcp_channel *channel; /* NULL for a stranger */
    struct tcp_route *route;     /* NULL unless we called */
    struct greeting sent;        /* the latest; step 0 before the first */
    struct greeting incoming;
    size_t incoming_bytes;
    bool leave_taken;
};

/* In the order of `own_listeners`. */
static struct tcp_socket listeners[LISTENERS_LIMIT];
static struct adapter adapters[LISTENERS_LIMIT];

static struct list strangers;

static int length_of(const struct list *list)
{
    int length = 0;
    LIST_EACH (link, list)
        length++;
    return length;
}

static void join(struct handshake *handshake, struct tcp_channel *channel)
{
    handshake->channel = channel;
    list_append(channel ? &channel->handshakes : &strangers, &handshake->link);
    tcp.handshake_count += channel != NULL;
}

static void discard(struct handshake *handshake)
{
    struct tcp_channel *channel = handshake->channel;
    list_remove(channel ? &channel->handshakes : &strangers, &handshake->link);
    tcp.handshake_count -= channel != NULL;
    socket_close(&handshake->socket);
    free(handshake);
}

void handshakes_cancel(struct tcp_channel *channel)
{
    LIST_EACH_SAFE (link, &channel->handshakes)
        discard(CONTAINER_OF(link, struct handshake, link));
}

static bool comes_first(struct process_id one, struct process_id other)
{
    return one.job != other.job ? one.job < other.job : one.rank < other.rank;
}

/* A peer that chooses may have taken the connection as open, once it has our last greeting. */
void handshakes_take_leave(struct tcp_channel *channel)
{
    LIST_EACH (link, &channel->handshakes) {
        struct handshake *handshake = CONTAINER_OF(link, struct handshake, link);
        const struct greeting *sent = &handshake->sent;
        if (sent->step < GREETING_CHALLENGE || comes_first(sent->from, sent->to) ||
            handshake->leave_taken)
            continue;
        send(handshake->socket.descriptor, FAREWELL, FAREWELL_BYTES, MSG_NOSIGNAL);
        handshake->leave_taken = true;
    }
}

bool handshakes_evict_stranger(void)
{
    if (list_empty(&strangers))
        return false;
    discard(CONTAINER_OF(strangers.first, struct handshake, link));
    return true;
}

/* Like the functions below, returns 0 or an errno. */
static int greet(struct handshake *handshake, uint32_t step)
{
    struct greeting greeting = handshake->sent;
    greeting.version = GREETING_VERSION;
    greeting.step = step;
    greeting.from = process_id_of(job.rank);
    greeting.to = process_id_of(handshake->channel->process);
    greeting.proof = greeting_proof(handshake->channel->process, &greeting);
    ssize_t sent = send(handshake->socket.descriptor, &greeting, sizeof greeting, MSG_NOSIGNAL);
    if (sent != sizeof greeting)
        return sent < 0 ? errno : ENOBUFS;
    handshake->sent = greeting;
    return 0;
}

static bool is_valid(const struct handshake *handshake)
{
    const struct greeting *got = &handshake->incoming, *sent = &handshake->sent;
    if (got->version != GREETING_VERSION || got->step != sent->step + 1 ||
        process_of_id(got->to) != job.rank || got->proof != greeting_proof(job.rank, got))
        return false;
    int from = process_of_id(got->from);
    if (got->step == GREETING_HELLO)
        return from >= 0 && from != job.rank;
    return from == handshake->channel->process &&
           !memcmp(got->caller_nonce, sent->caller_nonce, NONCE_BYTES) &&
           (got->step == GREETING_CHALLENGE ||
            !memcmp(got->listener_nonce, sent->listener_nonce, NONCE_BYTES));
}

static int answer_hello(struct handshake *handshake)
{
    struct tcp_channel *channel = channel_of(process_of_id(handshake->incoming.from));
    if (channel->state != CHANNEL_UNCONNECTED ||
        length_of(&channel->handshakes) >= HANDSHAKES_PER_RANK)
        return EISCONN;
    list_remove(&strangers, &handshake->link);
    join(handshake, channel);
    random_fill(handshake->sent.listener_nonce, NONCE_BYTES);
    return greet(handshake, GREETING_CHALLENGE);
}

/* On success the handshake may be gone. */
static int answer(struct handshake *handshake)
{
    if (!is_valid(handshake))
        return EACCES;
    tcp.moved = true;
    uint32_t step = handshake->incoming.step;
    handshake->sent = handshake->incoming; /* takes over the nonces */
    if (step == GREETING_HELLO)
        return answer_hello(handshake);
    bool we_choose = comes_first(handshake->incoming.to, handshake->incoming.from);
    if (we_choose || step == GREETING_CHALLENGE) {
        int error = greet(handshake, step + 1);
        if (error || !we_choose)
            return error;
    }
    if (handshake->route)
        dial_route_worked(handshake->channel->dial, handshake->route);
    channel_adopt(handshake->channel, &handshake->socket);
    return 0;
}

static int advance(struct handshake *handshake)
{
    if (handshake->route && !handshake->sent.step) {
        int error = greet(handshake, GREETING_HELLO); /* EAGAIN while still connecting */
        if (error)
            return error;
        socket_rewatch(&handshake->socket, EPOLLIN);
        dial_route_answered(handshake->channel->dial, handshake->route);
        return 0;
    }
    ssize_t got =
        recv(handshake->socket.descriptor, (char *)&handshake->incoming + handshake->incoming_bytes,
             sizeof handshake->incoming - handshake->incoming_bytes, 0);
    if (got <= 0)
        return got < 0 ? errno : ECONNRESET;
    handshake->incoming_bytes += (size_t)got;
    if (handshake->incoming_bytes < sizeof handshake->incoming)
        return 0;
    handshake->incoming_bytes = 0;
    int error = answer(handshake);
    return error == EAGAIN ? ENOBUFS : error; /* an answer is not tried twice */
}

static void proceed(struct handshake *handshake)
{
    int error = advance(handshake);
    if (!error || error == EAGAIN || error == EINTR)
        return;
    if (handshake->route)
        dial_route_failed(handshake->channel->dial, handshake->route, error);
    discard(handshake);
}

static void on_ready(struct tcp_socket *socket, uint32_t events, const struct intake *intake)
{
    (void)events, (void)intake;
    proceed(CONTAINER_OF(socket, struct handshake, socket));
}

static struct handshake *handshake_new(int descriptor, struct tcp_channel *channel, uint32_t events)
{
    struct handshake *handshake = memory_zeroed(1, sizeof *handshake);
    handshake->socket = (struct tcp_socket){descriptor, on_ready};
    socket_watch(&handshake->socket, events);
    join(handshake, channel);
    return handshake;
}

int handshake_dial(struct tcp_channel *channel, struct tcp_route *route,
                   const struct listener_address *to)
{
    union socket_address address;
    socklen_t length = address_to_socket(&to->address, to->port, &address);
    int descriptor = socket_make(address.any.sa_family);
    if (descriptor < 0)
        return errno;
    int error = connect(descriptor, &address.any, length) ? errno : 0;
    struct handshake *handshake = handshake_new(descriptor, channel, EPOLLOUT);
    if (error && error != EINPROGRESS) {
        discard(handshake);
        return error;
    }
    handshake->route = route;
    random_fill(handshake->sent.caller_nonce, NONCE_BYTES);
    proceed(handshake);
    return 0;
}

static void on_call(struct tcp_socket *listener, uint32_t events, const struct intake *intake)
{
    (void)events, (void)intake;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int descriptor = socket_accept(listener->descriptor);
        if (descriptor < 0)
            return;
        if (length_of(&strangers) >= STRANGERS_LIMIT)
            handshakes_evict_stranger();
        proceed(handshake_new(descriptor, NULL, EPOLLIN));
    }
}

static int listen_on(const struct interface *interface)
{
    union socket_address address;
    socklen_t length = address_to_socket(&interface->address, 0, &address);
    struct tcp_socket *listener = &listeners[own_listeners.count];
    *listener = (struct tcp_socket){socket_make(address.any.sa_family), on_call};
    if (listener->descriptor < 0 || bind(listener->descriptor, &address.any, length) ||
        listen(listener->descriptor, INT32_MAX) ||
        getsockname(listener->descriptor, &address.any, &length)) {
        int error = errno;
        socket_close(listener);
        return error;
    }
    socket_watch(listener, EPOLLIN);
    adapters[own_listeners.count] = interface->adapter;
    own_listeners.each[own_listeners.count++] = (struct listener_address){
        interface->address,
        address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port,
        (uint8_t)interface->prefix_bits, interface->adapter.distance, interface->adapter.megabits};
    return 0;
}

static const struct adapter *adapter_listening_on(const struct in6_addr *address)
{
    for (int i = 0; i < own_listeners.count; i++)
        if (IN6_ARE_ADDR_EQUAL(&own_listeners.each[i].address, address))
            return &adapters[i];
    return NULL;
}

const struct adapter *handshakes_adapter_of(const struct tcp_socket *socket)
{
    union socket_address local = {0};
    struct in6_addr address;
    getsockname(socket->descriptor, &local.any, &(socklen_t){sizeof local});
    return address_from_socket(&local.any, &address) ? adapter_listening_on(&address) : NULL;
}

void tcp_listen(bool spans_hosts)
{
    struct interfaces interfaces = interfaces_choose(spans_hosts);
    int error = 0; /* an IPv6 address that is still tentative refuses */
    for (int i = 0; i < interfaces.count && own_listeners.count < LISTENERS_LIMIT; i++)
        if (!adapter_listening_on(&interfaces.each[i].address))
            error = listen_on(&interfaces.each[i]);
    if (own_listeners.count == 0)
        fatal("cannot listen on interface %s: %s", interfaces.each[interfaces.count - 1].name,
              strerror(error));
    free(interfaces.each);
}
