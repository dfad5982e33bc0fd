/* The names of causes, kinds of work and protocols, as files and MPI_T spell them. The tools read
 * them back from here too. */
#pragma once

#include "observe/event.h"

/* Where an interval of a call went: an enum work, or WORKS plus an enum cause. */
enum { USES = WORKS + CAUSES, PROTOCOLS = PROTOCOL_HELD + 1 };

static inline const char *use_name(int use)
{
    static const char *const names[USES] = {
        [WORK_MATCHING] = "matching",
        [WORK_COPYING] = "copying",
        [WORK_PACKING] = "packing",
        [WORK_REDUCING] = "reducing",
        [WORK_SYSTEM] = "system calls",
        [WORKS + CAUSE_LATE_SENDER] = "late sender",
        [WORKS + CAUSE_LATE_RECEIVER] = "late receiver",
        [WORKS + CAUSE_NO_CREDIT] = "no credit",
        [WORKS + CAUSE_TRANSPORT_FULL] = "transport full",
        [WORKS + CAUSE_STRAGGLER] = "straggler",
        [WORKS + CAUSE_IN_FLIGHT] = "in flight",
        [WORKS + CAUSE_PROGRAM] = "program",
    };
    return names[use];
}

/* Whether such a wait ends only when another rank's program gets far enough. */
static inline bool cause_is_lateness(enum cause cause)
{
    return cause == CAUSE_LATE_SENDER || cause == CAUSE_LATE_RECEIVER || cause == CAUSE_NO_CREDIT ||
           cause == CAUSE_STRAGGLER;
}

static inline const char *protocol_name(int protocol)
{
    static const char *const names[PROTOCOLS] = {
        [PROTOCOL_EAGER] = "eager", [PROTOCOL_RENDEZVOUS] = "rendezvous", [PROTOCOL_HELD] = "held"};
    return names[protocol];
}
