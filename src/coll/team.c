#include "coll/team.h"

#include "boot/boot.h"
#include "coll/node/node.h"
#include "transport/host_memory.h"

#include <stdlib.h>

static int64_t states_alive;

static void state_free(struct collective_state *state)
{
    node_free(state->host.node);
    free(state);
    if (--states_alive == 0)
        scratch_flush();
}

static struct team team_of(struct comm *comm, int size, int rank, bool one_host)
{
    bool shared_memory = one_host && host_memory_wanted();
    return (struct team){.comm = comm,
                         .size = size,
                         .rank = rank,
                         .replaced = -1,
                         .few = size <= (shared_memory ? FEW_RANKS : FEW_RANKS_ON_NETWORK),
                         .shared_memory = shared_memory,
                         .oversubscribed = one_host && job.oversubscribed};
}

void team_survey(struct comm *comm)
{
    struct collective_state *state = memory_zeroed(1, sizeof *state);
    struct placement *hosts = comm->inter ? NULL : group_placement(comm->group);
    state->everyone = team_of(comm, comm->remote->size, comm->rank, hosts && hosts->count == 1);
    state->host = state->everyone;
    if (hosts && hosts->count > 1 && hosts->largest > 1) {
        state->everyone.hosts = hosts;
        state->host = team_of(comm, placement_seats(hosts, hosts->here), hosts->seat, true);
        state->host.members = &hosts->order;
        state->host.offset = placement_first(hosts, hosts->here);
    }
    state->host.node = node_new(&state->host);
    if (!state->everyone.hosts)
        state->everyone.node = state->host.node;
    comm->collective = state;
    comm->collective_free = state_free;
    states_alive++;
}

struct levels team_levels(const struct team *team, int root)
{
    struct placement *hosts = team->hosts;
    if (!hosts)
        return (struct levels){.host = *team, .leader = root, .leading = team->rank == root};
    int root_place = rank_map_find(&hosts->order, root);
    struct levels levels = {
        .host = team->comm->collective->host,
        .leaders = team_of(team->comm, hosts->count, hosts->here, false),
        .root = rank_map_floor(&hosts->first, root_place),
    };
    levels.host.tag = levels.leaders.tag = team->tag;
    levels.leaders.members = &hosts->leaders;
    levels.leaders.replaced = levels.root;
    levels.leaders.replacement = root;
    levels.leader = levels.root == hosts->here ? root_place - levels.host.offset : 0;
    levels.leading = hosts->seat == levels.leader;
    return levels;
}
