/* Which copy path is quickest for one kind of message to one peer. No path always wins: it depends
 * on the processor, on whether the two cores share a cache, which a virtual machine hides and
 * changes, and on what the program does with the data before and after. So the paths are timed now
 * and then, on the program's own messages.
 *
 * What is timed is a burst: the sends that are started before the program next waits and all of
 * them are done. Messages in flight together queue behind each other, so one alone tells nothing.
 *
 * This is only the policy. It reads no clock, so tests can give it any machine. */
#pragma once

#include "base/base.h"

enum copy_path {
    PATH_PIPELINED, /* in frames, which the receiver copies out while more are copied in */
    PATH_SHARED,    /* directly, with each side copying a part */
    PATH_READ,      /* directly, by the receiver alone */
    COPY_PATHS
};

/* All zeroes is the state at the start. Costs are in picoseconds a byte. */
struct copy_policy {
    enum copy_path chosen, current;
    unsigned allowed; /* a bit for each path */

    /* The burst under way. */
    int64_t began, ended, bytes;
    uint64_t waits;
    int sends, in_flight;

    uint64_t bursts;
    uint64_t trial_period;     /* in bursts, a power of two */
    int trial_step;            /* 0 outside a trial */
    int trial_bursts;          /* that it has timed so far */
    int64_t cycle[COPY_PATHS]; /* from a burst's start to the next one's */
    int64_t busy[COPY_PATHS];  /* from its start until its last send is done */

    /* Noticing a change. */
    bool invited; /* by the peer, to a trial */
    int odd_bursts;
    uint64_t settled_at, calm_needed;
};

/* A send starts. `waits` must change whenever the program waits or polls. `allowed` has a bit for
 * each path that may be used, and `first` is the one to use until they have been timed. */
enum copy_path copy_policy_begin(struct copy_policy *policy, unsigned allowed, enum copy_path first,
                                 int64_t bytes, uint64_t waits, int64_t now);

void copy_policy_end(struct copy_policy *policy, int64_t now);

/* If two ranks that exchange messages held their trials apart, each would blame its own path for
 * what the other's costs. So the first burst of a trial invites the peer to hold one too. */
static inline bool copy_policy_invites(const struct copy_policy *policy)
{
    return policy->trial_step && policy->trial_bursts == 0;
}

static inline void copy_policy_accept(struct copy_policy *policy)
{
    policy->invited = policy->trial_period && !policy->trial_step;
}
