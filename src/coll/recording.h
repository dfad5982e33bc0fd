/* A non-blocking or persistent collective: a recorded schedule, and the request that replays it on
 * whichever thread makes progress. It keeps its communicator, operation and datatypes alive. */
#pragma once

#include "coll/schedule.h"

struct recording {
    struct request request;
    struct join join;
    struct comm *comm;
    struct send_input *inputs;
    struct receive_output *outputs; /* under WEIR_CHECK */
    struct call
        start; /* under WEIR_CHECK, the call that started it, until the inputs are checked */
    struct recorded_stage *stage; /* the one that it has reached and not finished, or NULL */
    struct step *steps;
    int64_t step_count, step_room, next_step;
    bool has_derived_types;
    struct schedule schedule;
    /* Enough for a small collective among few ranks, which then allocates nothing. */
    struct step first_steps[8];
    char first_scratch[8 * CACHE_LINE];
};

struct recording *recording_new(struct comm *comm, bool persistent);

/* The caller fills in the step. */
struct step *recording_add(struct recording *recording, int kind);

/* After the last step. A request that is not persistent then starts. */
struct request *recording_finish(struct recording *recording);
