/* What the members of an agreement contribute, and what they decide. Merging is commutative, and
 * merging the same ballot twice changes nothing, so a member may be counted by several ways. */
#pragma once

#include "base/base.h"

/* All zeroes is a ballot that nobody has cast. */
struct ballot {
    bool cast;
    uint32_t flags[2]; /* the bitwise and, for each of an intercommunicator's groups */
    uint64_t id;       /* the least offer of an id for a new communicator */
    int count;
    /* In rising order: twice the place of each dead member, plus one if everyone has acknowledged
     * its death. */
    int32_t *dead;
};

static inline int ballot_dead_member(const struct ballot *ballot, int index)
{
    return ballot->dead[index] / 2;
}

void ballot_merge(struct ballot *into, const struct ballot *from);

/* Adds a death, unless it is there. */
void ballot_add_dead(struct ballot *ballot, int member, bool acknowledged);

/* The place of a dead member whose death someone has not acknowledged, or -1. */
int ballot_unacknowledged(const struct ballot *ballot);

void ballot_clear(struct ballot *ballot);
