/* Reduction to all ranks, and the barrier, which is that of nothing. Where several ranks work out
 * the same result they combine the same operands in the same order, so they get the same bits. */
#include "coll/node/levels.h"

/* Every rank sends its vector to every other. */
static void allreduce_flat(struct schedule *schedule, const struct team *team,
                           struct operands operands)
{
    int64_t each = operands_per_round(schedule, team, team->size, operands.count);
    struct fold fold;
    fold_open(schedule, &fold, team, NULL, team->size, team->rank, each);
    int64_t done = 0;
    do {
        struct operands part = operands_part(schedule, operands, done, each);
        struct data own = operand_data(schedule, part.input, part.count);
        fold_receive(schedule, &fold, part);
        for (int peer = team->rank + 1; peer < team->size; peer++)
            schedule_send(schedule, team, peer, own);
        for (int peer = 0; peer < team->rank; peer++)
            schedule_send(schedule, team, peer, own);
        schedule_wait(schedule);
        fold_combine(schedule, &fold);
        done += each;
    } while (done < operands.count);
}

/* A butterfly needs a power of two of ranks. The first `extra` pairs of ranks act as one, through
 * their odd member. */
struct butterfly {
    const struct team *team;
    int size, extra, place;
    int pair[2];
    struct fold fold;
};

static int butterfly_partner(const struct butterfly *butterfly, int distance)
{
    int place = butterfly->place ^ distance;
    return place < butterfly->extra ? 2 * place + 1 : place + butterfly->extra;
}

/* Combines the partner's operand with `kept`, and sends it `given` unless that is NULL. */
static void butterfly_meet(struct schedule *schedule, struct butterfly *butterfly, int partner,
                           struct operands kept, const struct operands *given)
{
    const struct team *team = butterfly->team;
    butterfly->pair[0] = MIN(partner, team->rank);
    butterfly->pair[1] = MAX(partner, team->rank);
    butterfly->fold.own = partner < team->rank;
    fold_receive(schedule, &butterfly->fold, kept);
    if (given)
        schedule_send(schedule, team, partner, operand_data(schedule, given->input, given->count));
    schedule_wait(schedule);
    fold_combine(schedule, &butterfly->fold);
}

static void butterfly_whole(struct schedule *schedule, struct butterfly *butterfly,
                            struct operands operands)
{
    for (int distance = 1; distance < butterfly->size; distance *= 2) {
        butterfly_meet(schedule, butterfly, butterfly_partner(butterfly, distance), operands,
                       &operands);
        operands.input = operands.output;
    }
}

/* Partners halve what they answer for at each level, and then pass the results back. */
static void butterfly_halving(struct schedule *schedule, struct butterfly *butterfly,
                              struct operands operands)
{
    struct operands halves[31][2];
    int level = 0;
    for (; 1 << level < butterfly->size; level++) {
        int side = butterfly->place >> level & 1;
        int64_t half = (operands.count + 1) / 2;
        halves[level][0] = operands_part(schedule, operands, 0, half);
        halves[level][1] = operands_part(schedule, operands, half, half);
        operands = halves[level][side];
        butterfly_meet(schedule, butterfly, butterfly_partner(butterfly, 1 << level), operands,
                       &halves[level][!side]);
        operands.input = operands.output;
    }
    while (level-- > 0) {
        int side = butterfly->place >> level & 1;
        int partner = butterfly_partner(butterfly, 1 << level);
        const struct operands *ours = &halves[level][side];
        const struct operands *theirs = &halves[level][!side];
        schedule_receive(schedule, butterfly->team, partner,
                         operand_data(schedule, theirs->output, theirs->count));
        schedule_send(schedule, butterfly->team, partner,
                      operand_data(schedule, ours->output, ours->count));
        schedule_wait(schedule);
    }
}

static void allreduce_butterfly(struct schedule *schedule, const struct team *team,
                                struct operands operands, bool halving)
{
    struct butterfly butterfly = {.team = team, .size = 1};
    while (butterfly.size <= team->size / 2)
        butterfly.size *= 2;
    butterfly.extra = team->size - butterfly.size;
    int rank = team->rank;
    bool paired = rank < 2 * butterfly.extra;
    struct data result = operand_data(schedule, operands.output, operands.count);
    if (paired && rank % 2 == 0) {
        schedule_send(schedule, team, rank + 1,
                      operand_data(schedule, operands.input, operands.count));
        schedule_wait(schedule);
        schedule_receive(schedule, team, rank + 1, result);
        schedule_wait(schedule);
        return;
    }
    butterfly.place = paired ? rank / 2 : rank - butterfly.extra;
    fold_open(schedule, &butterfly.fold, team, butterfly.pair, 2, 0,
              halving && !paired ? (operands.count + 1) / 2 : operands.count);
    if (paired) {
        butterfly_meet(schedule, &butterfly, rank - 1, operands, NULL);
        operands.input = operands.output;
    }
    if (halving)
        butterfly_halving(schedule, &butterfly, operands);
    else
        butterfly_whole(schedule, &butterfly, operands);
    if (paired) {
        schedule_send(schedule, team, rank - 1, result);
        schedule_wait(schedule);
    }
}

static void allreduce_within(struct schedule *schedule, const struct team *team,
                             struct operands operands)
{
    int64_t bytes = operand_bytes(schedule, operands.count);
    bool divisible = operands_divisible(schedule);
    bool small_for_few =
        team->size == 2 ? bytes <= SHARES_PAIR_BYTES : bytes * (team->size - 2) <= SHARES_FEW_BYTES;
    if (likely(team->few && small_for_few)) {
        allreduce_flat(schedule, team, operands);
    } else if (team->few && divisible) {
        plan_reduce_by_shares(schedule, team, ROOT_EVERYONE, operands);
    } else if (team->oversubscribed && bytes <= SHARES_MANY_BYTES) {
        plan_reduce(schedule, team, 0, operands);
        plan_bcast(schedule, team, 0, operand_data(schedule, operands.output, operands.count));
    } else {
        allreduce_butterfly(schedule, team, operands, divisible && bytes > SHARES_MANY_BYTES);
    }
}

static void allreduce_by_host(struct schedule *schedule, const struct team *team,
                              struct operands operands)
{
    struct levels levels = team_levels(team, 0);
    plan_reduce(schedule, &levels.host, 0, operands);
    operands.input = operands.output;
    if (levels.leading)
        allreduce_within(schedule, &levels.leaders, operands);
    plan_bcast(schedule, &levels.host, 0, operand_data(schedule, operands.output, operands.count));
}

void plan_allreduce(struct schedule *schedule, const struct team *team, struct operands operands)
{
    if (operands_go_by_host(schedule, team))
        allreduce_by_host(schedule, team, operands);
    else if (!node_reduce(schedule, team, ROOT_EVERYONE, operands))
        allreduce_within(schedule, team, operands);
}
