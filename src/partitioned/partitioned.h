/* Partitioned sends and receives.
 *
 * The two sides are matched once, by an introduction that travels in the communicator's
 * CONTEXT_PARTITIONED. It names a context that belongs to the pair alone. There each of the
 * sender's partitions is an ordinary message with its number as the tag, so it is bounded and
 * progresses like any other, and the receiver may divide its buffer as it likes.
 *
 * Revoking the communicator breaks the pair's context too. If the introduction fails, so does every
 * round. */
#pragma once

#include "comm/comm.h"

struct partitioned;

struct partitioned_plan {
    bool sending;
    void *buffer;
    int partitions;
    int64_t count; /* in each partition */
    struct datatype *type;
    int rank; /* or MPI_PROC_NULL */
    int tag;
};

/* An inactive persistent request. */
struct request *partitioned_new(const struct partitioned_plan *plan, struct comm *comm);

/* MPI_ERR_REQUEST unless it is a partitioned request of that direction. */
int partitioned_of(struct request *request, bool sending, struct partitioned **partitioned);

/* Whether partitioned_ready() may be called for it: in range, started and not ready yet. */
int partitioned_check_ready(const struct partitioned *send, int partition);
void partitioned_ready(struct partitioned *send, int partition);

int partitioned_arrived(struct partitioned *receive, int partition, int *arrived);
