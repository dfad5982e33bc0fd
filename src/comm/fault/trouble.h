/* Which members of each communicator have died, and who is told of that. */
#pragma once

#include "comm/comm.h"
#include "p2p/trouble.h"

/* By process. The number of a forgotten one may be in use again. */
extern struct table dead_processes;

void deaths_start(void);

/* For comm_open(): takes note of the members that have died already. */
void comm_learn_deaths(struct comm *comm);

bool group_has_dead(struct group *group);

/* An error, with its words, if the communicator is revoked or a member of it has died. */
int comm_trouble(const struct comm *comm);

/* Acknowledges its first `count` deaths, unless more have been. */
void comm_acknowledge(struct comm *comm, int count);

/* Is told of each communicator that has just lost a member or been revoked. It may complete
 * requests, post tasks and send frames, but must not wait or poll. */
struct trouble_watcher {
    void (*troubled)(struct comm *comm);
    struct link link;
};

void trouble_watch(struct trouble_watcher *watcher);
void trouble_announce(struct comm *comm);
