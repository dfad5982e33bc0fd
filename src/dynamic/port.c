/* The listening side. Callers wait in the kernel's queue until the program accepts. Anyone may
 * call, so nothing here waits for one caller until it has proved that it holds the secret. */
#include "dynamic/port.h"

#include "base/clock.h"
#include "base/error.h"
#include "boot/discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

/* When there are this many, one that has had its time and proved nothing makes room. */
enum { CALLERS_LIMIT = 64 };
#define TIME_TO_PROVE (2 * SECOND)

struct port_caller {
    struct port_stream stream;
    enum { CALLER_GREETS, CALLER_PROVES, CALLER_PROVEN } stage;
    union {
        struct port_greeting greeting;
        uint64_t proof;
    } input;
    size_t received;
    int64_t since;
};

struct port {
    struct port_name name;
    int class;
    int listeners[1 + PORT_ADDRESSES_LIMIT], listener_count; /* the Unix socket comes first */
    struct port_caller callers[CALLERS_LIMIT];               /* oldest first */
    int caller_count;
    int references; /* from `ports` while it is open, and from threads that admit */
    struct link link;
};

static struct list ports;

socklen_t port_unix_address(const struct port_name *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name->socket, PORT_SOCKET_LETTERS);
    return offsetof(struct sockaddr_un, sun_path) + 1 + PORT_SOCKET_LETTERS;
}

static bool listen_on(struct port *port, struct sockaddr *address, socklen_t bytes, socklen_t room)
{
    int listener = socket_listen(address, bytes, room);
    if (listener >= 0)
        port->listeners[port->listener_count++] = listener;
    return listener >= 0;
}

/* An address that cannot be used, or does not fit in the name, is passed over. */
static bool listen_on_network(struct port *port)
{
    struct interfaces interfaces = interfaces_choose(true);
    struct port_name *name = &port->name;
    for (int i = 0; i < interfaces.count && name->address_count < PORT_ADDRESSES_LIMIT; i++) {
        char text[PORT_NAME_BYTES];
        union socket_address bound;
        struct port_address *address = &name->addresses[name->address_count++];
        *address = (struct port_address){interfaces.each[i].address, UINT16_MAX};
        if (port_name_format(name, text) &&
            listen_on(port, &bound.any, address_to_socket(&address->address, 0, &bound),
                      sizeof bound))
            address->number =
                ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
        else
            name->address_count--;
    }
    free(interfaces.each);
    return name->address_count > 0;
}

int port_open(bool for_other_hosts, int class, struct port **opened, char name[PORT_NAME_BYTES])
{
    struct port *port = memory_zeroed(1, sizeof *port);
    port->class = class;
    port->references = 1;
    list_append(&ports, &port->link);
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    bool listens = listen_on(port, (struct sockaddr *)&local, sizeof(sa_family_t), sizeof local);
    memcpy(port->name.socket, local.sun_path + 1, PORT_SOCKET_LETTERS);
    if (!listens || (for_other_hosts && !listen_on_network(port))) {
        int error = errno;
        port_close(port);
        return fail(class, "cannot listen on a socket: %s%s", strerror(error),
                    error == EMFILE ? " (see ulimit -n)" : "");
    }
    random_fill(port->name.secret, sizeof port->name.secret);
    port->name.host = discovery_own_host();
    port_name_format(&port->name, name);
    *opened = port;
    return MPI_SUCCESS;
}

int port_find(const char *text, struct port **port)
{
    struct port_name name;
    TRY(port_name_parse(text, &name));
    LIST_EACH (link, &ports) {
        *port = CONTAINER_OF(link, struct port, link);
        if (memcmp((*port)->name.secret, name.secret, sizeof name.secret) == 0)
            return MPI_SUCCESS;
    }
    return fail(MPI_ERR_PORT, "the port has been closed, or was opened by another process");
}

static struct port_stream caller_remove(struct port *port, int index)
{
    struct port_caller *caller = &port->callers[index];
    struct port_stream stream = caller->stream;
    memmove(caller, caller + 1, (size_t)(--port->caller_count - index) * sizeof *caller);
    return stream;
}

static void port_release(struct port *port)
{
    if (--port->references == 0)
        free(port);
}

void port_close(struct port *port)
{
    list_remove(&ports, &port->link);
    while (port->listener_count)
        close(port->listeners[--port->listener_count]);
    while (port->caller_count)
        close(port->callers[--port->caller_count].stream.socket);
    port_release(port);
}

void ports_close_all(void)
{
    while (!list_empty(&ports))
        port_close(CONTAINER_OF(ports.first, struct port, link));
}

static bool caller_answer(const struct port *port, struct port_caller *caller)
{
    struct port_answer answer;
    random_fill(answer.nonce, sizeof answer.nonce);
    stream_begin(&caller->stream, port->name.secret, caller->input.greeting.nonce, answer.nonce);
    answer.proof = stream_proof(&caller->stream, true);
    return caller->input.greeting.magic == PORT_MAGIC &&
           send(caller->stream.socket, &answer, sizeof answer, MSG_NOSIGNAL) == sizeof answer;
}

/* False if the caller is to be turned away. */
static bool caller_advance(const struct port *port, struct port_caller *caller)
{
    if (caller->stage == CALLER_PROVEN)
        return true;
    bool greets = caller->stage == CALLER_GREETS;
    size_t bytes = greets ? sizeof caller->input.greeting : sizeof caller->input.proof;
    if (!socket_read_some(caller->stream.socket, &caller->input, bytes, &caller->received))
        return false;
    if (caller->received < bytes)
        return true;
    caller->received = 0;
    caller->since = clock_now();
    caller->stage = greets ? CALLER_PROVES : CALLER_PROVEN;
    return greets ? caller_answer(port, caller)
                  : caller->input.proof == stream_proof(&caller->stream, false);
}

static int take_new_callers(struct port *port)
{
    if (port->caller_count == CALLERS_LIMIT && clock_now() - port->callers[0].since > TIME_TO_PROVE)
        close(caller_remove(port, 0).socket);
    for (int i = 0; i < port->listener_count && port->caller_count < CALLERS_LIMIT; i++) {
        int socket = accept4(port->listeners[i], NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (socket < 0 && (errno == EMFILE || errno == ENFILE) && !port->caller_count)
            return fail(port->class, "cannot take a connection: %s (see ulimit -n)",
                        strerror(errno));
        if (socket < 0)
            continue;
        if (i > 0)
            socket_prepare(socket);
        port->callers[port->caller_count++] = (struct port_caller){
            .stream = {.socket = socket, .is_server = true, .class = port->class},
            .since = clock_now()};
    }
    return MPI_SUCCESS;
}

/* Takes a proven caller off the list, if there is one. */
static bool find_proven(struct port *port, struct port_stream *stream)
{
    for (int i = 0; i < port->caller_count; i++) {
        if (!caller_advance(port, &port->callers[i])) {
            close(caller_remove(port, i--).socket);
        } else if (port->callers[i].stage == CALLER_PROVEN) {
            *stream = caller_remove(port, i);
            return true;
        }
    }
    return false;
}

static void await_callers(const struct port *port)
{
    struct pollfd sockets[COUNT_OF(port->listeners) + CALLERS_LIMIT];
    int count = 0;
    for (int i = 0; i < port->listener_count && port->caller_count < CALLERS_LIMIT; i++)
        sockets[count++] = (struct pollfd){port->listeners[i], POLLIN, 0};
    for (int i = 0; i < port->caller_count; i++)
        sockets[count++] = (struct pollfd){port->callers[i].stream.socket, POLLIN, 0};
    sockets_await(sockets, count);
}

static int admit(struct port *port, int (*give_up)(void *argument), void *argument,
                 struct port_stream *stream)
{
    while (port->listener_count) {
        if (!find_proven(port, stream)) {
            TRY(take_new_callers(port));
            if (give_up)
                TRY(give_up(argument));
            await_callers(port);
            continue;
        }
        /* An empty exchange admits the caller, and shows whether it has stopped waiting. */
        char nothing = 0;
        if (stream->link.exchange(&stream->link, &nothing, 0, &nothing, 0) == MPI_SUCCESS)
            return MPI_SUCCESS;
        close(stream->socket);
    }
    return fail(port->class, "another thread closed the port");
}

int port_admit(struct port *port, int (*give_up)(void *argument), void *argument,
               struct port_stream *stream)
{
    port->references++;
    int error = admit(port, give_up, argument, stream);
    port_release(port);
    return error;
}
