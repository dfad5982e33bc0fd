/* The private communicator of a window or a file, which the program cannot name, is revoked with
 * the one that it was made from. That is how a program ends the calls that wait for a rank which
 * has turned to recovery. Without fault tolerance nothing here does anything. */
#pragma once

#include "comm/comm.h"

enum follower_manner { FOLLOW_REVOCATION, FOLLOW_ANY_TROUBLE };

struct comm_follower {
    struct link link;
    struct comm *comm;
    struct comm *parent; /* retained, so that its revocation is still heard of once it is freed */
    enum follower_manner manner;
};

void follower_begin(struct comm_follower *follower, struct comm *comm, struct comm *parent,
                    enum follower_manner manner);
void follower_end(struct comm_follower *follower);

/* As comm_trouble(), but MPIX_ERR_REVOKED only if the parent is revoked. The library revokes for
 * no other reason than a death. */
int follower_trouble(const struct comm_follower *follower);
