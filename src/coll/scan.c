/* Prefix reductions. */
#include "coll/fold.h"

/* After the round at `distance`, `running` covers our rank and the 2 * distance - 1 before it. */
static void scan_doubling(struct schedule *schedule, const struct team *team,
                          struct operands operands, bool inclusive)
{
    int rank = team->rank;
    int64_t count = operands.count;
    struct data result = operand_data(schedule, operands.output, count);
    const char *running = operands.input;
    char *kept = inclusive ? operands.output : operand_allocate(schedule, count);
    char *arrived = operand_allocate(schedule, count);
    for (int64_t distance = 1; distance < team->size; distance *= 2) {
        bool receiving = distance <= rank;
        bool direct = distance == 1 && operands.output != operands.input &&
                      (!inclusive || operands_divisible(schedule));
        char *landing = direct ? operands.output : arrived;
        if (receiving)
            schedule_receive(schedule, team, rank - (int)distance,
                             operand_data(schedule, landing, count));
        if (rank + distance < team->size)
            schedule_send(schedule, team, rank + (int)distance,
                          operand_data(schedule, running, count));
        if (inclusive && rank == 0) { /* while the first message is on its way */
            schedule_copy(schedule, result, operand_data(schedule, running, count));
            running = operands.output;
        }
        schedule_wait(schedule);
        if (!receiving)
            continue;
        if (inclusive || rank + 2 * distance < team->size) {
            schedule_combine(schedule, landing, running, kept, count);
            running = kept;
        }
        if (!inclusive && distance == 1)
            schedule_copy(schedule, result, operand_data(schedule, landing, count));
        else if (!inclusive)
            schedule_combine(schedule, landing, operands.output, operands.output, count);
    }
    if (inclusive)
        schedule_copy(schedule, result, operand_data(schedule, running, count));
}

/* Leaders scan their hosts' totals, and each host puts what comes before it in front of its own
 * scan. */
static void scan_by_host(struct schedule *schedule, const struct team *team,
                         struct operands operands, bool inclusive)
{
    struct levels levels = team_levels(team, 0);
    int64_t count = operands.count;
    char *before = operand_allocate(schedule, count);
    plan_reduce(schedule, &levels.host, 0, (struct operands){operands.input, before, count});
    if (levels.leading)
        scan_doubling(schedule, &levels.leaders, (struct operands){before, before, count}, false);
    scan_doubling(schedule, &levels.host, operands, inclusive);
    if (levels.leaders.rank == 0)
        return;
    plan_bcast(schedule, &levels.host, 0, operand_data(schedule, before, count));
    if (levels.leading && !inclusive)
        schedule_copy(schedule, operand_data(schedule, operands.output, count),
                      operand_data(schedule, before, count));
    else
        schedule_combine(schedule, before, operands.output, operands.output, count);
}

void plan_scan(struct schedule *schedule, const struct team *team, struct operands operands,
               bool inclusive)
{
    if (team->hosts && placement_consecutive(team->hosts))
        scan_by_host(schedule, team, operands, inclusive);
    else
        scan_doubling(schedule, team, operands, inclusive);
}
