/* Transports carry frames between two ranks, reliably and in order. They know nothing of tags.
 *
 * A frame is up to `frame_limit` bytes, 8-byte aligned, and its first byte is its kind. Everything
 * here runs with the engine's lock held, on whichever thread has it, and nothing blocks. */
#pragma once

#include "base/list.h"

struct endpoint;

/* Memory that a peer may read or write directly. It travels in frames. */
struct remote_memory {
    uint64_t address, key;
};

enum transport_result { TRANSPORT_DONE, TRANSPORT_PENDING, TRANSPORT_RETRY, TRANSPORT_DENIED };

/* Called from poll() when an operation that answered TRANSPORT_PENDING has finished. */
struct completion {
    void (*done)(struct completion *completion);
};

struct transport {
    const char *name;
    size_t frame_limit; /* at least FRAME_LIMIT_LEAST */

    /* Sets up peer->channel. Called once, when the peer is first used from either side. */
    void (*open)(struct endpoint *peer);

    /* Room for one frame, or NULL to try again after a poll. Each success is followed at once by
     * commit() of the same size. */
    void *(*reserve)(struct endpoint *peer, size_t bytes);
    void (*commit)(struct endpoint *peer, size_t bytes);

    /* Optional. Sends raw bytes straight from `from`, after the frames committed so far, and
     * returns how many it took; 0 means try again after a poll. The frame before them announced
     * how many follow (see peer->raw), and no frame is reserved until all have been taken. */
    size_t (*send_raw)(struct endpoint *peer, const void *from, size_t bytes);

    /* Optional. The same, but the bytes are not copied: they must stay as they are until the peer
     * has said that it has them. */
    size_t (*lend_raw)(struct endpoint *peer, const void *from, size_t bytes);

    /* Optional: direct access to a peer's memory. expose() may decline; what it exposed is
     * withdrawn with the token it gave. read() and write() copy at `offset` from the start. */
    bool (*expose)(struct endpoint *peer, void *base, size_t bytes, struct remote_memory *memory,
                   void **token);
    void (*withdraw)(void *token);
    enum transport_result (*read)(struct endpoint *peer, void *to, const struct remote_memory *from,
                                  size_t offset, size_t bytes, struct completion *completion);
    enum transport_result (*write)(struct endpoint *peer, const struct remote_memory *to,
                                   size_t offset, const void *from, size_t bytes,
                                   struct completion *completion);

    /* Optional, for a network. Opens memory to read() and write() by every peer, until withdraw();
     * it may decline. A write's completion means that the bytes are visible at the peer. Within a
     * host nothing needs opening, and the key is 0. */
    bool (*expose_window)(void *base, size_t bytes, struct remote_memory *memory, void **token);

    /* Optional. Whether the peer would see a frame now without being woken. It is only a hint. */
    bool (*attentive)(struct endpoint *peer);

    /* Sends what was kept back, and passes what has arrived to frame_deliver(). Returns whether
     * anything moved. It should stop delivering once `frames.enough` is set. */
    bool (*poll)(void);

    /* Networks only. Before a sleep: false if poll() has more to do; otherwise `descriptor` will
     * turn readable when it has. `timeout` may be lowered, in nanoseconds. */
    bool (*before_sleep)(int *descriptor, int64_t *timeout);

    /* Optional. Whether everything committed has left this process. */
    bool (*drained)(void);

    /* Optional. MPI is being finalized, or with false is active again. While it is, a peer that
     * goes away is no fault, and frames for it are dropped. */
    void (*set_closing)(bool closing);
};

enum { FRAME_LIMIT_LEAST = 8192 };

/* Where raw bytes go. A frame's handler sets peer->raw, and clears it after the last byte; until
 * then the transport passes everything from that peer here. */
struct raw_sink {
    /* Where the next bytes belong, and how many at most. */
    void *(*space)(struct raw_sink *sink, size_t *bytes);
    void (*filled)(struct raw_sink *sink, size_t bytes);
};

/* Flow control's state for one peer; p2p/ owns it. */
struct flow;

struct endpoint {
    int rank; /* in the job */
    const struct transport *transport;
    void *channel; /* the transport's own */
    struct raw_sink *raw;
    struct list outbox; /* see outbox.h */
    struct link backlog_link;
    struct flow *flow;
    bool urgent; /* was sent a frame that it must act on, even from outside MPI */
};

extern struct peer_table {
    struct endpoint **by_rank;
    int capacity;
} peers;

COLD struct endpoint *endpoint_open(int rank);

static inline struct endpoint *endpoint_of(int rank)
{
    return likely(rank < peers.capacity && peers.by_rank[rank]) ? peers.by_rank[rank]
                                                                : endpoint_open(rank);
}

/* Each publishes its address with boot_publish(); the caller then calls boot_exchange(). */
const struct transport *tcp_start(void);
const struct transport *ofi_start(void);

/* Whether a network transport may keep a frame back to coalesce it with later ones. If true, its
 * poll() will run within about a millisecond, even if the program leaves MPI. */
extern bool (*transport_may_defer)(void);
