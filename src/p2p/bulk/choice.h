/* Choosing the copy path of a payload that does not travel with its envelope. Rules settle most
 * cases; for the rest, policy.h decides by timing. */
#pragma once

#include "p2p/bulk/policy.h"
#include "p2p/send.h"

/* Each call is followed by one of copy_path_end(). */
enum copy_path copy_path_choose(struct send *send);
void copy_path_end(struct send *send);

/* The peer was outside MPI when an eager send waited to be read, which a frame would not have. */
void copy_path_note_absence(struct flow *flow);

/* A message of this size came with TICKET_INVITES. */
void copy_path_note_invitation(struct flow *flow, int64_t bytes);
