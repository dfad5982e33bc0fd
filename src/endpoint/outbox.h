/* Sending frames in order, whether or not the transport has room just now.
 *
 * Invariant: frames reach a peer in the order of the calls here. What the transport refuses waits
 * in the endpoint's outbox, and everything later waits behind it. */
#pragma once

#include "endpoint/stamp.h"
#include "endpoint/transport.h"

/* Something to send that writes its own frames, as many as it needs. */
struct parcel {
    struct link link;
    /* Writes frames with frame_reserve() and frame_commit(); false if room ran out first. */
    bool (*write)(struct parcel *parcel, struct endpoint *to);
    /* Optional. Called when the parcel has left the outbox: after its last frame, or unfinished
     * because the endpoint has ended. */
    void (*written)(struct parcel *parcel);
};

void outbox_post(struct endpoint *to, struct parcel *parcel);

/* For a parcel's write(), and for anyone who has seen that the outbox is empty. */
static inline void *frame_reserve(struct endpoint *to, size_t bytes)
{
    stamp_before_frame(to);
    return to->transport->reserve(to, bytes);
}

void frame_commit(struct endpoint *to, const void *frame, size_t bytes);

/* The same, for a frame that can stay unread for a while without holding up its sender.
 * `more_follows` says that raw bytes or another frame come right after it. */
void frame_commit_quietly(struct endpoint *to, size_t bytes, bool more_follows);

/* Sends one frame made of two parts, keeping a copy if it has to wait. The caller sees to it that
 * the number of such frames is bounded. */
void frame_send(struct endpoint *to, const void *header, size_t header_bytes, const void *payload,
                size_t payload_bytes);

/* Gives every waiting parcel another try; returns whether anything moved. */
bool outbox_poll(void);

/* For endpoint_end(). */
void outbox_drop(struct endpoint *to);

extern struct outboxes {
    struct list backlog; /* endpoints whose outbox is not empty */
    uint64_t writes;     /* frames and raw pieces that transports have taken */
} outboxes;
