#include "coll/node/stage.h"

#include "coll/recording.h"

void stage_state(struct schedule *schedule, struct node_stage *stage, size_t bytes,
                 stage_advancer *advance, struct datatype *one, struct datatype *other)
{
    if (!schedule->recording) {
        if (unlikely(stage->arena->given_up))
            schedule_fail(schedule, arena_refusal(stage->arena));
        else if (unlikely(stage_run(stage, advance) != MPI_SUCCESS))
            schedule_fail(schedule, stage->error);
        return;
    }
    struct recorded_stage *recorded = schedule_scratch(schedule, sizeof *recorded);
    *recorded = (struct recorded_stage){
        .recording = schedule->record, .advance = advance, .types = {one, other}};
    recorded->stage = memcpy(schedule_scratch(schedule, (int64_t)bytes), stage, bytes);
    list_append(&stage->arena->stages, &recorded->link);
    recording_add(schedule->record, STEP_STAGE)->stage = recorded;
}

/* A task whose stage is first in line may still be in a round of messages, which then posts it. */
void stages_rouse(struct arena *arena)
{
    if (list_empty(&arena->stages))
        return;
    struct recorded_stage *first = CONTAINER_OF(arena->stages.first, struct recorded_stage, link);
    if (first->recording->stage == first)
        task_post(&first->recording->join.task);
}

bool stage_resume(struct recorded_stage *recorded)
{
    struct node_stage *stage = recorded->stage;
    struct arena *arena = stage->arena;
    if (arena->stages.first != &recorded->link)
        return false;
    enum stage_progress progress = arena->given_up ? STAGE_BLOCKED : recorded->advance(stage);
    bool waits = progress == STAGE_BLOCKED && (arena->given_up || arena_watch(arena));
    int refusal = waits ? arena_refusal(arena) : MPI_SUCCESS;
    if (unlikely(refusal)) {
        task_cancel(&recorded->recording->join.task); /* giving up has roused it */
        stage->error = refusal;
        progress = STAGE_FINISHED;
    }
    if (progress == STAGE_FINISHED)
        list_remove(&arena->stages, &recorded->link);
    if (unlikely(stage->error))
        schedule_fail(&recorded->recording->schedule, stage->error);
    if (progress != STAGE_BLOCKED || !waits)
        stages_rouse(arena);
    return progress == STAGE_FINISHED;
}

int arena_refuse_size(const struct arena *arena, int seat, int64_t total, int64_t expected)
{
    return schedule_refuse_length(team_member(arena->team, seat), expected,
                                  &(struct request){.bytes = total},
                                  total > expected ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
}

/* A slice at a time, so that the partial results stay in the nearest cache and `out` is written
 * only once. */
void reducer_apply_many(struct reducer reducer, const char *const *operands, int count, char *out,
                        int64_t bytes)
{
    _Alignas(CACHE_LINE) char partial[8 * KIB];
    for (int64_t at = 0; at < bytes; at += (int64_t)sizeof partial) {
        int64_t slice = MIN(bytes - at, (int64_t)sizeof partial);
        for (int i = count - 2; i >= 0; i--)
            op_combine_bytes(reducer.op, operands[i] + at,
                             i == count - 2 ? operands[i + 1] + at : partial,
                             i ? partial : out + at, slice, reducer.type);
    }
}
