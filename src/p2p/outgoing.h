/* Writes a send's frames, and answers the receiver's requests for its payload. */
#pragma once

#include "boot/boot.h"
#include "p2p/send.h"
#include "transport/shm/shm.h"

void outgoing_start(void);

/* The largest payload that travels with its envelope. A longer one goes in pieces, so that the
 * receiver can copy one out while the next is copied in. */
static inline int64_t single_frame_limit(const struct endpoint *to)
{
    if (to->transport != &shm_transport)
        return FRAME_LIMIT_LEAST - (int64_t)sizeof(struct envelope);
    return job.oversubscribed ? 16 * KIB
                              : 8 * KIB; /* in a crowd the receiver is not running anyway */
}

/* Spends credit and puts the send in the outbox: whole if `eager`, otherwise its envelope. */
void send_depart(struct send *send, bool eager);

/* Describes a held send, in answer to an ask. */
struct announcement send_offer(struct send *send);

/* Takes back what a ticket has exposed, if anything. */
void send_withdraw(struct send *send);

/* The payload has been read or written in full. */
void send_finish(struct send *send);
