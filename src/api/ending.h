/* Every ending completes what is pending: MPI_Comm_disconnect, MPI_Finalize and
 * MPI_Session_finalize do not return while a freed request still uses the program's buffer.
 * p2p/ending.h lists the steps. */
#pragma once

#include "comm/comm.h"

/* The communicators that are ending. It holds a reference to each. */
struct comm_ending {
    struct comm **comms;
    size_t count;
};

/* The program has freed a request that is not done. Its communicator stays until it is. */
void request_outlive_handle(struct request *request, struct comm *comm);

/* These seal the communicators: one, or those of a session, or with NULL of the world model. */
struct comm_ending ending_begin_one(struct comm *comm);
struct comm_ending ending_begin_all(struct bsend_buffer **session_bsend);

/* Waits until what was sent on them has arrived, or has been discarded. Once all their ranks have
 * done this, as a barrier can tell, no message for them is on its way. */
void ending_flush(const struct comm_ending *ending);

/* In place of ending_flush() and a barrier. It waits for another rank only if a send to it is
 * pending, or if a freed receive might still be matched by it. */
void ending_settle_alone(const struct comm_ending *ending);

/* Completes the receives, and releases the communicators. */
void ending_finish(struct comm_ending *ending);
