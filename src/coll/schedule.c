#include "coll/schedule.h"

#include "coll/node/arena.h"
#include "coll/recording.h"
#include "p2p/trouble.h"

#include <stdio.h>

/* What this rank has is garbage from now on, so nothing more may leave it. */
static void schedule_give_up(struct schedule *schedule)
{
    for (const struct comm *part = schedule->comm; part; part = part->local)
        context_break(part->contexts[CONTEXT_COLLECTIVE], MPIX_ERR_PROC_FAILED);
    if (schedule->arena)
        arena_give_up(schedule->arena);
}

void schedule_fail(struct schedule *schedule, int error)
{
    if (error_is_fault(error))
        schedule_give_up(schedule);
    if (schedule->error != MPI_SUCCESS)
        return;
    enum { WORDS_BYTES = 512 };
    const char *words = error_words(error);
    if (!words)
        words = "the collective failed";
    if (!schedule->words)
        schedule->words = schedule_scratch(schedule, WORDS_BYTES);
    (void)snprintf(schedule->words, WORDS_BYTES, "%s", words);
    schedule->error = error;
}

int schedule_error(const struct schedule *schedule)
{
    return fail(schedule->error, "%s", schedule->words);
}

int schedule_refuse_length(int source, int64_t expected, const struct request *outcome, int error)
{
    if (error == MPI_ERR_TRUNCATE)
        return fail(error,
                    "rank %d sent more than the %lld bytes that this rank's count and datatype "
                    "describe; --check tells which arguments differ",
                    source, (long long)expected);
    if (error != MPI_SUCCESS)
        return error;
    return fail(MPI_ERR_OTHER,
                "rank %d sent %lld bytes where this rank's count and datatype describe %lld; "
                "--check tells which arguments differ",
                source, (long long)outcome->bytes, (long long)expected);
}

ALWAYS_INLINE void judge_receive(struct schedule *schedule, int source, int64_t expected,
                                 const struct request *outcome, int error)
{
    if (unlikely(error != MPI_SUCCESS || (outcome->bytes < expected && schedule->exact)))
        schedule_fail(schedule, schedule_refuse_length(source, expected, outcome, error));
}

static void pending_add(struct schedule *schedule, struct pending pending)
{
    if (unlikely(schedule->pending_count == schedule->pending_room)) {
        size_t bytes = (size_t)schedule->pending_count * sizeof pending;
        schedule->pending =
            memcpy(schedule_scratch(schedule, 2 * (int64_t)bytes), schedule->pending, bytes);
        schedule->pending_room *= 2;
    }
    schedule->pending[schedule->pending_count++] = pending;
}

ALWAYS_INLINE void start_send(struct schedule *schedule, const struct step_message *message)
{
    if (!p2p_try_send(&message->route, &message->data))
        pending_add(schedule, (struct pending){p2p_isend(&message->route, &message->data), -1, 0});
}

static void start_receive(struct schedule *schedule, const struct step_message *message)
{
    pending_add(schedule, (struct pending){p2p_ireceive(&message->route, &message->data),
                                           message->data.bytes, message->route.source});
}

void schedule_end_round(struct schedule *schedule)
{
    for (int i = 0; i < schedule->pending_count; i++) {
        const struct pending *pending = &schedule->pending[i];
        struct request *request = pending->request;
        judge_receive(schedule, pending->source, pending->expected, request,
                      unlikely(request->error) ? request_error(request) : MPI_SUCCESS);
        p2p_free(request);
    }
    schedule->pending_count = 0;
}

static void copy_now(struct schedule *schedule, const struct data *to, const struct data *from)
{
    if (unlikely(from->bytes > to->bytes))
        schedule_fail(schedule, fail(MPI_ERR_TRUNCATE,
                                     "this rank sends itself %lld bytes, but receives only %lld",
                                     (long long)from->bytes, (long long)to->bytes));
    data_copy(to, from);
}

static OUT_OF_LINE void combine_by_user(struct schedule *schedule, const char *left,
                                        const char *right, char *out, int64_t count)
{
    if (error_is_fault(schedule->error)) /* the program's function must not see garbage */
        return;
    struct data result = data_of(out, count, schedule->type);
    struct data operand = data_of(right, count, schedule->type);
    if (out != left && out != right)
        data_copy(&result, &operand);
    char *inout = out == left ? (char *)right : out;
    UNLOCKED(op_apply(schedule->op, left, inout, count, schedule->type));
    if (out == left)
        data_copy(&result, &operand);
}

ALWAYS_INLINE void combine_now(struct schedule *schedule, const char *left, const char *right,
                               char *out, int64_t count)
{
    if (unlikely(schedule->op->user_defined))
        combine_by_user(schedule, left, right, out, count);
    else
        WORK(WORK_REDUCING, -1, count * schedule->type->size,
             op_combine(schedule->op, left, right, out, count, schedule->type));
}

void schedule_take_step(struct schedule *schedule, const struct step *step)
{
    if (step->kind == STEP_SEND)
        start_send(schedule, &step->message);
    else if (step->kind == STEP_RECEIVE)
        start_receive(schedule, &step->message);
    else if (step->kind == STEP_COPY)
        copy_now(schedule, &step->copy.to, &step->copy.from);
    else if (step->kind == STEP_COMBINE)
        combine_now(schedule, step->combine.left, step->combine.right, step->combine.out,
                    step->combine.count);
    else if (!error_is_fault(schedule->error))
        schedule->stopped = !step->hook.run(schedule, step->hook.argument);
}

void schedule_send(struct schedule *schedule, const struct team *team, int to, struct data data)
{
    if (!data.bytes && !schedule->signals)
        return;
    struct step_message message = {
        comm_route_to(team->comm, CONTEXT_COLLECTIVE, team_member(team, to), team->tag), data};
    if (schedule->recording)
        recording_add(schedule->record, STEP_SEND)->message = message;
    else
        start_send(schedule, &message);
}

void schedule_receive(struct schedule *schedule, const struct team *team, int from,
                      struct data data)
{
    if (!data.bytes && !schedule->signals)
        return;
    if (schedule->has_lazy)
        start_receive(schedule, &schedule->lazy);
    schedule->lazy = (struct step_message){
        comm_route_from(team->comm, CONTEXT_COLLECTIVE, team_member(team, from), team->tag), data};
    if (schedule->recording) {
        recording_add(schedule->record, STEP_RECEIVE)->message = schedule->lazy;
        return;
    }
    schedule->has_lazy = data.bytes <= LAZY_RECEIVE_BYTES;
    if (!schedule->has_lazy)
        start_receive(schedule, &schedule->lazy);
}

void schedule_wait(struct schedule *schedule)
{
    if (schedule->recording) {
        recording_add(schedule->record, STEP_WAIT);
        return;
    }
    if (schedule->has_lazy) {
        const struct step_message *lazy = &schedule->lazy;
        struct request outcome;
        schedule->has_lazy = false;
        int error = p2p_receive(&lazy->route, &lazy->data, &outcome);
        judge_receive(schedule, lazy->route.source, lazy->data.bytes, &outcome, error);
    }
    if (!schedule->pending_count)
        return;
    for (int i = 0; i < schedule->pending_count; i++)
        if (!schedule->pending[i].request->done)
            request_wait(schedule->pending[i].request);
    schedule_end_round(schedule);
}

void schedule_copy(struct schedule *schedule, struct data to, struct data from)
{
    if (!from.bytes || (to.base == from.base && to.type == from.type))
        return;
    if (schedule->recording) {
        struct step *step = recording_add(schedule->record, STEP_COPY);
        step->copy.to = to;
        step->copy.from = from;
    } else {
        copy_now(schedule, &to, &from);
    }
}

void schedule_combine(struct schedule *schedule, const char *left, const char *right, char *out,
                      int64_t count)
{
    if (!count)
        return;
    if (schedule->recording)
        *recording_add(schedule->record, STEP_COMBINE) =
            (struct step){STEP_COMBINE, .combine = {left, right, out, count}};
    else
        combine_now(schedule, left, right, out, count);
}

void schedule_call(struct schedule *schedule, schedule_hook *run, void *argument)
{
    struct step step = {STEP_HOOK, .hook = {run, argument}};
    if (schedule->recording)
        *recording_add(schedule->record, STEP_HOOK) = step;
    else
        schedule_take_step(schedule, &step);
}
