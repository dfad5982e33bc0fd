/* Sending frames in order, whether or not the transport has room just now.
 *
 * Invariant: frames reach a peer in the order of the calls here. What the transport refuses waits
 * in the peer's outbox, and everything later waits behind it. */
#pragma once

#include "endpoint/transport.h"

/* Something to send that writes its own frames, as many as it needs. */
struct parcel {
    struct link link;
    /* Writes frames with frame_reserve() and frame_commit(); false if room ran out first. */
    bool (*write)(struct parcel *parcel, struct endpoint *to);
    /* Optional. Called after the last frame, when the parcel has left the outbox. */
    void (*written)(struct parcel *parcel);
};

void outbox_post(struct endpoint *to, struct parcel *parcel);

/* For a parcel's write(), and for anyone who has seen that the outbox is empty. */
void *frame_reserve(struct endpoint *to, size_t bytes);
void frame_commit(struct endpoint *to, const void *frame, size_t bytes);

/* The same, for a frame that can lie untouched for a while without holding up its sender. */
void frame_commit_quietly(struct endpoint *to, size_t bytes);

/* Sends one frame made of two parts, keeping a copy if it has to wait. The caller sees to it that
 * the number of such frames is bounded. */
void frame_send(struct endpoint *to, const void *header, size_t header_bytes, const void *payload,
                size_t payload_bytes);

/* Gives every waiting parcel another try; returns whether anything moved. */
bool outbox_poll(void);

extern struct outboxes {
    struct list backlog; /* peers whose outbox is not empty */
    uint64_t writes;     /* frames and raw pieces that transports have taken */
    /* Set by the engine: an outbox or the network may hold output that only a later poll can move.
     */
    void (*on_output_kept)(void);
} outboxes;
