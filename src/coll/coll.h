/* The collectives that the library itself uses: blocking, over an intracommunicator, on
 * contiguous memory. They fail only after a death or a revocation, perhaps in some ranks alone. The
 * outputs are then garbage, and every later collective on the communicator that needs a peer fails.
 */
#pragma once

#include "comm/comm.h"

/* Once, when MPI first starts. */
void coll_start(void);

int coll_barrier(struct comm *comm);
int coll_bcast_bytes(void *buffer, int64_t bytes, int root, struct comm *comm);
int coll_allgather_bytes(const void *mine, void *all, int64_t each, struct comm *comm);

/* In place, with a predefined operation. */
int coll_allreduce_int64(int64_t *values, int count, MPI_Op op, struct comm *comm);

/* For a call that is made of collectives on both an intercommunicator and its `local`. If one of
 * them has failed, the rest are left out, and later ones would be out of step with other ranks'.
 * This makes those fail too. Returns `error`. */
int coll_give_up(struct comm *comm, int error);

/* Sends to one rank while it receives from another, which may be of an intercommunicator too. */
int coll_shift(struct comm *comm, int to, struct data out, int from, struct data in);

/* Non-blocking, and over an intercommunicator too: every rank, of both groups, gets the bytes of
 * one leader, which is rank 0 of the group that precedes the other. The request is
 * freed with p2p_free(). */
struct request *coll_ishare_from_leader(void *buffer, int64_t bytes, struct comm *comm);
