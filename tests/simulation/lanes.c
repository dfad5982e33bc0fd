/* More senders than a rank has lanes, in the real shared-memory transport. The busy ones change,
 * and come to have the lanes; no message is lost or reordered on the way. Blocking calls are used,
 * so the short paths run too. At last the senders die, and the lanes come back.
 * Usage: lanes [SEED]. */
#include "world.h"

#include "engine/death.h"
#include "transport/shm/channel.h"

#include <stdlib.h>

enum { RANKS = 1 + 2 * LANES, BUSY = 6, PHASES = 12, LONGEST = 3000 };

static struct context *contexts_of[RANKS];
static int sent[RANKS][2], received[RANKS][2];

static void pass(int from, int to, int count)
{
    static int buffer[LONGEST];
    int worker = from + to, *next = &sent[worker][!from];
    for (int i = 0; i < count; i++) {
        int length = 1 + world_random(world_random(4) ? 8 : LONGEST / 2);
        buffer[0] = buffer[length - 1] = (*next)++;
        struct data data = data_of_bytes(buffer, length * (int64_t)sizeof(int));
        world_enter(from);
        p2p_send(&(struct route){contexts_of[from], to, from, 0}, &data);
    }
    for (int i = 0; i < count; i++) {
        struct request outcome;
        struct data data = data_of_bytes(buffer, sizeof buffer);
        world_enter(to);
        p2p_receive(&(struct route){contexts_of[to], from, from, 0}, &data, &outcome);
        int expected = received[worker][!from]++;
        REQUIRE(buffer[0] == expected &&
                    buffer[outcome.bytes / (int64_t)sizeof(int) - 1] == expected,
                "message %d from rank %d to rank %d is wrong", expected, from, to);
    }
}

static void converse(int worker)
{
    pass(worker, 0, 1 + world_random(12));
    pass(0, worker, world_random(4));
}

static void run(void)
{
    world_open(&(struct world_plan){RANKS, 64 * MIB, 64 * KIB, PROGRESS_AUTO, false, RANKS});
    for (int rank = 0; rank < RANKS; rank++) {
        world_enter(rank);
        contexts_of[rank] = context_open(0);
    }
    for (int phase = 0; phase < PHASES; phase++) {
        int first = phase * BUSY % (RANKS - BUSY) + 1;
        for (int turn = 0; turn < 150 * BUSY; turn++)
            converse(first + turn % BUSY);
        for (int worker = first; worker < first + BUSY; worker++) {
            world_enter(worker);
            REQUIRE(((struct shm_channel *)endpoint_of(0)->channel)->has_lane,
                    "rank %d is busy, but has no lane", worker);
        }
        /* While those are idle, some speak up just as their lane is recalled. */
        for (int turn = 0; turn < 100; turn++)
            converse(1 + world_random(RANKS - 1));
    }
    world_enter(0);
    REQUIRE(segment.own->lanes_taken, "no lane is in use");
    for (int worker = 1; worker < RANKS; worker++) {
        world_kill(worker);
        death_note(worker);
    }
    world_settle();
    REQUIRE(!segment.own->lanes_taken, "the dead still have lanes");
}

int main(int argc, char **argv)
{
    return !world_run(run, argc > 1 ? strtoull(argv[1], NULL, 0) : 1, 100);
}
