#include "transport/network/herald.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "boot/discovery.h"
#include "transport/network/interface.h"
#include "transport/network/proof.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <unistd.h>

#define TIME_TO_PROVE (10 * SECOND)
#define PAUSE (10 * MILLISECOND)

struct herald_caller {
    int socket;
    bool is_proven;
    int64_t since;
    uint64_t nonce;
    size_t sent, received; /* bytes of the tidings, and of `input` */
    union {
        uint64_t proof;
        struct tiding tiding;
    } input;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* around all of this */
static struct {
    struct herald_contact contact;
    void (*suspect)(struct tiding tiding);
    int listeners[1 + HERALD_ADDRESSES_LIMIT], listener_count;
    int alarm; /* an eventfd, which has the thread look again */
    struct herald_caller *callers;
    size_t caller_count;
    struct tiding *tidings;
    size_t tiding_bytes;
} herald;

uint64_t herald_proof(const struct herald_contact *contact, uint64_t nonce, bool of_herald)
{
    uint64_t label[] = {nonce, of_herald};
    return siphash(contact->key, label, sizeof label);
}

/* Returns whether some are left to send. A broken socket is found by reading. */
static bool caller_tell(struct herald_caller *caller)
{
    if (!caller->is_proven || caller->sent == herald.tiding_bytes)
        return false;
    ssize_t bytes = send(caller->socket, (char *)herald.tidings + caller->sent,
                         herald.tiding_bytes - caller->sent, MSG_NOSIGNAL);
    caller->sent += (size_t)MAX(bytes, 0);
    return caller->sent < herald.tiding_bytes;
}

static bool callers_tell(void)
{
    bool some_left = false;
    for (size_t i = 0; i < herald.caller_count; i++)
        some_left |= caller_tell(&herald.callers[i]);
    return some_left;
}

/* False if the caller has gone, or is to be turned away. */
static bool caller_hear(struct herald_caller *caller)
{
    size_t wanted = caller->is_proven ? sizeof caller->input.tiding : sizeof caller->input.proof;
    ssize_t bytes = recv(caller->socket, (char *)&caller->input + caller->received,
                         wanted - caller->received, 0);
    if (bytes <= 0)
        return bytes < 0 && errno == EAGAIN;
    caller->received = (caller->received + (size_t)bytes) % wanted;
    if (!caller->received && caller->is_proven)
        herald.suspect(caller->input.tiding);
    else if (!caller->received)
        caller->is_proven =
            caller->input.proof == herald_proof(&herald.contact, caller->nonce, false);
    return caller->received || caller->is_proven;
}

/* False if descriptors have run out. */
static bool caller_take(int listener)
{
    struct herald_caller caller = {accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK),
                                   .since = clock_now()};
    if (caller.socket < 0)
        return errno != EMFILE && errno != ENFILE;
    socket_prepare(caller.socket);
    random_fill(&caller.nonce, sizeof caller.nonce);
    struct herald_challenge challenge = {caller.nonce,
                                         herald_proof(&herald.contact, caller.nonce, true)};
    send(caller.socket, &challenge, sizeof challenge, MSG_NOSIGNAL);
    herald.callers = memory_resize(herald.callers, (herald.caller_count + 1) * sizeof caller);
    herald.callers[herald.caller_count++] = caller;
    return true;
}

/* Only this thread adds and removes callers, so they keep their places while it sleeps. */
static void serve_once(void)
{
    size_t callers = herald.caller_count, count = callers + (size_t)herald.listener_count;
    struct pollfd *watched = memory_allocate((count + 1) * sizeof *watched);
    int milliseconds = -1;
    for (size_t i = 0; i < callers; i++) {
        struct herald_caller *caller = &herald.callers[i];
        watched[i] =
            (struct pollfd){caller->socket, caller_tell(caller) ? POLLIN | POLLOUT : POLLIN, 0};
        milliseconds = caller->is_proven ? milliseconds : 1000;
    }
    for (size_t i = callers; i < count; i++)
        watched[i] = (struct pollfd){herald.listeners[i - callers], POLLIN, 0};
    watched[count] = (struct pollfd){herald.alarm, POLLIN, 0};
    pthread_mutex_unlock(&mutex);
    poll(watched, count + 1, milliseconds);
    pthread_mutex_lock(&mutex);

    eventfd_read(herald.alarm, &(eventfd_t){0});
    for (size_t i = callers; i-- > 0;) {
        struct herald_caller *caller = &herald.callers[i];
        if (watched[i].revents ? caller_hear(caller)
                               : caller->is_proven || clock_now() - caller->since < TIME_TO_PROVE)
            continue;
        close(caller->socket);
        *caller = herald.callers[--herald.caller_count];
    }
    for (size_t i = callers; i < count; i++)
        if (watched[i].revents && !caller_take(watched[i].fd))
            nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
    free(watched);
}

static void *serve(void *unused)
{
    pthread_mutex_lock(&mutex);
    for (;;)
        serve_once();
    return unused;
}

static void listen_on_network(void)
{
    struct herald_contact *contact = &herald.contact;
    struct interfaces interfaces = interfaces_find(true);
    for (int i = 0; i < interfaces.count && contact->address_count < HERALD_ADDRESSES_LIMIT; i++) {
        union socket_address bound;
        socklen_t bytes = address_to_socket(&interfaces.each[i].address, 0, &bound);
        int listener = socket_listen(&bound.any, bytes, sizeof bound);
        if (listener < 0)
            continue;
        herald.listeners[herald.listener_count++] = listener;
        contact->addresses[contact->address_count] = interfaces.each[i].address;
        contact->ports[contact->address_count++] =
            bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port;
    }
    free(interfaces.each);
    eventfd_write(herald.alarm, 1);
}

static void start(void)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    herald.listeners[herald.listener_count++] =
        socket_listen((struct sockaddr *)&local, sizeof(sa_family_t), sizeof local);
    herald.alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = herald.listeners[0] < 0 || herald.alarm < 0
                    ? errno
                    : thread_start(NULL, "weir-herald", serve, NULL);
    if (error)
        fatal("cannot begin to tell other jobs of this one's deaths: %s (see ulimit -n and -u)",
              strerror(error));
    memcpy(herald.contact.socket, local.sun_path + 1, HERALD_SOCKET_LETTERS);
    random_fill(herald.contact.key, sizeof herald.contact.key);
    herald.contact.host = discovery_own_host();
}

void herald_open(bool for_other_hosts, void (*suspect)(struct tiding tiding),
                 struct herald_contact *contact)
{
    pthread_mutex_lock(&mutex);
    herald.suspect = suspect;
    if (!herald.listener_count)
        start();
    if (for_other_hosts && !herald.contact.address_count)
        listen_on_network();
    *contact = herald.contact;
    pthread_mutex_unlock(&mutex);
}

void herald_post(struct tiding tiding)
{
    pthread_mutex_lock(&mutex);
    size_t count = herald.tiding_bytes / sizeof tiding;
    if (!(count & (count + 1)))
        herald.tidings = memory_resize(herald.tidings, (2 * count + 1) * sizeof tiding);
    herald.tidings[count] = tiding;
    herald.tiding_bytes += sizeof tiding;
    if (callers_tell())
        eventfd_write(herald.alarm, 1);
    pthread_mutex_unlock(&mutex);
}

/* A caller that has just had its challenge counts on the tidings, and its proof is on the way. */
static bool is_flushed(void)
{
    pthread_mutex_lock(&mutex);
    bool flushed = !callers_tell();
    for (size_t i = 0; i < herald.caller_count; i++)
        flushed &= herald.callers[i].is_proven;
    pthread_mutex_unlock(&mutex);
    return flushed;
}

void herald_flush(void)
{
    for (int64_t deadline = clock_now() + SECOND; !is_flushed() && clock_now() < deadline;)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
}
