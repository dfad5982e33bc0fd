/* Revoking a communicator in all its members, whoever dies meanwhile.
 *
 * Each member that learns of it tells the members 2, 4, 8 and so on places after it, which is
 * quick, and the very next one, which is sure: if that one dies, or does not have the communicator,
 * it tells the one after. It goes on doing so after the communicator is freed, for the latest
 * REVOCATIONS_KEPT that were freed. One whose communicator is in use, or is yet to be made, is
 * never forgotten. model/revocation.pml checks this. */
#pragma once

#include "comm/comm.h"

enum { REVOCATIONS_KEPT = 1024 };

extern struct revocations {
    struct table by_id;
    struct list by_age; /* those whose communicators are freed */
    int retired;        /* its length */
} revocations;

void revocation_start(void);

void comm_revoke(struct comm *comm);

/* Makes it unusable in this process alone. */
void comm_revoke_here(struct comm *comm);

/* For comm_open(): others may have revoked it already. */
void comm_learn_revocation(struct comm *comm);

/* For comm_destroy(). */
void revocation_end(const struct comm *comm);

/* Whether this process has had the communicator and freed it. Its contexts do not tell, since they
 * also count as gone if it is revoked before it is made. */
bool comm_is_gone(uint64_t id);
