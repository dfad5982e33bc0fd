/* The calling side of a port. From another host, all of its addresses are tried at once: some may
 * lead nowhere, or to a stranger. */
#include "base/clock.h"
#include "base/error.h"
#include "boot/discovery.h"
#include "dynamic/port.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

struct port_attempt {
    int socket; /* -1 once it has failed */
    bool greeted;
    struct port_answer answer;
    size_t received;
};

struct port_call {
    struct port_name name;
    struct port_greeting greeting;
    struct port_attempt attempts[PORT_ADDRESSES_LIMIT];
    int count;
    int error; /* of the attempt that failed last */
    int64_t deadline, timeout;
    int (*give_up)(void *argument);
    void *argument;
};

static int check_patience(const struct port_call *call)
{
    if (call->give_up)
        TRY(call->give_up(call->argument));
    if (clock_now() < call->deadline)
        return MPI_SUCCESS;
    return fail(MPI_ERR_PORT,
                "the port's owner did not call MPI_Comm_accept within %g s (see the info key "
                "'timeout' and WEIR_CONNECT_TIMEOUT)",
                (double)call->timeout / SECOND);
}

static void attempt_fail(struct port_call *call, struct port_attempt *attempt, int error)
{
    call->error = error;
    if (attempt->socket >= 0)
        close(attempt->socket);
    attempt->socket = -1;
}

static int attempt_start(struct port_call *call, const struct sockaddr *address, socklen_t bytes)
{
    struct port_attempt *attempt = &call->attempts[call->count++];
    attempt->socket = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (attempt->socket >= 0 && address->sa_family != AF_UNIX)
        socket_prepare(attempt->socket);
    while (attempt->socket < 0 ||
           (connect(attempt->socket, address, bytes) != 0 && errno != EINPROGRESS)) {
        if (errno != EAGAIN) { /* which says that a Unix socket's queue is full */
            attempt_fail(call, attempt, errno);
            break;
        }
        TRY(check_patience(call));
        sockets_await(NULL, 0);
    }
    return MPI_SUCCESS;
}

static int attempts_start(struct port_call *call)
{
    if (call->name.host == discovery_own_host()) {
        struct sockaddr_un address;
        return attempt_start(call, (struct sockaddr *)&address,
                             port_unix_address(&call->name, &address));
    }
    for (int i = 0; i < call->name.address_count; i++) {
        const struct port_address *to = &call->name.addresses[i];
        union socket_address address;
        TRY(attempt_start(call, &address.any,
                          address_to_socket(&to->address, htons(to->number), &address)));
    }
    return MPI_SUCCESS;
}

/* Returns whether the port has proved itself on this attempt, and has been given our proof. */
static bool attempt_advance(struct port_call *call, struct port_attempt *attempt,
                            struct port_stream *stream)
{
    if (!attempt->greeted) {
        attempt->greeted = send(attempt->socket, &call->greeting, sizeof call->greeting,
                                MSG_NOSIGNAL) == sizeof call->greeting;
        if (!attempt->greeted && errno != EAGAIN && errno != EINTR)
            attempt_fail(call, attempt, errno);
        return false;
    }
    if (!socket_read_some(attempt->socket, &attempt->answer, sizeof attempt->answer,
                          &attempt->received))
        attempt_fail(call, attempt, errno);
    if (attempt->received < sizeof attempt->answer)
        return false;
    *stream = (struct port_stream){.socket = attempt->socket, .class = MPI_ERR_PORT};
    stream_begin(stream, call->name.secret, call->greeting.nonce, attempt->answer.nonce);
    uint64_t proof = stream_proof(stream, false);
    if (attempt->answer.proof != stream_proof(stream, true))
        attempt_fail(call, attempt, EKEYREJECTED);
    else if (send(attempt->socket, &proof, sizeof proof, MSG_NOSIGNAL) != sizeof proof)
        attempt_fail(call, attempt, errno);
    return attempt->socket >= 0;
}

static int refuse(const struct port_call *call)
{
    if (call->error == EKEYREJECTED)
        return fail(MPI_ERR_PORT, "what listens there does not have the secret in port_name: the "
                                  "name is damaged, or its port has been closed");
    if (call->error == ECONNREFUSED || call->error == ECONNRESET || call->error == EPIPE)
        return fail(MPI_ERR_PORT, "the port has been closed, or its owner has ended");
    char address[INET6_ADDRSTRLEN] = "its socket";
    if (call->name.address_count && call->name.host != discovery_own_host())
        address_text(&call->name.addresses[0].address, address);
    return fail(MPI_ERR_PORT, "cannot reach the port at %s: %s", address, strerror(call->error));
}

static int find_port(struct port_call *call, struct port_stream *stream)
{
    TRY(attempts_start(call));
    for (;;) {
        struct pollfd sockets[PORT_ADDRESSES_LIMIT];
        int count = 0;
        for (struct port_attempt *each = call->attempts; each < call->attempts + call->count;
             each++) {
            if (each->socket >= 0 && attempt_advance(call, each, stream)) {
                each->socket = -1;
                return MPI_SUCCESS;
            }
            if (each->socket >= 0)
                sockets[count++] =
                    (struct pollfd){each->socket, each->greeted ? POLLIN : POLLOUT, 0};
        }
        if (!count)
            return refuse(call);
        TRY(check_patience(call));
        sockets_await(sockets, count);
    }
}

/* Other callers may be served first. */
static int await_admission(struct port_call *call, struct port_stream *stream)
{
    struct pollfd socket = {stream->socket, POLLIN, 0};
    for (sockets_await(&socket, 1); !socket.revents; sockets_await(&socket, 1))
        TRY(check_patience(call));
    char nothing = 0;
    call->error = ECONNRESET;
    return stream->link.exchange(&stream->link, &nothing, 0, &nothing, 0) ? refuse(call)
                                                                          : MPI_SUCCESS;
}

int port_call(const char *name, int64_t timeout, int (*give_up)(void *argument), void *argument,
              struct port_stream *stream)
{
    int64_t now = clock_now();
    struct port_call call = {.greeting.magic = PORT_MAGIC,
                             .error = EHOSTUNREACH,
                             .deadline = now + MIN(timeout, INT64_MAX - now),
                             .timeout = timeout,
                             .give_up = give_up,
                             .argument = argument};
    TRY(port_name_parse(name, &call.name));
    random_fill(call.greeting.nonce, sizeof call.greeting.nonce);
    int error = find_port(&call, stream);
    for (int i = 0; i < call.count; i++)
        attempt_fail(&call, &call.attempts[i], 0);
    if (error == MPI_SUCCESS && (error = await_admission(&call, stream)) != MPI_SUCCESS)
        close(stream->socket);
    return error;
}
