/* A predefined operation on a derived datatype works on the one predefined type inside it. Ranks
 * may wrap that type differently, so the reduction is restated in its terms before anything is cut.
 */
#include "coll/fold.h"

static struct data elements_of(struct schedule *schedule, struct data data,
                               struct datatype *element, char **base)
{
    int64_t count = data.bytes / element->size;
    *base = !data.type && element->dense ? data.base : operand_allocate(schedule, count);
    return data_of(*base, count, element);
}

void plan_in_elements(struct schedule *schedule, const struct team *team,
                      const struct collective *call, planner *plan)
{
    struct datatype *type = call->send.type;
    struct datatype *element = datatype_element(type);
    int64_t each = type->size / element->size;
    struct collective restated = *call;
    schedule->type = restated.send.type = restated.receive.type = element;
    restated.send.count *= each;
    restated.receive.count *= each;

    struct irregular irregular = {0};
    if (call->send.irregular) {
        int64_t *counts = schedule_scratch(schedule, call->comm->size * (int64_t)sizeof *counts);
        for (int rank = 0; rank < call->comm->size; rank++)
            counts[rank] = each * blocks_count(&call->send, rank);
        irregular.counts = (struct numbers){counts, true};
        restated.send.irregular = &irregular;
    }

    int64_t given = call->root == ROOT_HERE ? 0 : call->send.count;
    if (collective_reduces_and_scatters(call->kind))
        given = reduce_scatter_count(call);
    struct data input = data_of(call->send.base, given, type);
    struct data output = data_of(call->receive.base, call->receive.count, type);
    schedule_copy(schedule, elements_of(schedule, input, element, &restated.send.base), input);
    if (given && call->send.base == call->receive.base)
        restated.receive.base = restated.send.base;
    else
        elements_of(schedule, output, element, &restated.receive.base);
    plan(schedule, team, &restated);
    schedule_copy(schedule, output, blocks_at(&restated.receive, 0));
}
