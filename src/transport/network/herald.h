/* Under fault tolerance, a job's herald tells the processes of other jobs what becomes of its
 * ranks. It is a thread of mpiexec, or of a process that has none, so no rank outlives it for long.
 * It starts when the job first meets another.
 *
 * The herald sends a nonce and its proof of the key, and a caller answers with its own proof. Each
 * caller then gets all tidings from the first on. */
#pragma once

#include "boot/herald_contact.h"

/* Starts the herald if need be, and gives its key and addresses. It listens on the network only
 * once it has been asked to. `suspect` runs on the herald's thread. */
void herald_open(bool for_other_hosts, void (*suspect)(struct tiding tiding),
                 struct herald_contact *contact);

/* It may come before herald_open(). Callers whose sockets have room are sent it at once. */
void herald_post(struct tiding tiding);

/* Waits until every caller has been sent all tidings, for at most a second. */
void herald_flush(void);

/* The caller's side: a socket that blocks, from which tidings are read; or -1 with errno set. */
int herald_call(const struct herald_contact *contact);

struct herald_challenge {
    uint64_t nonce, proof;
};

uint64_t herald_proof(const struct herald_contact *contact, uint64_t nonce, bool of_herald);
