/* Agreement among the living members of a communicator, after Herault and others (SC'15).
 *
 * Ballots are merged up a tree, and the root's decision comes back down. A member's parent is its
 * nearest living ancestor, or else the first living member. A member returns as soon as it has the
 * decision, but keeps it, and gives it to anyone who sends a ballot or asks. After a death each
 * member asks its children, so a new root learns of a decision that any survivor holds.
 *
 * Invariant: a member votes in a round only once it has the decision of the round before. So only
 * the latest decision is ever asked for. When the communicator is freed, one more round runs by
 * itself, and then nothing is kept. model/agreement.pml checks this.
 *
 * It goes by frames, so it works on a revoked communicator and at a full budget. */
#pragma once

#include "comm/comm.h"
#include "comm/fault/ballot.h"

/* One member's part in one round. */
struct vote {
    struct request request;
    struct link link;
    struct comm *comm;    /* NULL in the round after it is freed */
    struct ballot ballot; /* ours; then the decision, all of whose deaths are known here */
    /* Called before the request completes. The ballot's places are those in `members`. */
    void (*decided)(struct vote *vote, struct group *members);
};

extern struct table agreements; /* by communicator */

void agreement_start(void);

/* Starts the next round. `vote` is the start of a block from malloc(), which p2p_free() frees. */
struct request *agreement_vote(struct vote *vote, struct comm *comm, uint32_t flag,
                               void (*decided)(struct vote *vote, struct group *members));

/* As MPIX_Comm_iagree. */
struct request *comm_agree(struct comm *comm, int *flag);

/* A barrier among the survivors, in its two forms. */
struct request *comm_meet(struct comm *comm);
void comm_agree_blocking(struct comm *comm);

/* For comm_destroy(). */
void agreement_end(struct comm *comm);
