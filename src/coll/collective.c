#include "coll/collective.h"

#include "coll/algorithms.h"
#include "coll/inputs.h"
#include "coll/node/stage.h"
#include "coll/outputs.h"
#include "coll/recording.h"
#include "comm/fault/trouble.h"

static struct operands operands_of(const struct collective *call)
{
    return (struct operands){call->send.base, call->receive.base, call->send.count};
}

static void plan_algorithm(struct schedule *schedule, const struct team *team,
                           const struct collective *call)
{
    enum collective_kind kind = call->kind;
    if (schedule->arena && team->node && node_exchange(schedule, team, call))
        return;
    if (kind >= COLLECTIVE_NEIGHBOR_ALLGATHER)
        plan_neighbourhood(schedule, team, call);
    else if (kind == COLLECTIVE_GATHER || kind == COLLECTIVE_GATHERV)
        plan_gather(schedule, team, call);
    else if (kind == COLLECTIVE_SCATTER || kind == COLLECTIVE_SCATTERV)
        plan_scatter(schedule, team, call);
    else if (kind == COLLECTIVE_ALLGATHER || kind == COLLECTIVE_ALLGATHERV)
        plan_allgather(schedule, team, call);
    else if (kind >= COLLECTIVE_ALLTOALL && kind <= COLLECTIVE_ALLTOALLW)
        plan_alltoall(schedule, team, call);
    else if (unlikely(call->comm->inter))
        plan_between_groups(schedule, team, call);
    else if (kind == COLLECTIVE_BARRIER || kind == COLLECTIVE_ALLREDUCE)
        plan_allreduce(schedule, team, operands_of(call));
    else if (kind == COLLECTIVE_BCAST || kind == COLLECTIVE_SHARE)
        plan_bcast(schedule, team, call->root, blocks_at(&call->receive, 0));
    else if (kind == COLLECTIVE_REDUCE)
        plan_reduce(schedule, team, call->root, operands_of(call));
    else if (kind == COLLECTIVE_SCAN || kind == COLLECTIVE_EXSCAN)
        plan_scan(schedule, team, operands_of(call), kind == COLLECTIVE_SCAN);
    else
        plan_reduce_scatter(schedule, team, call);
}

/* Whether no rank can finish the call before all have entered it. */
ALWAYS_INLINE bool synchronizes(const struct collective *call)
{
    enum collective_kind kind = call->kind;
    if (kind == COLLECTIVE_ALLREDUCE || kind == COLLECTIVE_ALLGATHER ||
        kind == COLLECTIVE_ALLTOALL || kind == COLLECTIVE_REDUCE_SCATTER_BLOCK)
        return call->receive.count && call->receive.type->size;
    return kind == COLLECTIVE_BARRIER;
}

ALWAYS_INLINE void plan(struct schedule *schedule, const struct collective *call, enum form form)
{
    if (unlikely(call->comm->revoked) && form == FORM_BLOCKING) {
        schedule_fail(schedule, comm_trouble(call->comm));
        return;
    }
    /* A check has to meet whatever the other ranks have started, in either form. */
    bool checked = unlikely(settings.check) && form == FORM_NONBLOCKING;
    struct team team = team_for_next_collective(call->comm, checked ? FORM_BLOCKING : form);
    struct datatype *type = call->send.type;
    schedule->op = call->op;
    schedule->type = type;
    if (unlikely(settings.check)) {
        plan_mismatch_check(schedule, &team, call, form);
        if (schedule->stopped)
            return;
        if (form != FORM_BLOCKING)
            receive_outputs_watch(schedule, call);
    }
    struct node *node = call->comm->collective->host.node;
    if (node)
        node_enter(node, schedule, form, team.tag, synchronizes(call));
    struct collective restated;
    if (form != FORM_BLOCKING) {
        restated = *call;
        schedule->record->inputs = inputs_open(schedule, &restated);
        call = &restated;
    }
    schedule->signals = call->kind == COLLECTIVE_BARRIER;
    schedule->exact = call->op || call->kind == COLLECTIVE_BCAST;
    if (call->op && unlikely(!type->predefined) && !call->op->user_defined && type->size)
        plan_in_elements(schedule, &team, call, plan_algorithm);
    else
        plan_algorithm(schedule, &team, call);
}

int collective_run(const struct collective *call)
{
    _Alignas(CACHE_LINE) char memory[SCRATCH_STACK_BYTES];
    struct schedule schedule;
    schedule_init(&schedule, call->comm, memory, sizeof memory);
    plan(&schedule, call, FORM_BLOCKING);
    return schedule_close(&schedule);
}

static bool has_derived_types(const struct blocks *blocks)
{
    return blocks->type ? !blocks->type->predefined : blocks->irregular != NULL;
}

struct request *collective_record(const struct collective *call, enum form form)
{
    struct recording *recording = recording_new(call->comm, form == FORM_PERSISTENT);
    recording->has_derived_types =
        has_derived_types(&call->send) || has_derived_types(&call->receive);
    plan(&recording->schedule, call, form);
    return recording_finish(recording);
}
