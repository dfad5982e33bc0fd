/* Two-phase collective access: ranks whose bytes are interleaved pass them through aggregators,
 * which read and write the file in large pieces.
 *
 * The file is cut into windows, dealt to the aggregators in turn; a round is one window of each. In
 * a round, a rank sends shares only to the aggregators whose windows hold bytes of its own, and
 * enters a barrier once they have all been taken. An aggregator serves whoever sends, one share at
 * a time, until that barrier ends.
 *
 * After a death or a revocation each rank stops by itself. A share is stored only once all of it
 * has come, so a window holds nothing but bytes that some rank meant to write there.
 *
 * Invariant: nothing here grows with the number of ranks. A rank has a few shares in flight, and an
 * aggregator has one window and one more share. */
#pragma once

#include "io/access.h"

/* Collective, and does not wait. Ends in access_complete(). */
void aggregate_start(struct file_access *access);
