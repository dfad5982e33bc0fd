/* Copying a payload straight from the sender's buffer to the receiver's.
 *
 * Within a host both ranks may copy at once: the receiver claims chunks from the front and the
 * sender from the back, out of one shared word. If either is away, the other claims them all.
 * Whoever copies the last byte tells the other. If any copy is refused, the whole payload goes in
 * frames after all. */
#pragma once

#include "p2p/bulk/transfer.h"
#include "p2p/send.h"

/* False if the payload has to come in frames. */
bool direct_begin(struct transfer *transfer);

/* Gives back the transfer's share, if it has one. */
void direct_end(struct transfer *transfer);

/* The sender's part, as its CTS describes. */
void direct_help(struct send *send);

extern struct shares {
    uint64_t taken; /* a bit for each of ours */
    uint32_t generation;
} shares;
