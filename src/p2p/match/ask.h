/* The receiver's side of matching among held sends: it asks the senders that hold something, the
 * holders, whether they have a match for its receives and probes.
 *
 * Invariant: if a holder has a send that a receive or an unanswered probe matches, then the
 * send's tag, or ANY if the pattern has that, is yet to be asked for there. It is among the
 * holder's tags, or in the context's wildcards beyond the holder's cursor, or in an ASK that is
 * out, or in a HOLD that is on its way. So each receive and each held send costs a few frames,
 * however many others there are. */
#pragma once

#include "p2p/flow.h"
#include "p2p/match/probe.h"
#include "p2p/match/wildcards.h"

/* A context has this only while it has holders. */
struct holders {
    struct context *context;
    struct table by_process;
    struct list ready, idle; /* the holders that no ASK is out to */
    uint64_t rousings;       /* times that all idle holders were made ready */
    int asks;                /* that are out */
    int asks_if_impatient;   /* how many may be, once some have been out for a while; else 0 */
    struct late_task impatience;
    struct wildcards wildcards;
    struct probes probes;
};

void ask_start(void);

/* The rest are for a context that has holders. */

/* There is a new receive or probe for a process or ANY, with a tag or ANY. */
void holders_note_wanted(struct context *context, int process, int tag, uint64_t order);

/* A receive or probe with this source is no longer waiting. */
void holders_note_gone(struct context *context, int source, uint64_t order);

/* All that is held is now wanted, if only to be discarded. */
void holders_note_seal(struct context *context);

/* Whether every holder has been asked all that there is to ask. */
bool holders_have_answered(const struct context *context);

/* The flow's endpoint has ended. */
void holders_drop(struct flow *flow);
