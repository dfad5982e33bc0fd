#include "dynamic/stream.h"

#include "base/clock.h"
#include "base/error.h"
#include "engine/engine.h"
#include "engine/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum key_use { FOR_CIPHER, FOR_SIGNATURE, FOR_PROOF };

/* A key for one use, in one direction of one exchange. */
static void key_derive(const struct port_stream *stream, enum key_use use, bool of_server,
                       uint8_t key[SIPHASH_KEY_BYTES])
{
    for (uint64_t half = 0; half < 2; half++) {
        uint64_t label[] = {stream->exchanges, use, of_server, half};
        uint64_t word = siphash(stream->key, label, sizeof label);
        memcpy(key + half * sizeof word, &word, sizeof word);
    }
}

uint64_t stream_proof(const struct port_stream *stream, bool of_server)
{
    uint64_t label[] = {FOR_PROOF, of_server};
    return siphash(stream->key, label, sizeof label);
}

/* SipHash is a pseudorandom function, so its values for 0, 1, 2 and so on make a key stream. */
static void encipher(const struct port_stream *stream, bool of_server, uint8_t *text, size_t bytes)
{
    uint8_t key[SIPHASH_KEY_BYTES];
    key_derive(stream, FOR_CIPHER, of_server, key);
    for (uint64_t at = 0; at < bytes;)
        for (uint64_t word = siphash(key, &at, sizeof at), end = MIN(at + 8, bytes); at < end;
             word >>= 8)
            text[at++] ^= (uint8_t)word;
}

static uint64_t signature_of(const struct port_stream *stream, bool of_server, const uint8_t *text,
                             size_t bytes)
{
    uint8_t key[SIPHASH_KEY_BYTES];
    key_derive(stream, FOR_SIGNATURE, of_server, key);
    return siphash(key, text, bytes);
}

void sockets_await(struct pollfd *sockets, int count)
{
    static struct progress_source source = {.name = "a connection from another job"};
    source_begin(&source);
    int milliseconds = engine_poll() ? 0 : engine.operations ? 1 : 20;
    UNLOCKED(poll(sockets, (nfds_t)count, milliseconds));
    source_end(&source);
}

static bool note_transfer(ssize_t moved, size_t *done)
{
    if (moved == 0)
        errno = ECONNRESET;
    *done += (size_t)MAX(moved, 0);
    return moved > 0 || errno == EAGAIN || errno == EINTR;
}

bool socket_read_some(int socket, void *to, size_t bytes, size_t *done)
{
    return *done == bytes ||
           note_transfer(recv(socket, (char *)to + *done, bytes - *done, MSG_DONTWAIT), done);
}

static bool socket_write_some(int socket, const void *from, size_t bytes, size_t *done)
{
    return *done == bytes || note_transfer(send(socket, (const char *)from + *done, bytes - *done,
                                                MSG_DONTWAIT | MSG_NOSIGNAL),
                                           done);
}

/* Both at once, since both ends may have more to send than the sockets hold. */
static int transfer(const struct port_stream *stream, const void *out, size_t out_bytes, void *in,
                    size_t in_bytes)
{
    size_t sent = 0, received = 0;
    while (socket_write_some(stream->socket, out, out_bytes, &sent) &&
           socket_read_some(stream->socket, in, in_bytes, &received)) {
        short events =
            (short)((sent < out_bytes ? POLLOUT : 0) | (received < in_bytes ? POLLIN : 0));
        if (!events)
            return MPI_SUCCESS;
        sockets_await(&(struct pollfd){stream->socket, events, 0}, 1);
    }
    return fail(stream->class, "lost the connection to the other job: %s", strerror(errno));
}

static int exchange(struct leader_link *link, const void *mine, size_t bytes, void *theirs,
                    size_t their_bytes)
{
    struct port_stream *stream = CONTAINER_OF(link, struct port_stream, link);
    uint64_t signature;
    uint8_t *out = memory_allocate(bytes + sizeof signature);
    uint8_t *in = memory_allocate(their_bytes + sizeof signature);
    memcpy(out, mine, bytes);
    encipher(stream, stream->is_server, out, bytes);
    signature = signature_of(stream, stream->is_server, out, bytes);
    memcpy(out + bytes, &signature, sizeof signature);
    int error = transfer(stream, out, bytes + sizeof signature, in, their_bytes + sizeof signature);
    if (error == MPI_SUCCESS) {
        memcpy(&signature, in + their_bytes, sizeof signature);
        if (signature != signature_of(stream, !stream->is_server, in, their_bytes))
            error = fail(stream->class, "the other job's message was damaged, or is not of this "
                                        "version of Weir");
    }
    if (error == MPI_SUCCESS) {
        encipher(stream, !stream->is_server, in, their_bytes);
        memcpy(theirs, in, their_bytes);
    }
    stream->exchanges++;
    free(out);
    free(in);
    return error;
}

void stream_begin(struct port_stream *stream, const uint8_t secret[SIPHASH_KEY_BYTES],
                  const uint8_t caller_nonce[NONCE_BYTES], const uint8_t port_nonce[NONCE_BYTES])
{
    char label[1 + 2 * NONCE_BYTES + sizeof WEIR_VERSION];
    memcpy(mempcpy(mempcpy(label + 1, caller_nonce, NONCE_BYTES), port_nonce, NONCE_BYTES),
           WEIR_VERSION, sizeof WEIR_VERSION);
    for (size_t half = 0; half < 2; half++) {
        label[0] = (char)half;
        uint64_t word = siphash(secret, label, sizeof label);
        memcpy(stream->key + half * sizeof word, &word, sizeof word);
    }
    stream->link.exchange = exchange;
    stream->exchanges = 0;
}

int stream_join(int socket, struct port_stream *stream)
{
    int type = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_STREAM)
        return fail(MPI_ERR_ARG, "fd is %d, but must be a connected socket of type SOCK_STREAM",
                    socket);
    *stream = (struct port_stream){.socket = socket, .class = MPI_ERR_OTHER};
    struct port_greeting ours = {.magic = PORT_MAGIC}, theirs;
    random_fill(ours.nonce, sizeof ours.nonce);
    TRY(transfer(stream, &ours, sizeof ours, &theirs, sizeof theirs));
    if (theirs.magic != PORT_MAGIC)
        return fail(MPI_ERR_OTHER, "the socket has other data on it, or its other end has not "
                                   "called Weir's MPI_Comm_join");
    stream->is_server = memcmp(ours.nonce, theirs.nonce, NONCE_BYTES) > 0;
    stream_begin(stream, (const uint8_t[SIPHASH_KEY_BYTES]){0},
                 stream->is_server ? theirs.nonce : ours.nonce,
                 stream->is_server ? ours.nonce : theirs.nonce);
    return MPI_SUCCESS;
}
