/* What this process keeps for one context, and the context's life:
 *
 *   unowned -> open -> sealed -> gone
 *
 * Messages may come while it is unowned; they cost nothing but their charge to the budget. Once it
 * is sealed no receive is posted any more, so a message that matches none is discarded, and its
 * sender is told. The same holds for the latest GONE_REMEMBERED communicators that are gone. A
 * message for an older one looks like one for an unowned context, and is stored within the budget.
 */
#pragma once

#include "p2p/match/queue.h"

enum { GONE_REMEMBERED = 4096 };

struct context {
    uint64_t id;
    struct queue posted;     /* of struct receive */
    struct queue early;      /* of struct arrival */
    struct holders *holders; /* NULL unless a sender holds sends; see ask.h */
    bool owned, sealed;
    bool troubled, unacknowledged; /* see p2p/trouble.h, for these three */
    int error;
    int opened;           /* times opened, less times closed */
    struct list sends;    /* that are neither done nor discarded */
    int64_t transfers;    /* of payloads into its receives */
    uint64_t withdrawals; /* sends cancelled after a probe may have seen them */
    struct context_extras *extras;
};

/* What few contexts need. */
struct context_extras {
    struct table discards;   /* cancel.c: our messages that their receivers have discarded */
    struct table numbered;   /* cancel.c: early arrivals by sender and number */
    uint64_t numbered_below; /* the order that it covers them up to */
    int ended_sender;        /* ending.c: the latest to say that it has ended the context */
    uint32_t barrier;        /* round.c */
    uint16_t barriers_started, looks_after_barrier;
    int64_t hiding_since;
    struct table given_up, told_given_up; /* trouble.c: by process */
    bool in_grace;
};

extern struct context_table {
    struct context *latest;
    struct table by_id;
    struct table gone;    /* by id / CONTEXT_USES */
    uint64_t *gone_order; /* the same keys, in a ring */
    uint64_t gone_count;
} contexts;

struct context *context_look_up(uint64_t id);

/* NULL if it is gone, or is unowned and has no holders. */
static inline struct context *context_find(uint64_t id)
{
    struct context *latest = contexts.latest;
    return likely(latest && latest->id == id) ? latest : context_look_up(id);
}

/* For an id that context_find() does not know. */
bool context_is_gone(uint64_t id);

/* Makes it if need be: sealed if it was gone, and otherwise unowned. Call context_collect() on it
 * when done. */
struct context *context_get(uint64_t id);

/* Moves the early arrivals of an unowned context into its queue. */
void context_own(struct context *context);

struct context_extras *context_extras(struct context *context);

/* Frees a context that is not open, once nothing refers to it. */
void context_collect(struct context *context);

/* `visit` must not make or free a context. */
void context_each(void (*visit)(struct context *context, void *argument), void *argument);

/* Waiting for a peer counts as waiting for a straggler if it is on behalf of a collective. */
static inline enum cause context_cause(uint64_t id, enum cause cause)
{
    return id % CONTEXT_USES == CONTEXT_COLLECTIVE ? CAUSE_STRAGGLER : cause;
}

/* One key for a message, from its other end and its number between the two. */
static inline uint64_t message_key(int process, uint64_t number)
{
    return (uint64_t)process << 39 ^ number;
}
