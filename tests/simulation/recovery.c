/* Ranks agree, revoke and shrink while others die at random steps, and each survivor learns of each
 * death at a step of its own. The survivors must get the same flags, errors and communicators, and
 * keep nothing once those are freed. Usage: recovery [FIRST_SEED [COUNT]]. */
#include "world.h"

#include "comm/fault/agreement.h"
#include "comm/fault/revocation.h"
#include "derive/derive.h"
#include "engine/death.h"

#include <stdlib.h>

/* More than 9 ranks give the agreement's tree a third level. */
enum { SEEDS = 400, MOST_RANKS = 24, ROUNDS = 6, UNUSED_TAG = 5 };

enum action { AGREE, SHRINK, REVOKE };

struct outcome {
    int flag, error, members;
    uint64_t id;
};

static struct member {
    struct comm *comm, *shrunk;
    struct request *request;
    int round, flag;
    int known_dead; /* as bits, like `dead` */
    struct outcome outcomes[ROUNDS];
} members[MOST_RANKS];

static enum action actions[ROUNDS];
static int revokers[ROUNDS], ranks, dead;

static int bits_of(const struct group *group)
{
    int bits = 0;
    for (int i = 0; i < group->size; i++)
        bits |= 1 << group_process(group, i);
    return bits;
}

/* In a round of revoking, all but the revoker wait for a message that it never sends. */
static void round_begin(int rank)
{
    struct member *member = &members[rank];
    struct comm *comm = member->comm;
    int revoker = revokers[member->round] % comm->size;
    member->flag = ~(1 << rank);
    if (actions[member->round] == AGREE) {
        member->request = comm_agree(comm, &member->flag);
    } else if (actions[member->round] == SHRINK) {
        member->shrunk = derive_shrink_begin(comm, &member->request);
    } else {
        struct route route = comm_route_from(comm, CONTEXT_POINT_TO_POINT, revoker, UNUSED_TAG);
        struct data nothing = data_of_bytes(NULL, 0);
        member->request = p2p_ireceive(&route, &nothing);
        if (comm->rank == revoker)
            comm_revoke(comm);
    }
}

static void round_finish(int rank)
{
    struct member *member = &members[rank];
    struct outcome *outcome = &member->outcomes[member->round];
    int error = member->request->error, before = bits_of(member->comm->group);
    p2p_free(member->request);
    member->request = NULL;
    if (actions[member->round] == AGREE) {
        *outcome = (struct outcome){.flag = member->flag, .error = error};
        int silent = before & member->flag;
        REQUIRE(!(silent & ~dead) && !(~member->flag & ~before) && (error || !silent),
                "rank %d has the flag %#x and the error %d", rank, member->flag, error);
    } else if (actions[member->round] == SHRINK) {
        comm_release(member->comm);
        member->comm = member->shrunk;
        *outcome = (struct outcome){0, error, bits_of(member->comm->group), member->comm->id};
        REQUIRE(!error && !(before & ~outcome->members & ~dead), "rank %d has lost the living",
                rank);
    } else {
        REQUIRE(error == MPIX_ERR_REVOKED || error == MPIX_ERR_PROC_FAILED,
                "rank %d's receive has ended with %d", rank, error);
    }
    if (++member->round == ROUNDS)
        comm_release(member->comm);
}

/* Returns whether the rank had anything to do. */
static bool member_act(int rank)
{
    struct member *member = &members[rank];
    int unknown = dead & ~member->known_dead;
    bool ready = member->round < ROUNDS && (!member->request || member->request->done);
    if (dead >> rank & 1 || (!unknown && !ready))
        return false;
    world_enter(rank);
    if (unknown && (!ready || world_random(2))) {
        int victim = world_random(ranks);
        while (!(unknown >> victim & 1))
            victim = (victim + 1) % ranks;
        member->known_dead |= 1 << victim;
        death_note(victim);
    } else {
        (member->request ? round_finish : round_begin)(rank);
    }
    world_enter(rank);
    return true;
}

static bool anything_happens(void)
{
    if (world_random(3) && world_step())
        return true;
    for (int i = 0, first = world_random(ranks); i < ranks; i++)
        if (member_act((first + i) % ranks))
            return true;
    return world_step();
}

static void survivors_check(void)
{
    const struct member *first = &members[__builtin_ctz((unsigned)~dead)];
    for (int rank = 0; rank < ranks; rank++) {
        const struct member *member = &members[rank];
        if (dead >> rank & 1)
            continue;
        REQUIRE(member->round == ROUNDS, "rank %d hangs in round %d", rank, member->round);
        for (int round = 0; round < ROUNDS; round++) {
            const struct outcome *own = &member->outcomes[round], *other = &first->outcomes[round];
            REQUIRE(own->flag == other->flag && own->error == other->error &&
                        own->members == other->members && own->id == other->id,
                    "rank %d disagrees in round %d", rank, round);
        }
        world_enter(rank);
        REQUIRE(!agreements.count && !engine.operations, "rank %d has something left over", rank);
    }
}

static void run(void)
{
    ranks = 2 + world_random(world_random(2) ? 4 : MOST_RANKS - 1);
    world_open(&(struct world_plan){ranks, world_random(2) * MIB, 64 * KIB, PROGRESS_AUTO, true,
                                    1 << world_random(3)});
    settings.fault_tolerance = true;
    world_start_communicators();
    for (int rank = 0; rank < ranks; rank++) {
        world_enter(rank);
        members[rank].comm = comm_new(comm_job->group, NULL);
        comm_open(members[rank].comm, 64 * CONTEXT_USES);
    }
    for (int round = 0; round < ROUNDS; round++) {
        actions[round] = (enum action)world_random(3);
        revokers[round] = world_random(ranks);
    }
    int kills = world_random(ranks), rarity = 1 + world_random(20 * ranks);
    while (anything_happens()) {
        if (!kills || world_random(rarity))
            continue;
        /* The first of the living is the agreement's root. */
        int victim = world_random(2) ? __builtin_ctz((unsigned)~dead) : world_random(ranks);
        dead |= 1 << victim;
        kills--;
        world_kill(victim);
    }
    survivors_check();
}

int main(int argc, char **argv)
{
    return world_run_seeds(run, argc, argv, SEEDS);
}
