#include "coll/team.h"

#include "base/settings.h"
#include "boot/boot.h"
#include "coll/scratch.h"
#include "coll/tuning.h"

#include <stdlib.h>
#include <string.h>

static int64_t states_alive;

static void state_free(struct collective_state *state)
{
    free(state->hosts.order);
    free(state);
    if (--states_alive == 0)
        scratch_flush();
}

static struct team team_of(struct comm *comm, int size, int rank, bool one_host)
{
    bool shared_memory =
        one_host && settings.transport != TRANSPORT_TCP && settings.transport != TRANSPORT_OFI;
    return (struct team){.comm = comm,
                         .size = size,
                         .rank = rank,
                         .few = size <= (shared_memory ? FEW_RANKS : FEW_RANKS_ON_NETWORK),
                         .shared_memory = shared_memory,
                         .oversubscribed = one_host && job.oversubscribed};
}

static void hosts_survey(struct hosts *hosts, const struct comm *comm)
{
    size_t size = (size_t)comm->size;
    hosts->order = memory_zeroed(5 * size + 1, sizeof(int));
    hosts->leaders = hosts->order + size;
    hosts->host_of = hosts->leaders + size;
    hosts->seat_of = hosts->host_of + size;
    hosts->first = hosts->seat_of + size;

    int *number_from_one = memory_zeroed((size_t)job.host_count, sizeof(int));
    for (int rank = 0; rank < comm->size; rank++) {
        int *number = &number_from_one[boot_host_of(group_job_rank(comm->group, rank))];
        if (!*number) {
            hosts->leaders[hosts->count] = rank;
            *number = ++hosts->count;
        }
        hosts->host_of[rank] = *number - 1;
        hosts->seat_of[rank] = hosts->first[*number]++;
    }
    free(number_from_one);

    for (int host = 0; host < hosts->count; host++) {
        hosts->largest = MAX(hosts->largest, hosts->first[host + 1]);
        hosts->first[host + 1] += hosts->first[host];
    }
    hosts->here = hosts->host_of[comm->rank];
    hosts->consecutive = true;
    for (int rank = 0; rank < comm->size; rank++) {
        int place = hosts->first[hosts->host_of[rank]] + hosts->seat_of[rank];
        hosts->order[place] = rank;
        hosts->consecutive &= place == rank;
    }
}

void team_survey(struct comm *comm)
{
    struct collective_state *state = memory_zeroed(1, sizeof *state);
    struct hosts *hosts = &state->hosts;
    if (job.host_count > 1 && !comm->inter)
        hosts_survey(hosts, comm);
    state->everyone = team_of(comm, comm->remote->size, comm->rank, hosts->count <= 1);
    if (hosts->count > 1 && hosts->largest > 1)
        state->everyone.hosts = hosts;
    state->flat = state->everyone.few && !state->everyone.hosts && !comm->inter && comm->size > 1;
    comm->collective = state;
    comm->collective_free = state_free;
    states_alive++;
}

struct levels team_levels(const struct team *team, int root, struct scratch *scratch)
{
    const struct hosts *hosts = team->hosts;
    int seat = hosts->seat_of[team->rank];
    struct levels levels = {
        .host = team_of(team->comm, hosts_size_of(hosts, hosts->here), seat, true),
        .leaders = team_of(team->comm, hosts->count, hosts->here, false),
        .root = hosts->host_of[root],
    };
    levels.host.tag = levels.leaders.tag = team->tag;
    levels.host.members = hosts->order + hosts->first[hosts->here];
    levels.leaders.members = hosts->leaders;
    if (hosts->leaders[levels.root] != root) {
        size_t bytes = (size_t)hosts->count * sizeof(int);
        int *leaders = memcpy(scratch_take(scratch, (int64_t)bytes), hosts->leaders, bytes);
        leaders[levels.root] = root;
        levels.leaders.members = leaders;
    }
    levels.leader = levels.root == hosts->here ? hosts->seat_of[root] : 0;
    levels.leading = seat == levels.leader;
    return levels;
}
