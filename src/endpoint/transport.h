/* What a transport is to the layers above: it carries frames between two processes, reliably and in
 * order, and its table says what else it can do. It knows nothing of tags.
 *
 * A frame is up to `frame_limit` bytes, 8-byte aligned, and its first byte is its kind. Everything
 * here runs with the engine's lock held, on whichever thread has it, and nothing blocks. */
#pragma once

#include "endpoint/endpoint.h"

#include <stdatomic.h>

enum { FRAME_LIMIT_LEAST = 8192, FRAME_LIMIT_MOST = 65536 };

/* Memory that a peer may read or write directly. It travels in frames. */
struct remote_memory {
    uint64_t address, key;
};

/* After TRANSPORT_DENIED some of the bytes may have been copied. Frames must carry them all. */
enum transport_result { TRANSPORT_DONE, TRANSPORT_PENDING, TRANSPORT_RETRY, TRANSPORT_DENIED };

/* An operation that answered TRANSPORT_PENDING calls done() exactly once, from a poll, when the
 * local buffer is no longer in use. That holds even if the endpoint has ended meanwhile. */
struct completion {
    void (*done)(struct completion *completion);
    bool failed;
};

/* Words in shared memory with which the two ends of one direct copy divide it between them. */
struct copy_share {
    APART _Atomic uint64_t unclaimed;
    _Atomic uint64_t copied;
};
enum { COPY_SHARES = 64 };

/* Tells a poll when its caller has something better to do than to take in more frames. */
struct intake {
    const bool *done;      /* what the caller waits for has happened */
    const uint64_t *posts; /* changes when a handler has left work that should come first */
    uint64_t posts_before;
};

static inline bool intake_satisfied(const struct intake *intake)
{
    return *intake->done || *intake->posts != intake->posts_before;
}

struct transport {
    const char *name;
    size_t frame_limit; /* from FRAME_LIMIT_LEAST to FRAME_LIMIT_MOST */

    /* The peer maps this host's memory (host_memory.h), reads a frame where it was written, and
     * shows its `presence`. Its direct copies are done when they return. */
    bool shares_memory;
    /* What is committed may stay in this process until a later poll. */
    bool keeps_output;
    /* Below this many bytes, frames beat exposing a buffer. */
    int64_t expose_least;

    /* Sets up endpoint->channel. Called once, when the endpoint is first used from either side.
     * The transport moves endpoint->state on as it connects, and calls endpoint_end() from poll()
     * once the peer has left and all its frames have been delivered. */
    void (*open)(struct endpoint *endpoint);
    /* Optional. Frees the channel and its descriptors. Only endpoint_end() calls it. */
    void (*close)(struct endpoint *endpoint);

    /* Room for one frame, or NULL to try again after a poll. Each success is followed at once by
     * commit() of the same size; `more_follows` says that raw bytes or a frame come right after. */
    void *(*reserve)(struct endpoint *to, size_t bytes);
    void (*commit)(struct endpoint *to, size_t bytes, bool more_follows);

    /* Optional. Sends raw bytes straight from `from`, after the frames committed so far, and
     * returns how many it took; 0 means try again after a poll. The frame before them announced
     * how many follow (see endpoint->raw), and no frame is reserved until all have been taken. */
    size_t (*send_raw)(struct endpoint *to, const void *from, size_t bytes);

    /* Optional. The same, but the bytes are not copied: they must stay as they are until the peer
     * has said that it has them. */
    size_t (*lend_raw)(struct endpoint *to, const void *from, size_t bytes);

    /* Optional: direct access to a peer's memory. expose() may decline; what it exposed is
     * withdrawn with the token it gave, unless that is NULL, even after the endpoint has ended.
     * read() and write() copy at `offset` from the start. */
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

    /* With `shares_memory`: the COPY_SHARES that belong to this process, or to the peer. */
    struct copy_share *(*shares)(struct endpoint *peer, bool ours);

    /* Sends what was kept back, and passes what has arrived to frame_deliver(). Returns whether
     * anything moved. It should stop delivering once the intake is satisfied. */
    bool (*poll)(const struct intake *intake);

    /* Networks only. Before a sleep: false if poll() has more to do; otherwise `descriptor` will
     * turn readable when it has. `timeout` may be lowered, in nanoseconds. */
    bool (*before_sleep)(int *descriptor, int64_t *timeout);

    /* Optional. Whether everything committed has left this process. */
    bool (*drained)(void);

    /* Optional. MPI is being finalized, or with false is active again. While it is, a peer that
     * goes away is no fault. */
    void (*set_closing)(bool closing);
};

/* A new endpoint gets the transport of the first offer that reaches its process. */
struct transport_offer {
    const struct transport *(*reaching)(int process); /* NULL if it does not */
    struct link link;
};

void transport_offer(struct transport_offer *offer);

/* Where raw bytes go. A frame's handler sets endpoint->raw, and clears it after the last byte;
 * until then the transport passes everything from that peer here. */
struct raw_sink {
    /* Where the next bytes belong, and how many at most. */
    void *(*space)(struct raw_sink *sink, size_t *bytes);
    void (*filled)(struct raw_sink *sink, size_t bytes);
};
