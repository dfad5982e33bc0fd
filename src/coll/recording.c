#include "coll/recording.h"

#include "base/pool.h"
#include "coll/inputs.h"
#include "coll/node/stage.h"
#include "coll/outputs.h"
#include "comm/fault/trouble.h"
#include "comm/session.h"

#include <stdlib.h>

enum { RECORDINGS_KEPT = 32 };
static struct pool recording_pool;

static struct recording *recording_of(struct request *request)
{
    return CONTAINER_OF(request, struct recording, request);
}

/* Whether the round is over; if not, the task is posted when it is. */
static bool round_over(struct recording *recording)
{
    struct schedule *schedule = &recording->schedule;
    for (int i = 0; i < schedule->pending_count; i++)
        request_join(schedule->pending[i].request, &recording->join);
    return recording->join.unfinished == 0;
}

/* Requests join only when a round waits, so nothing can post the task while a user-defined
 * operation has the lock released. */
static void advance(struct task *task)
{
    struct recording *recording = CONTAINER_OF(task, struct recording, join.task);
    struct schedule *schedule = &recording->schedule;
    schedule_end_round(schedule);
    while (recording->next_step < recording->step_count && !schedule->stopped) {
        const struct step *step = &recording->steps[recording->next_step];
        if (step->kind == STEP_STAGE) {
            recording->stage = step->stage;
            if (!stage_resume(step->stage))
                return;
            recording->stage = NULL;
        }
        recording->next_step++;
        if (step->kind == STEP_WAIT && !round_over(recording))
            return;
        if (step->kind == STEP_WAIT)
            schedule_end_round(schedule);
        else if (step->kind != STEP_STAGE)
            schedule_take_step(schedule, step);
    }
    if (unlikely(recording->outputs))
        receive_outputs_note(recording->outputs);
    recording->request.error = schedule->error;
    request_complete(&recording->request);
}

static int recording_start(struct request *request)
{
    struct recording *recording = recording_of(request);
    request_activate(request);
    recording->next_step = 0;
    recording->schedule.stopped = false;
    recording->schedule.error = MPI_SUCCESS;
    if (unlikely(settings.check)) {
        recording->start = current_call;
        receive_outputs_note(recording->outputs);
    }
    if (unlikely(recording->comm->revoked))
        schedule_fail(&recording->schedule, comm_trouble(recording->comm));
    inputs_read(recording->inputs);
    advance(&recording->join.task);
    return MPI_SUCCESS;
}

static void recording_blocker(struct request *request, struct blocker *blocker)
{
    const struct recording *recording = recording_of(request);
    if (recording->stage) { /* the stage that is first in line in its arena holds it up */
        const struct arena *arena = recording->stage->stage->arena;
        recording = CONTAINER_OF(arena->stages.first, struct recorded_stage, link)->recording;
        if (recording->stage && !recording->join.task.posted) {
            arena_blocker(arena, blocker);
            return;
        }
    }
    const struct schedule *schedule = &recording->schedule;
    for (int i = 0; i < schedule->pending_count; i++) {
        struct request *part = schedule->pending[i].request;
        if (!part->done) {
            part->kind->blocker(part, blocker);
            return;
        }
    }
    *blocker = (struct blocker){.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
}

static int recording_outcome(struct request *request)
{
    struct recording *recording = recording_of(request);
    if (unlikely(recording->start.name)) {
        inputs_check(recording->inputs, &recording->start);
        receive_outputs_check(recording->outputs, &recording->start);
        recording->start.name = NULL;
    }
    return request->error ? schedule_error(&recording->schedule) : MPI_SUCCESS;
}

static void each_datatype(const struct recording *recording, void (*visit)(struct datatype *type))
{
    visit(recording->schedule.type);
    for (const struct send_input *input = recording->inputs; input; input = input->next)
        visit(input->given.type);
    for (const struct receive_output *output = recording->outputs; output; output = output->next)
        visit(output->block.type);
    for (int64_t i = 0; i < recording->step_count; i++) {
        const struct step *step = &recording->steps[i];
        if (step->kind == STEP_SEND || step->kind == STEP_RECEIVE) {
            visit(step->message.data.type);
        } else if (step->kind == STEP_COPY) {
            visit(step->copy.to.type);
            visit(step->copy.from.type);
        } else if (step->kind == STEP_STAGE) {
            visit(step->stage->types[0]);
            visit(step->stage->types[1]);
        }
    }
}

static void recording_destroy(struct request *request)
{
    struct recording *recording = recording_of(request);
    if (recording->has_derived_types)
        each_datatype(recording, datatype_release);
    op_release(recording->schedule.op);
    scratch_release(&recording->schedule.scratch);
    comm_release(recording->comm);
    if (recording->steps != recording->first_steps)
        free(recording->steps);
    if (recording_pool.count < RECORDINGS_KEPT)
        pool_give(&recording_pool, recording);
    else
        free(recording);
}

static const struct request_kind recording_kind = {
    .blocker = recording_blocker,
    .destroy = recording_destroy,
    .start = recording_start,
    .finish = recording_outcome,
    .must_be_waited_for = true,
};

struct recording *recording_new(struct comm *comm, bool persistent)
{
    struct recording *recording = pool_take(&recording_pool, sizeof *recording);
    request_init(&recording->request, &recording_kind);
    recording->request.persistent = persistent;
    recording->request.target = &comm->target;
    recording->join = (struct join){.task.run = advance};
    recording->comm = comm;
    comm_retain(comm);
    recording->stage = NULL;
    recording->inputs = NULL;
    recording->outputs = NULL;
    recording->start.name = NULL;
    recording->steps = recording->first_steps;
    recording->step_count = 0;
    recording->step_room = COUNT_OF(recording->first_steps);
    char *scratch =
        recording->first_scratch + (-(uintptr_t)recording->first_scratch & (CACHE_LINE - 1));
    schedule_init(&recording->schedule, comm, scratch,
                  sizeof recording->first_scratch - CACHE_LINE);
    recording->schedule.recording = true;
    recording->schedule.record = recording;
    return recording;
}

struct step *recording_add(struct recording *recording, int kind)
{
    if (unlikely(recording->step_count == recording->step_room)) {
        size_t bytes = (size_t)recording->step_room * sizeof(struct step);
        recording->steps = recording->steps == recording->first_steps
                               ? memcpy(memory_allocate(2 * bytes), recording->steps, bytes)
                               : memory_resize(recording->steps, 2 * bytes);
        recording->step_room *= 2;
    }
    struct step *step = &recording->steps[recording->step_count++];
    step->kind = kind;
    return step;
}

struct request *recording_finish(struct recording *recording)
{
    struct op *op = recording->schedule.op;
    if (recording->has_derived_types)
        each_datatype(recording, datatype_retain);
    op_retain(op);
    recording->join.task.program_only =
        op && op->user_defined && !session_threads_multiple(recording->comm->group->session);
    if (!recording->request.persistent)
        recording_start(&recording->request);
    return &recording->request;
}
