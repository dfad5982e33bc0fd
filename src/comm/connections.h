/* Which other jobs this process is connected to, as its communicators come and go.
 *
 * Without fault tolerance one rank's death ends its job, so each two jobs of a communicator need
 * only one pair of processes that watch each other: the first of each. On one host they read each
 * other's board, and otherwise they keep a connection open, which the network watches. With fault
 * tolerance, other_deaths.h brings the news of each death. */
#pragma once

#include "comm/comm.h"

void connections_start(void);

/* For a communicator that has ranks of another job: it has been made, or with -1 is going. */
void connections_count(const struct comm *comm, int change);

/* A process has been introduced, perhaps again after its link was lost. */
void connections_renew(int process);

/* Forgets the jobs that nothing names, and none of whose ranks can talk to this process again. */
void connections_collect(void);
