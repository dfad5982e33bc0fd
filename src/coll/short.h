/* The way in for the commonest blocking collectives: those of an intracommunicator, on a dense
 * predefined type, with a predefined operation and without WEIR_CHECK. It only skips describing the
 * call. The algorithms are the same, so each rank may decide for itself whether to come this way.
 */
#pragma once

#include "coll/algorithms.h"

static inline bool short_path_open(const struct comm *comm)
{
    return !comm->inter && !comm->revoked && !settings.check;
}

struct short_reduction {
    struct operands operands;
    struct datatype *type;
    struct op *op;
};

/* None of these takes an empty buffer. */
int short_barrier(struct comm *comm);
int short_bcast(void *buffer, int64_t bytes, int root, struct comm *comm);
int short_reduce(const struct short_reduction *reduction, int root, struct comm *comm);
int short_allreduce(const struct short_reduction *reduction, struct comm *comm);

/* A gather, scatter, allgather or all-to-all, not in place, whose blocks all have `bytes`. Returns
 * false, having done nothing, unless it is one step in an arena. */
bool short_exchange(enum collective_kind kind, const void *send, void *receive, int64_t bytes,
                    int root, struct comm *comm, int *error);
