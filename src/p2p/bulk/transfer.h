/* The receiver's side of moving a payload that did not come with its envelope: into a receive, or
 * into an early arrival until a receive takes that over. */
#pragma once

#include "p2p/flow.h"
#include "p2p/receive.h"

struct transfer {
    struct endpoint *from;   /* NULL if it has ended while a read was pending */
    struct link link;        /* in its flow */
    struct receive *receive; /* if both are NULL, the payload is dropped */
    struct arrival *arrival;
    struct run_cursor cursor; /* in the arrival */
    struct ticket ticket;
    int64_t offset, end;
    bool spilling; /* the payload came ahead of its receive, and has to be asked for again */
    bool prompt;   /* the receive was there first */
    uint32_t name; /* a handle for the sender to quote, or 0 */

    struct raw_sink sink;
    int64_t raw_left;
    bool lent; /* the sender waits to hear that its bytes have come */

    /* See direct.c. */
    struct task task;
    struct completion completion;
    int64_t reading;
    bool read_pending;
    int share; /* or -1 */
    uint32_t generation;
};

void transfer_start(void);

/* Fetches the payload into exactly one of the two. A receive is completed at the end. */
void transfer_begin(struct endpoint *from, const struct ticket *ticket, struct receive *receive,
                    struct arrival *arrival, bool prompt);

/* The rest of an arrival's payload goes to this receive instead, or with NULL nowhere. */
void transfer_redirect(struct transfer *transfer, struct receive *receive);

/* Asks the sender to act: to send frames, or if `memory` is given, to help copy there. */
void transfer_clear_to_send(struct transfer *transfer, const struct remote_memory *memory);

void transfer_note(const struct transfer *transfer, int64_t bytes);
void transfer_end(struct transfer *transfer);

/* Tells the sender that its buffer is free, then ends. */
void transfer_finish(struct transfer *transfer);

/* The payload will never come: fails the receive, and ends. */
void transfer_fail(struct transfer *transfer);

/* The flow's endpoint has ended. */
void transfers_strand(struct flow *flow);
