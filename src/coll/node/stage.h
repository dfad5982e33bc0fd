/* Stages: the parts of a collective that run in an arena. A stage advances a step at a time and
 * never waits, so one description serves a blocking call, which waits between the steps, and a
 * non-blocking one, whose task returns to the engine. */
#pragma once

#include "coll/fold.h"
#include "coll/node/hierarchy.h"
#include "coll/node/node.h"

enum stage_progress { STAGE_BLOCKED, STAGE_STEPPED, STAGE_FINISHED };

/* The start of each kind of stage's own structure. A blocking call passes its address to nothing
 * that is not inlined, so that it can stay in registers. */
struct node_stage {
    struct arena *arena;
    uint64_t round; /* of this step */
    int heard;      /* how many of the posts that this step needs are known to be there */
    int error;      /* the first, with its words recorded */
    bool swaps;     /* it uses the swap buffers */
    bool posted;    /* this step's own post is made */
    bool cut_short; /* ranks disagree on the size, so this step is the last */
};

typedef enum stage_progress stage_advancer(struct node_stage *stage);

/* A stage of a non-blocking collective. */
struct recorded_stage {
    struct link link; /* in the arena's stages */
    struct recording *recording;
    stage_advancer *advance;
    struct node_stage *stage;
    struct datatype *types[2]; /* for the recording to keep alive */
};

ALWAYS_INLINE struct node_stage stage_at(struct arena *arena, uint64_t round)
{
    return (struct node_stage){.arena = arena, .round = round};
}

/* Takes one step, waiting as long as that needs. Returns whether it was the last. */
ALWAYS_INLINE bool stage_take_step(struct node_stage *stage, stage_advancer *advance)
{
    enum stage_progress progress;
    while ((progress = advance(stage)) == STAGE_BLOCKED) {
        int error = arena_wait(stage->arena);
        if (unlikely(error != MPI_SUCCESS)) {
            stage->error = error;
            return true;
        }
    }
    return progress == STAGE_FINISHED;
}

/* Returns the stage's error. */
ALWAYS_INLINE int stage_run(struct node_stage *stage, stage_advancer *advance)
{
    while (!stage_take_step(stage, advance))
        continue;
    return stage->error;
}

/* States a stage, whose own structure has `bytes`, to a schedule. It may use these datatypes. */
void stage_state(struct schedule *schedule, struct node_stage *stage, size_t bytes,
                 stage_advancer *advance, struct datatype *one, struct datatype *other);

/* Advances a recorded stage. Until it returns true, the recording's task will be posted again. */
bool stage_resume(struct recorded_stage *recorded);

/* Posts the task whose turn it is in this arena, if there is one. */
void stages_rouse(struct arena *arena);

/* The arena's functions for this step, in whichever buffers the stage uses. */

ALWAYS_INLINE char *stage_reserve(const struct node_stage *stage, int64_t bytes,
                                  struct seats readers)
{
    return stage->swaps ? swap_reserve(stage->arena, bytes)
                        : arena_reserve(stage->arena, stage->round, bytes, readers);
}

ALWAYS_INLINE void stage_publish(const struct node_stage *stage, const char *post, int64_t total,
                                 struct seats readers)
{
    if (stage->swaps)
        swap_publish(stage->arena, stage->round, post, total);
    else
        arena_publish(stage->arena, stage->round, post, total, readers);
}

ALWAYS_INLINE struct arena_post stage_read(const struct node_stage *stage, int seat, uint64_t round)
{
    return stage->swaps ? swap_read(stage->arena) : arena_read(stage->arena, seat, round);
}

/* Whether all of `writers` have posted in `round`. */
ALWAYS_INLINE bool stage_hear(struct node_stage *stage, struct seats writers, uint64_t round)
{
    if (stage->swaps)
        return swap_has_posted(stage->arena, round);
    for (; stage->heard < writers.count; stage->heard++)
        if (!arena_has_posted(stage->arena, writers.list[stage->heard], round))
            return false;
    return true;
}

/* Ends a step that has read all it will of the rounds up to `read`. */
ALWAYS_INLINE enum stage_progress stage_step(struct node_stage *stage, uint64_t read, bool last)
{
    last |= stage->cut_short;
    if (stage->swaps)
        swap_turn(stage->arena);
    else
        arena_release(stage->arena, last ? stage->round | (ROUNDS_A_STAGE - 1) : read);
    if (last)
        return STAGE_FINISHED;
    stage->round++;
    stage->heard = 0;
    stage->posted = false;
    return STAGE_STEPPED;
}

/* Every seat has entered this collective, and so has read all our posts of earlier ones. */
ALWAYS_INLINE void stage_met_everyone(const struct node_stage *stage)
{
    uint64_t first = stage->round - stage->round % ROUNDS_A_COLLECTIVE;
    stage->arena->reclaimed = MAX(stage->arena->reclaimed, first - 1);
}

COLD int arena_refuse_size(const struct arena *arena, int seat, int64_t total, int64_t expected);

/* Fails the stage, because a seat has a block of `total` bytes where we expect `expected`. */
ALWAYS_INLINE void stage_refuse_size(struct node_stage *stage, int seat, int64_t total,
                                     int64_t expected)
{
    if (stage->error == MPI_SUCCESS)
        stage->error = arena_refuse_size(stage->arena, seat, total, expected);
}

/* Copying to and from posts. `offset` is in the packed form of `data`. */

ALWAYS_INLINE void post_fill(const struct node_stage *stage, char *post, struct data data,
                             int64_t offset, int64_t bytes)
{
    arena_effort.bytes_copied += bytes;
    if (stage->swaps || bytes < STREAMING_LEAST)
        WORK(work_of_moving(&data), -1, bytes, data_pack(&data, offset, post, bytes));
    else
        WORK(work_of_moving(&data), -1, bytes,
             post_stores_fill(&stage->arena->stores, post, data, offset, bytes));
}

ALWAYS_INLINE void post_take(const char *post, struct data data, int64_t offset, int64_t bytes)
{
    arena_effort.bytes_copied += bytes;
    if (data.type || bytes < STREAMING_LEAST)
        WORK(work_of_moving(&data), -1, bytes, data_unpack(&data, offset, post, bytes));
    else
        WORK(WORK_COPYING, -1, bytes,
             copy_from_afar(address_add(data.base, offset), post, (size_t)bytes));
}

/* The bytes of a block of `total` that lie in the piece from `offset`, of at most `piece`. */
static inline int64_t piece_bytes(int64_t total, int64_t offset, int64_t piece)
{
    return MAX(MIN(total - offset, piece), 0);
}

/* A predefined operation on a dense predefined type. */
struct reducer {
    const struct op *op;
    const struct datatype *type;
};

/* out = operands[0] op (operands[1] op ...), as fold_combine() does it. `out` may be an operand. */
void reducer_apply_many(struct reducer reducer, const char *const *operands, int count, char *out,
                        int64_t bytes);

ALWAYS_INLINE void reducer_apply(struct reducer reducer, const char *const *operands, int count,
                                 char *out, int64_t bytes)
{
    if (!bytes)
        return;
    if (count == 2)
        WORK(WORK_REDUCING, -1, bytes,
             op_combine_bytes(reducer.op, operands[0], operands[1], out, bytes, reducer.type));
    else
        WORK(WORK_REDUCING, -1, bytes, reducer_apply_many(reducer, operands, count, out, bytes));
}

/* The stages. Each has a second way in, for a blocking call on a communicator that is one circle
 * and for data that fits in one post. That is the same code with more of it known, and it returns
 * the error. */

/* Passes `data` from the seat `parent`, or from us if that is -1, to `children`. */
void node_spread(struct schedule *schedule, int parent, struct seats children, struct data data);
int node_spread_at_once(struct node *node, int root, void *buffer, int64_t bytes);

/* Reduces within a circle, to its head or to all of it. The stage's number is the circle's level.
 */
void node_combine(struct schedule *schedule, const struct circle *circle, struct operands operands,
                  bool to_all);
int node_combine_at_once(struct node *node, int root, struct reducer reducer, const void *input,
                         void *output, int64_t bytes);

/* Runs a gather, scatter, allgather, all-to-all or reduce-scatter of a whole communicator in its
 * arena. Returns false, having done nothing, if messages are to do it. */
bool node_exchange(struct schedule *schedule, const struct team *team,
                   const struct collective *call);
int node_exchange_at_once(struct node *node, enum collective_kind kind, int root, const void *send,
                          void *receive, int64_t bytes);
