/* Introduces two groups that may be of different jobs, so that each process can reach every process
 * of the other group. No frame passes between the groups until all have learnt of each other. */
#pragma once

#include "comm/comm.h"

/* How the two leaders talk. Both call exchange() at once, and each knows what size to expect. */
struct leader_link {
    int (*exchange)(struct leader_link *link, const void *mine, size_t bytes, void *theirs,
                    size_t their_bytes);
};

/* Collective over `local`. The leader gives a link, or else the error that it met in making one,
 * which the other ranks then return as `class` with the same words. */
int derive_introduce(struct comm *local, int leader, struct leader_link *link, int leader_error,
                     int class, struct comm **inter);
