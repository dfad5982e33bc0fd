/* The short path of a small message, inlined. These do what the transport's table does, and add
 * reading a frame in place where the transport allows that. */
#pragma once

#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "transport/shm/shm.h"

#include <string.h>

/* As frame_reserve(). */
ALWAYS_INLINE void *short_reserve(struct endpoint *to, size_t bytes)
{
    return likely(to->transport == &shm_transport && !stamping) ? shm_reserve(to, bytes)
                                                                : frame_reserve(to, bytes);
}

/* Copies a long payload into the room that was just reserved, in the way that suits that room. */
ALWAYS_INLINE void short_fill(struct endpoint *to, void *room, const void *from, size_t bytes)
{
    if (to->transport == &shm_transport && ((struct shm_channel *)to->channel)->staged_for)
        stores_fill(to->channel, room, from, bytes);
    else
        memcpy(room, from, bytes);
}

/* As frame_commit_quietly(). */
ALWAYS_INLINE void short_commit(struct endpoint *to, size_t bytes)
{
    if (unlikely(to->transport != &shm_transport)) {
        frame_commit_quietly(to, bytes, false);
        return;
    }
    frames.sent++;
    outboxes.writes++;
    shm_commit(to, bytes);
}

/* Whether short_peek() may be used for this peer just now. */
ALWAYS_INLINE bool short_can_peek(const struct endpoint *from)
{
    return from->transport == &shm_transport && ((struct shm_channel *)from->channel)->may_peek;
}

/* The peer's next frame, or NULL. It stays until short_take() or a poll. If `bytes` is 0 it is the
 * transport's own, and its first byte is no frame's kind. */
ALWAYS_INLINE const void *short_peek(struct endpoint *from, size_t *bytes)
{
    return lane_peek(from->channel, bytes);
}

ALWAYS_INLINE void short_take(struct endpoint *from)
{
    lane_take(from->channel);
    frames.handled++;
}

/* Call it before spinning for an answer: looking too early can delay that answer. */
ALWAYS_INLINE void short_back_off(void)
{
    backoff_take();
}
