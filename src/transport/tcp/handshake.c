/* Connections that are not yet proven: listening, calling, and the greetings of greeting.h.
 *
 * A connection is a stranger until it has sent a valid hello. Strangers are few, the oldest making
 * way for a new one; a rank that is thrown out with them calls again. Nothing here has a deadline,
 * since the other side may be stopped in a debugger. */
#include "base/error.h"
#include "boot/boot.h"
#include "transport/tcp/channel.h"
#include "transport/tcp/greeting.h"

#include <errno.h>
#include <stdlib.h>

enum { STRANGERS_LIMIT = 64, HANDSHAKES_PER_RANK = 2 * INTERFACES_LIMIT, ACCEPTS_AT_ONCE = 16 };

struct handshake {
    struct socket socket;
    struct link link;        /* in the channel's list, or among the strangers */
    struct channel *channel; /* NULL for a stranger */
    struct route *route;     /* NULL unless we called */
    struct greeting sent;    /* the latest; step 0 before the first */
    struct greeting incoming;
    size_t incoming_bytes;
};

struct listeners own_listeners;
static struct socket listeners[INTERFACES_LIMIT];
static struct list strangers;

static int length_of(const struct list *list)
{
    int length = 0;
    LIST_EACH (link, list)
        length++;
    return length;
}

static void join(struct handshake *handshake, struct channel *channel)
{
    handshake->channel = channel;
    list_append(channel ? &channel->handshakes : &strangers, &handshake->link);
    tcp.handshake_count += channel != NULL;
}

static void discard(struct handshake *handshake)
{
    struct channel *channel = handshake->channel;
    list_remove(channel ? &channel->handshakes : &strangers, &handshake->link);
    tcp.handshake_count -= channel != NULL;
    socket_close(&handshake->socket);
    free(handshake);
}

void handshakes_cancel(struct channel *channel)
{
    LIST_EACH_SAFE (link, &channel->handshakes)
        discard(CONTAINER_OF(link, struct handshake, link));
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
    greeting.from = job.rank;
    greeting.to = handshake->channel->rank;
    greeting.proof = greeting_proof(&greeting);
    ssize_t sent = send(handshake->socket.descriptor, &greeting, sizeof greeting, MSG_NOSIGNAL);
    if (sent != sizeof greeting)
        return sent < 0 ? errno : ENOBUFS;
    handshake->sent = greeting;
    return 0;
}

static bool is_valid(const struct handshake *handshake)
{
    const struct greeting *got = &handshake->incoming, *sent = &handshake->sent;
    if (got->version != GREETING_VERSION || got->step != sent->step + 1 || got->to != job.rank ||
        got->proof != greeting_proof(got))
        return false;
    if (got->step == GREETING_HELLO)
        return got->from >= 0 && got->from < job.size && got->from != job.rank;
    return got->from == sent->to && !memcmp(got->caller_nonce, sent->caller_nonce, NONCE_BYTES) &&
           (got->step == GREETING_CHALLENGE ||
            !memcmp(got->listener_nonce, sent->listener_nonce, NONCE_BYTES));
}

static int answer_hello(struct handshake *handshake)
{
    struct channel *channel = channel_of(handshake->incoming.from);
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
    bool we_choose = job.rank < handshake->channel->rank;
    if (we_choose || step == GREETING_CHALLENGE) {
        int error = greet(handshake, step + 1);
        if (error || !we_choose)
            return error;
    }
    if (handshake->route)
        dial_route_worked(handshake->route);
    channel_adopt(handshake->channel, &handshake->socket);
    return 0;
}

static int advance(struct handshake *handshake)
{
    if (handshake->route && !handshake->sent.step) {
        int error = greet(handshake, GREETING_HELLO); /* EAGAIN while still connecting */
        if (!error)
            socket_rewatch(&handshake->socket, EPOLLIN);
        return error;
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

static void on_ready(struct socket *socket, uint32_t events)
{
    (void)events;
    struct handshake *handshake = CONTAINER_OF(socket, struct handshake, socket);
    int error = advance(handshake);
    if (!error || error == EAGAIN || error == EINTR)
        return;
    if (handshake->route)
        dial_route_failed(handshake->channel->dial, handshake->route, error);
    discard(handshake);
}

static struct handshake *handshake_new(int descriptor, struct channel *channel, uint32_t events)
{
    struct handshake *handshake = memory_zeroed(1, sizeof *handshake);
    handshake->socket = (struct socket){descriptor, on_ready};
    socket_watch(&handshake->socket, events);
    join(handshake, channel);
    return handshake;
}

int handshake_dial(struct channel *channel, struct route *route, const struct listener_address *to)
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
    on_ready(&handshake->socket, 0);
    return 0;
}

static void on_call(struct socket *listener, uint32_t events)
{
    (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int descriptor = socket_accept(listener->descriptor);
        if (descriptor < 0)
            return;
        if (length_of(&strangers) >= STRANGERS_LIMIT)
            handshakes_evict_stranger();
        on_ready(&handshake_new(descriptor, NULL, EPOLLIN)->socket, 0);
    }
}

static int listen_on(const struct interface *interface)
{
    union socket_address address;
    socklen_t length = address_to_socket(&interface->address, 0, &address);
    struct socket *listener = &listeners[own_listeners.count];
    *listener = (struct socket){socket_make(address.any.sa_family), on_call};
    if (listener->descriptor < 0 || bind(listener->descriptor, &address.any, length) ||
        listen(listener->descriptor, INT32_MAX) ||
        getsockname(listener->descriptor, &address.any, &length)) {
        int error = errno;
        socket_close(listener);
        return error;
    }
    socket_watch(listener, EPOLLIN);
    own_listeners.each[own_listeners.count++] = (struct listener_address){
        interface->address,
        address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port,
        (uint16_t)interface->prefix_bits};
    return 0;
}

void handshakes_listen(void)
{
    struct interface interfaces[INTERFACES_LIMIT];
    int count = interfaces_choose(interfaces), error = 0;
    for (int i = 0; i < count; i++) /* an IPv6 address that is still tentative refuses */
        error = listen_on(&interfaces[i]);
    if (own_listeners.count == 0)
        fatal("cannot listen on interface %s: %s", interfaces[count - 1].name, strerror(error));
    boot_publish(ENDPOINTS_KEY, own_listeners.each,
                 (size_t)own_listeners.count * sizeof(struct listener_address));
}
