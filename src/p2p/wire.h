/* The frames of the point-to-point protocol. docs/flow-control.md tells how they fit together.
 * All ranks of a job have the same byte order. */
#pragma once

#include "endpoint/frame.h"
#include "endpoint/outbox.h"

#include <string.h>

enum {
    /* Messages. Each costs credit, and is numbered by its place among them. */
    FRAME_EAGER = FRAMES_P2P, /* struct envelope, then the whole payload */
    FRAME_EAGER_SYNCHRONOUS,  /* struct synchronous_envelope, then the whole payload */
    FRAME_RTS,                /* struct rts */
    /* Moving the payload that a ready-to-send (RTS) describes. */
    FRAME_CTS,            /* struct cts */
    FRAME_DATA,           /* struct control (name), then a piece of payload */
    FRAME_RAW,            /* struct control (name, amount; flag: lent), then that many raw bytes */
    FRAME_FINISH_SEND,    /* struct control (name; flag: by the helper) */
    FRAME_FINISH_RECEIVE, /* struct control (name) */
    /* Credit: struct control (amount). */
    FRAME_CREDIT_REQUEST,
    FRAME_CREDIT_ANSWER, /* struct credit_answer */
    FRAME_CREDIT_GRANT,
    FRAME_CREDIT_RECALL,
    FRAME_CREDIT_RETURN,
    /* Matching among held sends: struct envelope, but for the offer. */
    FRAME_HOLD,      /* a send with this tag is held, and no other with it was */
    FRAME_RELEASED,  /* nothing is held in this context any longer */
    FRAME_ASK,       /* the tag may be ANY */
    FRAME_OFFER,     /* struct rts */
    FRAME_NONE,      /* the tag is ANY if nothing is held at all */
    FRAME_TAKE,      /* the context alone counts */
    FRAME_DECLINE,   /* likewise */
    FRAME_WITHDRAWN, /* a held send that a probe may have seen was cancelled */
    /* A message that is never received. */
    FRAME_CANCEL,    /* struct message_reference */
    FRAME_CANCELLED, /* struct control (name; flag: it was) */
    FRAME_DISCARDED, /* struct message_reference */
    /* Endings: struct control. The answer repeats the question. With the flag, the amount is a
     * context, and it comes only once that has ended; otherwise it is a count of messages. */
    FRAME_FLUSH,
    FRAME_FLUSHED,
    /* struct envelope: a death has broken this context at the sender, so it sends no more there. */
    FRAME_GIVEN_UP,
};

_Static_assert((int)FRAME_GIVEN_UP < (int)FRAMES_COLLECTIVE, "the range is full");

enum { SOURCE_BITS = 24 };

struct envelope {
    uint32_t kind : 8, source : SOURCE_BITS; /* the sender's rank in the communicator */
    int32_t tag;
    uint64_t context;
};

/* Sets the two bit-fields with one store. A compiler would read the word back between them, and in
 * a ring that read waits for the cache line to come from the receiver. */
static inline void envelope_write(struct envelope *to, int kind, int source, int tag,
                                  uint64_t context)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the kind is a frame's first byte");
    uint32_t word = (uint32_t)kind | (uint32_t)source << 8;
    memcpy(to, &word, sizeof word);
    to->tag = tag;
    to->context = context;
}

/* As in a ticket. The match is answered with FRAME_FINISH_SEND. */
struct synchronous_envelope {
    struct envelope envelope;
    uint32_t name;
    uint32_t round;
};

enum ticket_flags {
    TICKET_PAID = 1,         /* credit covers the payload, which is to be taken at once */
    TICKET_FOLLOWS = 2,      /* the payload comes next, unasked; if unpaid, see bulk/ahead.h */
    TICKET_EXPOSED = 4,      /* the payload can be read from `memory` */
    TICKET_HELPS = 8,        /* and the sender would write part of it, if asked */
    TICKET_SIGNED = 16,      /* `signature` is set, for WEIR_CHECK */
    TICKET_SYNCHRONOUS = 32, /* the sender waits for the match, and `round` is set */
    TICKET_INVITES = 64      /* see copy_policy_invites() */
};

/* How to get a payload, and what else its sender has to say of it. */
struct ticket {
    int64_t bytes;
    uint32_t name; /* the sender's handle for the send */
    uint16_t flags;
    uint16_t round; /* see match/round.h */
    struct remote_memory memory;
    uint64_t signature;
};

/* Whether the send is not done until the receiver has said what became of it. */
static inline bool ticket_awaits_match(const struct ticket *ticket)
{
    return (ticket->flags & (TICKET_PAID | TICKET_SYNCHRONOUS)) != TICKET_PAID;
}

/* Ready to send. */
struct rts {
    struct envelope envelope;
    struct ticket ticket;
};

struct control {
    uint8_t kind, flag;
    uint16_t prompt; /* in a CTS: the receive was posted before the message came */
    uint32_t name;
    int64_t amount;
};

/* `refused` is the credit that was asked for and cannot be had, or 0. */
struct credit_answer {
    struct control control;
    int64_t refused;
};

/* Clear to send. It asks for the first `control.amount` bytes of the send `control.name`: as
 * frames, or if `control.flag` is set, by helping to copy them to `memory`. */
struct cts {
    struct control control;
    uint32_t transfer; /* the receiver's handle */
    uint32_t share;
    uint64_t generation;
    struct remote_memory memory;
};

struct message_reference {
    struct envelope envelope;
    uint64_t number;        /* among the sender's messages to that receiver */
    uint32_t name;          /* of the send; in FRAME_DISCARDED, 0 if it does not await the match */
    uint32_t all_later_too; /* in FRAME_DISCARDED: no later message of the context is received */
};

static inline void control_send(struct endpoint *to, int kind, uint32_t name, bool flag,
                                int64_t amount)
{
    struct control control = {(uint8_t)kind, flag, 0, name, amount};
    frame_send(to, &control, sizeof control, NULL, 0);
}

static inline void envelope_send(struct endpoint *to, int kind, uint64_t context, int source,
                                 int tag)
{
    struct envelope envelope = {(uint32_t)kind, (uint32_t)source, tag, context};
    frame_send(to, &envelope, sizeof envelope, NULL, 0);
}
