/* Writes a send's frames, and answers the receiver's requests for its payload. */
#pragma once

#include "boot/boot.h"
#include "p2p/payload.h"
#include "p2p/send.h"

void outgoing_start(void);

/* The largest payload that travels with its envelope. A longer one goes in pieces, so that the
 * receiver can copy one out while the next is copied in; unless the host is oversubscribed, when
 * the receiver is not running anyway. */
static inline int64_t single_frame_limit(const struct endpoint *to)
{
    if (!to->transport->shares_memory)
        return FRAME_LIMIT_LEAST - (int64_t)sizeof(struct envelope);
    return job.oversubscribed ? 16 * KIB : 8 * KIB;
}

/* Writes a message as one frame, for the short path and the outbox alike. False if there is no
 * room. */
ALWAYS_INLINE bool eager_write(struct endpoint *to, uint64_t context, int source, int tag,
                               const struct data *data)
{
    size_t bytes = sizeof(struct envelope) + (size_t)data->bytes;
    struct envelope *envelope = short_reserve(to, bytes);
    if (unlikely(!envelope))
        return false;
    payload_pack(to, envelope + 1, data, 0, data->bytes);
    envelope_write(envelope, FRAME_EAGER, source, tag, context);
    short_commit(to, bytes);
    return true;
}

/* Spends credit and puts the send in the outbox: whole if `eager`, otherwise its envelope. */
void send_depart(struct send *send, bool eager);

/* Describes a held send, in answer to an ask. */
struct rts send_offer(struct send *send);

/* Stops all copying from its buffer, and takes back what its ticket has exposed. */
void send_let_go(struct send *send);

/* Sends the payload in frames, as `send->cts` asks. */
void send_pipeline(struct send *send);

/* The payload has been read or written in full. */
void send_finish(struct send *send);
