/* Schedules: the steps that one rank takes in a collective. An algorithm states them in order, once
 * for all three forms. A blocking collective takes each step as it is stated, so it builds nothing;
 * the other forms record the steps, and a task replays them.
 *
 * Sends and receives only start; schedule_wait() ends a round, and until then their buffers belong
 * to them. Two ranks state the messages between them in the same order. A message of no bytes is
 * left out on both sides. A failed step is remembered and the rest still run, so that no peer is
 * left waiting. After a death the sends among them carry only word of that: see p2p/trouble.h. */
#pragma once

#include "base/error.h"
#include "coll/scratch.h"
#include "coll/team.h"
#include "coll/tuning.h"
#include "datatype/op.h"

struct arena;
struct recorded_stage;
struct schedule;

/* Returns false to skip the rest of the schedule. */
typedef bool schedule_hook(struct schedule *schedule, void *argument);

struct step_message {
    struct route route;
    struct data data;
};

struct step {
    enum {
        STEP_SEND,
        STEP_RECEIVE,
        STEP_WAIT,
        STEP_COPY,
        STEP_COMBINE,
        STEP_HOOK,
        STEP_STAGE
    } kind;
    union {
        struct step_message message;
        struct {
            struct data to, from;
        } copy;
        struct {
            const char *left, *right;
            char *out;
            int64_t count;
        } combine;
        struct {
            schedule_hook *run;
            void *argument;
        } hook;
        struct recorded_stage *stage;
    };
};

/* A send or receive of this round that is not known to be done. */
struct pending {
    struct request *request;
    int64_t expected; /* bytes; negative for a send */
    int source;
};

enum { PENDING_INLINE = 2 * FEW_RANKS };

struct schedule {
    bool recording;
    bool stopped;  /* by a hook */
    bool signals;  /* messages of no bytes are sent after all */
    bool exact;    /* a message that is too short is an error too */
    bool has_lazy; /* `lazy` is a receive that schedule_wait() will make, without a request */
    int error;
    char *words; /* of `error` */
    struct comm *comm;
    struct op *op;         /* of a reduction */
    struct datatype *type; /* of its operands */
    struct arena *arena;   /* NULL unless stages may run on it */
    uint64_t round;        /* the first of the next stage */
    struct scratch scratch;
    int pending_count, pending_room;
    struct pending *pending;
    struct recording *record;
    struct step_message lazy;
    struct pending pending_inline[PENDING_INLINE];
};

/* Leaves the large members untouched, since this is on the path of every small collective. */
static inline void schedule_init(struct schedule *schedule, struct comm *comm, void *memory,
                                 int64_t bytes)
{
    schedule->comm = comm;
    schedule->recording = schedule->stopped = schedule->signals = false;
    schedule->exact = schedule->has_lazy = false;
    schedule->error = MPI_SUCCESS;
    schedule->words = NULL;
    schedule->arena = NULL;
    schedule->scratch = (struct scratch){.next = memory, .room = bytes};
    schedule->pending_count = 0;
    schedule->pending_room = PENDING_INLINE;
    schedule->pending = schedule->pending_inline;
}

/* Stating steps. Ranks are the team's. */

void schedule_send(struct schedule *schedule, const struct team *team, int to, struct data data);
void schedule_receive(struct schedule *schedule, const struct team *team, int from,
                      struct data data);
void schedule_wait(struct schedule *schedule);

/* Does nothing if the two are the same memory. */
void schedule_copy(struct schedule *schedule, struct data to, struct data from);

/* out = left op right. `out` may be either operand; if it is `left`, a user-defined operation
 * overwrites `right` too. */
void schedule_combine(struct schedule *schedule, const char *left, const char *right, char *out,
                      int64_t count);
void schedule_call(struct schedule *schedule, schedule_hook *run, void *argument);

/* Memory that lasts as long as the schedule. */
static inline void *schedule_scratch(struct schedule *schedule, int64_t bytes)
{
    return scratch_take(&schedule->scratch, bytes);
}

/* Taking steps, for whoever runs a schedule. */

/* Any step but STEP_WAIT and STEP_STAGE. */
void schedule_take_step(struct schedule *schedule, const struct step *step);

/* Frees the round's requests, which are all done, and notes their errors. */
void schedule_end_round(struct schedule *schedule);

/* Keeps the first error with its words: `schedule_fail(schedule, fail(...))`. */
COLD void schedule_fail(struct schedule *schedule, int error);

/* The kept error, with its words recorded on this thread. */
COLD int schedule_error(const struct schedule *schedule);

/* Ends a schedule whose steps were taken as they were stated, and returns its error. */
static inline int schedule_close(struct schedule *schedule)
{
    int error = unlikely(schedule->error) ? schedule_error(schedule) : MPI_SUCCESS;
    scratch_release(&schedule->scratch);
    return error;
}

/* The error of a receive that failed with `error`, or that got fewer bytes than `expected`. */
COLD int schedule_refuse_length(int source, int64_t expected, const struct request *outcome,
                                int error);
