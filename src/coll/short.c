#include "coll/short.h"

#include "coll/node/stage.h"

struct short_call {
    _Alignas(CACHE_LINE) char memory[SCRATCH_STACK_BYTES];
    struct schedule schedule;
};

/* A communicator runs one blocking collective at a time, so this may use its team uncopied. */
ALWAYS_INLINE const struct team *short_begin(struct short_call *call, struct comm *comm,
                                             bool synchronizes)
{
    struct collective_state *state = team_state(comm);
    state->everyone.tag = team_next_tag(comm, FORM_BLOCKING);
    schedule_init(&call->schedule, comm, call->memory, sizeof call->memory);
    call->schedule.exact = true;
    if (likely(state->host.node))
        node_enter(state->host.node, &call->schedule, FORM_BLOCKING, state->everyone.tag,
                   synchronizes);
    return &state->everyone;
}

static OUT_OF_LINE int reduce_by_schedule(struct short_reduction reduction, int root,
                                          struct comm *comm)
{
    struct short_call call;
    const struct team *team = short_begin(&call, comm, root == ROOT_EVERYONE);
    call.schedule.op = reduction.op;
    call.schedule.type = reduction.op ? reduction.type : datatype_predefined(MPI_BYTE);
    call.schedule.signals = !reduction.op;
    if (root == ROOT_EVERYONE)
        plan_allreduce(&call.schedule, team, reduction.operands);
    else
        plan_reduce(&call.schedule, team, root, reduction.operands);
    return schedule_close(&call.schedule);
}

ALWAYS_INLINE int reduce_to(const struct short_reduction *reduction, int root, struct comm *comm)
{
    const struct operands *operands = &reduction->operands;
    int64_t bytes = operands->count ? operands->count * reduction->type->size : 0;
    struct node *node =
        node_for_one_step(comm, root == ROOT_EVERYONE ? NODE_ALLREDUCE : NODE_REDUCE, bytes);
    if (unlikely(!node))
        return reduce_by_schedule(*reduction, root, comm);
    return node_combine_at_once(node, root, (struct reducer){reduction->op, reduction->type},
                                operands->input, operands->output, bytes);
}

int short_barrier(struct comm *comm)
{
    return reduce_to(&(struct short_reduction){0}, ROOT_EVERYONE, comm);
}

static OUT_OF_LINE int bcast_by_schedule(void *buffer, int64_t bytes, int root, struct comm *comm)
{
    struct short_call call;
    const struct team *team = short_begin(&call, comm, false);
    plan_bcast(&call.schedule, team, root, data_of_bytes(buffer, bytes));
    return schedule_close(&call.schedule);
}

int short_bcast(void *buffer, int64_t bytes, int root, struct comm *comm)
{
    struct node *node = node_for_one_step(comm, NODE_BCAST, bytes);
    return likely(node) ? node_spread_at_once(node, root, buffer, bytes)
                        : bcast_by_schedule(buffer, bytes, root, comm);
}

SHORT_PATH bool short_exchange(enum collective_kind kind, const void *send, void *receive,
                               int64_t bytes, int root, struct comm *comm, int *error)
{
    struct node *node = node_for_one_step(comm, node_work_of(kind), bytes);
    if (node)
        *error = node_exchange_at_once(node, kind, root, send, receive, bytes);
    return node;
}

int short_reduce(const struct short_reduction *reduction, int root, struct comm *comm)
{
    return reduce_to(reduction, root, comm);
}

int short_allreduce(const struct short_reduction *reduction, struct comm *comm)
{
    return reduce_to(reduction, ROOT_EVERYONE, comm);
}
