/* Keeping rounds of a sparse exchange apart. In such a round each rank starts MPI_Issend to a few
 * others, and polls with MPI_Iprobe until an MPI_Ibarrier is done. Libraries run rounds back to
 * back with one tag, although a rank that has not yet seen the barrier end can then find a message
 * of the next round. Progress in the background would make that likely, so it is ruled out here.
 *
 * A synchronous send carries the number of non-blocking barriers that its sender has seen the end
 * of. MPI_Iprobe passes over one that is ahead of this rank, until the program has had its chance
 * to see that barrier end. All ranks have entered the barrier by then, so it does end. */
#pragma once

#include "p2p/match/context.h"

/* For a ticket. */
uint16_t round_of(const struct context *context);

/* Whether a probe that does not block should miss a synchronous message of that round, this time.
 */
bool round_is_ahead(struct context *context, uint16_t round);
