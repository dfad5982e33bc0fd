/* Allgather. Many ranks relay each other's blocks, packed end to end. */
#include "coll/algorithms.h"

/* All blocks end to end, host by host. */
struct packed {
    char *base;
    int64_t *starts; /* of each place, and then the end */
    bool staged;     /* `base` is scratch memory, not the program's buffer */
};

static struct data packed_range(const struct packed *packed, int from, int to)
{
    return data_of_bytes(address_add(packed->base, packed->starts[from]),
                         packed->starts[to] - packed->starts[from]);
}

static struct packed packed_open(struct schedule *schedule, const struct team *team,
                                 const struct blocks *blocks)
{
    struct packed packed = {
        .starts = schedule_scratch(schedule, (team->size + 1) * (int64_t)sizeof(int64_t)),
    };
    int64_t end = 0;
    for (int place = 0; place < team->size; place++) {
        struct data block = blocks_at(blocks, team_rank_at(team, place));
        if (end == 0)
            packed.base = block.base;
        if (block.bytes && (block.type || block.base != address_add(packed.base, end)))
            packed.staged = true;
        packed.starts[place] = end;
        end += block.bytes;
    }
    packed.starts[team->size] = end;
    if (packed.staged)
        packed.base = schedule_scratch(schedule, end);
    return packed;
}

/* What members `from` up to `to` of a team hold. Member i holds the places from first[i]. */
static struct data held_by(const struct packed *packed, const struct rank_map *first, int from,
                           int to)
{
    return packed_range(packed, rank_map_at(first, from), rank_map_at(first, to));
}

/* Each round doubles the run of members, from ours upwards and around, whose blocks we have. A run
 * that wraps takes two messages. */
static void disseminate(struct schedule *schedule, const struct team *team,
                        const struct packed *packed, const struct rank_map *first)
{
    int size = team->size;
    int rank = team->rank;
    for (int have = 1, more; have < size; have += more) {
        more = MIN(have, size - have);
        int from = (rank + have) % size;
        int to = (rank + size - have) % size;
        schedule_receive(schedule, team, from,
                         held_by(packed, first, from, MIN(from + more, size)));
        schedule_receive(schedule, team, from,
                         held_by(packed, first, 0, MAX(from + more - size, 0)));
        schedule_send(schedule, team, to, held_by(packed, first, rank, MIN(rank + more, size)));
        schedule_send(schedule, team, to, held_by(packed, first, 0, MAX(rank + more - size, 0)));
        schedule_wait(schedule);
    }
}

static void allgather_by_host(struct schedule *schedule, const struct team *team,
                              const struct packed *packed, struct data own)
{
    struct levels levels = team_levels(team, 0);
    const struct rank_map *first = &team->hosts->first;
    int start = rank_map_at(first, team->hosts->here);
    if (levels.leading) {
        for (int seat = 1; seat < levels.host.size; seat++)
            schedule_receive(schedule, &levels.host, seat,
                             packed_range(packed, start + seat, start + seat + 1));
        schedule_copy(schedule, packed_range(packed, start, start + 1), own);
        schedule_wait(schedule);
        disseminate(schedule, &levels.leaders, packed, first);
    } else {
        schedule_send(schedule, &levels.host, 0, own);
        schedule_wait(schedule);
    }
    plan_bcast(schedule, &levels.host, 0, packed_range(packed, 0, team->size));
}

void plan_allgather(struct schedule *schedule, const struct team *team,
                    const struct collective *call)
{
    if ((team->few && !team->hosts) || call->comm->inter) {
        plan_exchange(schedule, team, &call->send, &call->receive);
        return;
    }
    struct packed packed = packed_open(schedule, team, &call->receive);
    struct data own = blocks_at(&call->send, 0);
    if (team->hosts) {
        allgather_by_host(schedule, team, &packed, own);
    } else {
        schedule_copy(schedule, packed_range(&packed, team->rank, team->rank + 1), own);
        struct rank_map places = rank_map_of_range(0, team->size + 1);
        disseminate(schedule, team, &packed, &places);
    }
    for (int place = 0; packed.staged && place < team->size; place++)
        schedule_copy(schedule, blocks_at(&call->receive, team_rank_at(team, place)),
                      packed_range(&packed, place, place + 1));
}
