/* All-to-all exchanges, and those among neighbours. */
#include "coll/algorithms.h"

/* Ranks take their peers in an order in which each send meets its receive at the same distance, so
 * any window is safe and no rank is everyone's first. The groups of an intercommunicator count
 * around the larger of the two. */
void plan_exchange(struct schedule *schedule, const struct team *team, const struct blocks *send,
                   const struct blocks *receive)
{
    bool inter = team->comm->inter;
    int rank = team->rank;
    int around = inter ? MAX(team->size, team->comm->size) : team->size;
    int first = inter ? 0 : 1;
    do {
        int end = MIN(first + EXCHANGE_WINDOW, around);
        for (int distance = first; distance < end; distance++) {
            int from = rank - distance + (distance > rank ? around : 0);
            if (from < team->size)
                schedule_receive(schedule, team, from, blocks_at(receive, from));
        }
        for (int distance = first; distance < end; distance++) {
            int to = rank + distance - (rank + distance >= around ? around : 0);
            if (to < team->size)
                schedule_send(schedule, team, to, blocks_at(send, to));
        }
        if (!inter && end == around)
            schedule_copy(schedule, blocks_at(receive, rank), blocks_at(send, rank));
        schedule_wait(schedule);
        first = end;
    } while (first < around);
}

/* Ranks swap in pairs, each having set its block aside. */
static void alltoall_in_place(struct schedule *schedule, const struct team *team,
                              const struct blocks *blocks)
{
    int64_t largest = 1;
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank)
            largest = MAX(largest, blocks_at(blocks, rank).bytes);
    int window =
        (int)MIN(MAX(IN_PLACE_WINDOW_BYTES / largest, 1), MIN(EXCHANGE_WINDOW, team->size));
    char *room = schedule_scratch(schedule, window * largest);
    int used = 0;
    for (int sum = 0; sum < team->size; sum++) {
        int peer = (sum + team->size - team->rank) % team->size;
        if (peer == team->rank)
            continue;
        struct data block = blocks_at(blocks, peer);
        struct data aside = data_of_bytes(room + used * largest, block.bytes);
        schedule_copy(schedule, aside, block);
        schedule_receive(schedule, team, peer, block);
        schedule_send(schedule, team, peer, aside);
        if (++used == window) {
            schedule_wait(schedule);
            used = 0;
        }
    }
    schedule_wait(schedule);
}

/* Copies the slots whose number has `bit` set to or from `bundle`, and returns their bytes. */
static int64_t bruck_bundle(struct schedule *schedule, char *slots, int size, int64_t each, int bit,
                            char *bundle, bool packing)
{
    int64_t bytes = 0;
    for (int slot = bit; slot < size; slot += 2 * bit) {
        struct data run = data_of_bytes(slots + slot * each, MIN(bit, size - slot) * each);
        struct data bundled = data_of_bytes(bundle + bytes, run.bytes);
        schedule_copy(schedule, packing ? bundled : run, packing ? run : bundled);
        bytes += run.bytes;
    }
    return bytes;
}

/* Bruck's algorithm: the block in slot i has i ranks to go, and covers them one bit a round. */
static void alltoall_bruck(struct schedule *schedule, const struct team *team,
                           const struct collective *call, int64_t each)
{
    int size = team->size;
    char *slots = schedule_scratch(schedule, size * each);
    char *out = schedule_scratch(schedule, size / 2 * each);
    char *in = schedule_scratch(schedule, size / 2 * each);
    for (int slot = 0; slot < size; slot++)
        schedule_copy(schedule, data_of_bytes(slots + slot * each, each),
                      blocks_at(&call->send, (team->rank + slot) % size));
    for (int bit = 1; bit < size; bit *= 2) {
        int64_t bytes = bruck_bundle(schedule, slots, size, each, bit, out, true);
        schedule_receive(schedule, team, (team->rank + size - bit) % size,
                         data_of_bytes(in, bytes));
        schedule_send(schedule, team, (team->rank + bit) % size, data_of_bytes(out, bytes));
        schedule_wait(schedule);
        bruck_bundle(schedule, slots, size, each, bit, in, false);
    }
    for (int slot = 0; slot < size; slot++)
        schedule_copy(schedule, blocks_at(&call->receive, (team->rank + size - slot) % size),
                      data_of_bytes(slots + slot * each, each));
}

/* A leader turns `rows`, which has for each rank of its host a block to every rank, into the
 * blocks from every rank. Each pair of leaders swaps one message, ordered by sender. */
static void leaders_transpose(struct schedule *schedule, const struct team *team,
                              const struct levels *levels, char *rows, int64_t each)
{
    const struct placement *hosts = team->hosts;
    int seats = levels->host.size;
    int64_t row = team->size * each;
    char *out = schedule_scratch(schedule, seats * row);
    char *in = schedule_scratch(schedule, seats * row);
    for (int distance = 0; distance < hosts->count; distance++) {
        int to = (hosts->here + distance) % hosts->count;
        int from = (hosts->here + hosts->count - distance) % hosts->count;
        int64_t start = placement_first(hosts, to) * each;
        int64_t run = placement_seats(hosts, to) * each;
        char *bundle = (distance ? out : in) + seats * start;
        for (int seat = 0; seat < seats; seat++)
            schedule_copy(schedule, data_of_bytes(bundle + seat * run, run),
                          data_of_bytes(rows + seat * row + start, run));
        if (distance == 0)
            continue;
        schedule_receive(schedule, &levels->leaders, from,
                         data_of_bytes(in + seats * each * placement_first(hosts, from),
                                       seats * each * placement_seats(hosts, from)));
        schedule_send(schedule, &levels->leaders, to, data_of_bytes(bundle, seats * run));
        if (distance % EXCHANGE_WINDOW == 0)
            schedule_wait(schedule);
    }
    schedule_wait(schedule);
    for (int64_t place = 0; place < team->size; place++)
        for (int seat = 0; seat < seats; seat++)
            schedule_copy(schedule, data_of_bytes(rows + seat * row + place * each, each),
                          data_of_bytes(in + (place * seats + seat) * each, each));
}

static void alltoall_by_host(struct schedule *schedule, const struct team *team,
                             const struct collective *call, int64_t each)
{
    struct levels levels = team_levels(team, 0);
    const struct team *host = &levels.host;
    int64_t row = team->size * each;
    char *rows = schedule_scratch(schedule, levels.leading ? host->size * row : row);
    for (int place = 0; place < team->size; place++)
        schedule_copy(schedule, data_of_bytes(rows + place * each, each),
                      blocks_at(&call->send, team_rank_at(team, place)));
    if (levels.leading) {
        for (int seat = 1; seat < host->size; seat++)
            schedule_receive(schedule, host, seat, data_of_bytes(rows + seat * row, row));
        schedule_wait(schedule);
        leaders_transpose(schedule, team, &levels, rows, each);
        for (int seat = 1; seat < host->size; seat++)
            schedule_send(schedule, host, seat, data_of_bytes(rows + seat * row, row));
    } else {
        schedule_send(schedule, host, 0, data_of_bytes(rows, row));
        schedule_wait(schedule);
        schedule_receive(schedule, host, 0, data_of_bytes(rows, row));
    }
    schedule_wait(schedule);
    for (int place = 0; place < team->size; place++)
        schedule_copy(schedule, blocks_at(&call->receive, team_rank_at(team, place)),
                      data_of_bytes(rows + place * each, each));
}

void plan_alltoall(struct schedule *schedule, const struct team *team,
                   const struct collective *call)
{
    bool may_bundle = call->kind == COLLECTIVE_ALLTOALL && !call->comm->inter;
    int64_t each = may_bundle ? blocks_at(&call->receive, 0).bytes : 0;
    if (may_bundle && team->hosts && each <= BUNDLE_ALLTOALL_BYTES &&
        each * team->size * team->hosts->largest <= BUNDLE_LEADER_BYTES)
        alltoall_by_host(schedule, team, call, each);
    else if (may_bundle && team->size >= BRUCK_LEAST_RANKS && each <= BRUCK_BYTES)
        alltoall_bruck(schedule, team, call, each);
    else if (call->in_place)
        alltoall_in_place(schedule, team, &call->receive);
    else
        plan_exchange(schedule, team, &call->send, &call->receive);
}

/* In a periodic dimension of one or two ranks, both neighbours are the same rank. What it sends
 * downwards, which it does first, comes to us from above: so each pair of receives is swapped. */
void plan_neighbourhood(struct schedule *schedule, const struct team *team,
                        const struct collective *call)
{
    const struct neighbours *neighbours = call->comm->neighbours;
    for (int i = 0; i < neighbours->source_count; i++) {
        int index = neighbours->cartesian ? i ^ 1 : i;
        if (neighbours->sources[index] >= 0)
            schedule_receive(schedule, team, neighbours->sources[index],
                             blocks_at(&call->receive, index));
    }
    for (int i = 0; i < neighbours->destination_count; i++)
        if (neighbours->destinations[i] >= 0)
            schedule_send(schedule, team, neighbours->destinations[i], blocks_at(&call->send, i));
    schedule_wait(schedule);
}
