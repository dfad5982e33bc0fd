/* The frames of the point-to-point protocol. docs/flow-control.md tells how they fit together.
 * All ranks of a job have the same byte order. */
#pragma once

#include "endpoint/frame.h"
#include "endpoint/outbox.h"

enum {
    /* Messages. Each costs credit, and is numbered by its place among them. */
    FRAME_EAGER = FRAMES_P2P, /* struct envelope, then the whole payload */
    FRAME_ANNOUNCE,           /* struct announcement */
    /* Moving the payload of an announced message. */
    FRAME_CLEAR,          /* struct clearance */
    FRAME_DATA,           /* struct control (name), then a piece of payload */
    FRAME_RAW,            /* struct control (name, amount; flag: lent), then that many raw bytes */
    FRAME_FINISH_SEND,    /* struct control (name; flag: by the helper) */
    FRAME_FINISH_RECEIVE, /* struct control (name) */
    FRAME_PACE,           /* struct control (name: size class; flag: direct; amount: time) */
    /* Credit: struct control (amount). */
    FRAME_CREDIT_REQUEST,
    FRAME_CREDIT_ANSWER, /* struct answer */
    FRAME_CREDIT_GRANT,
    FRAME_CREDIT_RECALL,
    FRAME_CREDIT_RETURN,
    /* Matching among held sends: struct envelope, but for the offer. */
    FRAME_HOLD,      /* of the send just held */
    FRAME_ASK,       /* the tag may be ANY */
    FRAME_OFFER,     /* struct announcement */
    FRAME_NONE,      /* the tag of the first held send, or ANY if nothing is held */
    FRAME_TAKE,      /* the context alone counts */
    FRAME_DECLINE,   /* likewise */
    FRAME_WITHDRAWN, /* a held send that a probe may have seen was cancelled */
    /* Cancelling a send that has left. */
    FRAME_CANCEL,    /* struct cancellation */
    FRAME_CANCELLED, /* struct control (name; flag: it was) */
};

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

enum ticket_flags {
    TICKET_PAID = 1,    /* eager: credit covers the payload, which is to be taken at once */
    TICKET_FOLLOWS = 2, /* the payload comes next, unasked; if unpaid, see pace_sends_ahead() */
    TICKET_EXPOSED = 4, /* the payload can be read from `memory` */
    TICKET_TIMED = 8,   /* `note` is when it was sent; answer with FRAME_PACE */
    TICKET_SIGNED = 16, /* `note` is the type signature, for WEIR_CHECK */
};

/* How to get a payload that did not come with its envelope. */
struct ticket {
    int64_t bytes;
    uint32_t name; /* the sender's handle for the send */
    uint32_t flags;
    struct remote_memory memory;
    uint64_t note;
};

struct announcement {
    struct envelope envelope;
    struct ticket ticket;
};

struct control {
    uint8_t kind, flag;
    uint16_t prompt; /* in a clearance: the receive was posted before the message came */
    uint32_t name;
    int64_t amount;
};

/* `refused` is the credit that was asked for and cannot be had, or 0. */
struct answer {
    struct control control;
    int64_t refused;
};

/* Asks for the first `control.amount` bytes of the send `control.name`: as frames, or if
 * `control.flag` is set, by helping to copy them to `memory`. */
struct clearance {
    struct control control;
    uint32_t transfer; /* the receiver's handle */
    uint32_t share;
    uint64_t generation;
    struct remote_memory memory;
};

struct cancellation {
    struct envelope envelope;
    uint64_t number;
    uint64_t name;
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
