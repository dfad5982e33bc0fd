/* The connection between two roots while their groups are introduced. It carries the jobs' secrets,
 * so each message is enciphered and signed with a key that only its two ends have.
 *
 * A caller sends a greeting with a nonce. The port answers with its own nonce and a proof of the
 * port's secret, and the caller sends its proof. The secret itself never travels. */
#pragma once

#include "derive/introduce.h"
#include "transport/network/proof.h"

#include <poll.h>

enum { NONCE_BYTES = 16 };

#define PORT_MAGIC UINT64_C(0x31747270726965)

struct port_greeting {
    uint64_t magic;
    uint8_t nonce[NONCE_BYTES];
};

struct port_answer {
    uint8_t nonce[NONCE_BYTES];
    uint64_t proof;
};

struct port_stream {
    struct leader_link link;
    int socket;
    bool is_server;
    int class; /* of its errors */
    uint8_t key[SIPHASH_KEY_BYTES];
    uint64_t exchanges;
};

/* Fills in the link and the key. */
void stream_begin(struct port_stream *stream, const uint8_t secret[SIPHASH_KEY_BYTES],
                  const uint8_t caller_nonce[NONCE_BYTES], const uint8_t port_nonce[NONCE_BYTES]);

uint64_t stream_proof(const struct port_stream *stream, bool of_server);

/* Makes a stream of a connected socket of the program's, on which there is no secret to prove. */
int stream_join(int socket, struct port_stream *stream);

/* Adds what has come to `bytes` bytes, of which `*done` are there. False if the socket has ended.
 */
bool socket_read_some(int socket, void *to, size_t bytes, size_t *done);

/* Makes progress, and then waits for a short while, without the lock, for one of the sockets. */
void sockets_await(struct pollfd *sockets, int count);
