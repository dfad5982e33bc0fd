/* Broadcasts, barriers and reductions over an intercommunicator: each group works through its rank
 * 0, and one message crosses between them. */
#include "coll/fold.h"

static void swap_between_leaders(struct schedule *schedule, const struct team *remote,
                                 struct data out, struct data in)
{
    if (remote->rank != 0)
        return;
    schedule_receive(schedule, remote, 0, in);
    schedule_send(schedule, remote, 0, out);
    schedule_wait(schedule);
}

/* Returns where rank 0 has the result. */
static struct data reduce_to_leader(struct schedule *schedule, const struct team *local,
                                    const char *input, int64_t count)
{
    char *total = local->rank == 0 ? operand_allocate(schedule, count) : NULL;
    plan_reduce(schedule, local, 0, (struct operands){input, total, count});
    return operand_data(schedule, total, count);
}

static void plan_one_way(struct schedule *schedule, const struct team *remote,
                         const struct team *local, const struct collective *call)
{
    bool bcast = call->kind == COLLECTIVE_BCAST;
    struct data data = blocks_at(&call->receive, 0);
    if (call->root == ROOT_BESIDE)
        return;
    if (call->root == ROOT_HERE) {
        (bcast ? schedule_send : schedule_receive)(schedule, remote, 0, data);
        schedule_wait(schedule);
        return;
    }
    if (!bcast)
        data = reduce_to_leader(schedule, local, call->send.base, call->send.count);
    if (local->rank == 0) {
        (bcast ? schedule_receive : schedule_send)(schedule, remote, call->root, data);
        schedule_wait(schedule);
    }
    if (bcast)
        plan_bcast(schedule, local, 0, data);
}

void plan_between_groups(struct schedule *schedule, const struct team *remote,
                         const struct collective *call)
{
    struct comm *comm = call->comm;
    struct team local = team_for_next_collective(comm->local, remote->tag / TAGS_A_FORM);
    struct data result = blocks_at(&call->receive, 0);
    if (call->kind == COLLECTIVE_BCAST || call->kind == COLLECTIVE_REDUCE) {
        plan_one_way(schedule, remote, &local, call);
    } else if (call->kind == COLLECTIVE_SHARE) {
        struct data nothing = data_of_bytes(NULL, 0);
        bool ours = group_precedes(comm->group, comm->remote);
        swap_between_leaders(schedule, remote, ours ? result : nothing, ours ? nothing : result);
        plan_bcast(schedule, &local, 0, result);
    } else if (call->kind == COLLECTIVE_BARRIER || call->kind == COLLECTIVE_ALLREDUCE) {
        struct data total = reduce_to_leader(schedule, &local, call->send.base, call->send.count);
        swap_between_leaders(schedule, remote, total, result);
        plan_bcast(schedule, &local, 0, result);
    } else {
        int64_t count = reduce_scatter_count(call);
        struct data total = reduce_to_leader(schedule, &local, call->send.base, count);
        char *whole = local.rank == 0 ? operand_allocate(schedule, count) : NULL;
        swap_between_leaders(schedule, remote, total, operand_data(schedule, whole, count));
        plan_scatter_result(schedule, &local, call, whole);
    }
}
