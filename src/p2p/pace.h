/* Which bulk path a send takes: read directly from its buffer, or pipelined through frames.
 *
 * Within a host neither always wins. It depends on the size, on whether the two cores share a
 * cache, which a virtual machine hides and changes, and on whether the program has just written
 * the data. So for each peer and size the sender now and then times a few messages each way. */
#pragma once

#include "p2p/send.h"

void pace_start(void);

/* May mark the send's ticket as timed. */
bool pace_prefers_direct(struct send *send);

/* Whether a send beyond the eager limit goes right behind its envelope, to save a round trip over
 * a network. It needs no credit, since a receiver with no receive posted drops the payload and asks
 * for it later; so this is done only while that peer's receives have been coming first. */
bool pace_sends_ahead(const struct send *send);
void pace_note_match(struct endpoint *peer, bool prompt);

/* The receiver's answer to a timed ticket. */
void pace_report(struct endpoint *sender, const struct ticket *ticket);

/* The peer was outside MPI when an eager send waited to be read, which a frame would not have. */
void pace_note_absence(struct endpoint *peer);
