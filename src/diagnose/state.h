/* What this rank is waiting for, as it answers QUESTION_STATE and QUESTION_ACTIVITY. */
#pragma once

#include "observe/event.h"
#include "observe/site.h"

enum { STATE_NAME_LIMIT = 128 };

enum near_miss { MISS_NONE, MISS_SENDER, MISS_COMMUNICATOR, MISS_TAG }; /* the nearest is last */

/* A communicator as people can recognise it. */
struct state_communicator {
    char name[STATE_NAME_LIMIT];
    struct site made_at; /* if it has no name */
    int ordinal;         /* among those made there, from 1; 0 if it has a name or is unknown */
};

/* What ranks that are in the same state have in common. Unused bytes are zero, so that states can
 * be compared as memory. */
struct shared_state {
    bool blocked;
    char call[48]; /* of a running rank, its latest */
    struct site site;
    char script_place[STATE_NAME_LIMIT]; /* of a Python program, or "" */
    int pending;                         /* a running rank's unfinished requests */
    /* Of the wait, or of the first pending request. */
    enum cause cause;
    char source[48]; /* the name of a busy source of progress, or "" */
    bool sending, synchronous, on_world;
    int tag;
    int64_t bytes;
    struct state_communicator communicator;
    /* A stored message that differs from the awaited one in one respect. */
    enum near_miss miss;
    int miss_peer, miss_tag;
    struct state_communicator miss_communicator;
};

/* A blocked thread, or a rank that has none. The answer is one of these for each, and after each
 * its stack: lines for sites_resolve(), innermost first. */
struct thread_state {
    struct shared_state shared;
    int peer, pid;
    int64_t early_bytes, early_budget;
    size_t stack_bytes;
};

/* The answer to QUESTION_ACTIVITY. */
struct rank_motion {
    uint64_t activity, polls;
    bool blocked;
};

/* Call it on the thread that starts MPI. */
void state_start(void);

/* Call it on the thread that waits, so that any other can tell its stack. */
struct wait;
void state_note_stack(struct wait *wait);

struct rank_motion state_motion(void);

/* Whether this rank has been asked for its part in the report of a deadlock of the whole job. */
bool state_deadlock_reported(void);
