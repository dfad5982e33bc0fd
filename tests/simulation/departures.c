/* A rank leaves or dies at a random moment of random traffic. Every request then ends or can be
 * cancelled, none among the others fails, and all credit and memory comes back.
 * Usage: departures [FIRST_SEED [COUNT]]. */
#include "world.h"

#include "p2p/bulk/direct.h"
#include "p2p/credit/lender.h"

#include <stdlib.h>

enum { SEEDS = 600, RANKS = 4, LEAVER = 1, PAIRS = 40, LARGEST = 90000 };

static struct operation_record {
    struct request *request;
    int rank, peer;
    char *buffer;
    int64_t bytes;
} records[2 * PAIRS];

static struct context *contexts_of[RANKS];
static bool left;

/* Records 2i and 2i + 1 are the send and the receive of one message, which has the tag i. */
static void operation_start(int index)
{
    struct operation_record *record = &records[index];
    if (left && record->rank == LEAVER)
        return;
    bool sending = index % 2 == 0;
    record->buffer =
        memset(memory_allocate((size_t)record->bytes), sending ? index : -1, (size_t)record->bytes);
    struct data data = data_of_bytes(record->buffer, record->bytes);
    struct route route = {contexts_of[record->rank], record->peer,
                          sending ? record->rank : record->peer, index / 2};
    world_enter(record->rank);
    record->request = (!sending ? p2p_ireceive : index % 8 ? p2p_isend : p2p_issend)(&route, &data);
    world_enter(record->rank);
}

static void operation_check(int index, enum endpoint_state state)
{
    const struct operation_record *record = &records[index];
    struct request *request = record->request;
    if (record->rank == LEAVER)
        return;
    world_enter(record->rank);
    if (record->peer == LEAVER && state == ENDPOINT_CLOSED && !request->done)
        request->kind->cancel(request);
    REQUIRE(request->done, "request %d, of rank %d with rank %d, is still pending", index,
            record->rank, record->peer);
    REQUIRE(!(request->error || request->cancelled) || record->peer == LEAVER,
            "request %d has failed", index);
    for (int64_t i = 0; index % 2 && !request->error && !request->cancelled && i < record->bytes;
         i++)
        REQUIRE(record->buffer[i] == index - 1, "receive %d has wrong data", index);
}

static void rank_check(int rank)
{
    int64_t lent = 0;
    world_enter(rank);
    context_close(contexts_of[rank]);
    world_settle();
    world_enter(rank);
    TABLE_EACH (entry, &endpoints.by_process) {
        const struct flow *flow = ((struct endpoint *)entry->value)->flow;
        lent += flow ? flow->lent : 0;
    }
    REQUIRE(!endpoint_of(LEAVER)->flow && lent == lender.lent && !lender.stored &&
                !engine.operations && !shares.taken && !contexts.by_id.count,
            "rank %d has something left over", rank);
}

static void run(void)
{
    static const int64_t budgets[] = {0, 2000, 100000, 64 * MIB};
    int order[2 * PAIRS], leaves_at = world_random(2 * PAIRS);
    enum endpoint_state state = world_random(2) ? ENDPOINT_FAILED : ENDPOINT_CLOSED;
    world_open(&(struct world_plan){RANKS, budgets[world_random(4)], 64 * KIB,
                                    (enum progress_mode)world_random(3), true,
                                    1 << world_random(3)});
    for (int rank = 0; rank < RANKS; rank++) {
        world_enter(rank);
        contexts_of[rank] = context_open(0);
        contexts_of[rank]->troubled = state == ENDPOINT_FAILED; /* as its communicator would say */
    }
    for (int i = 0; i < 2 * PAIRS; i++) {
        int other = world_random(i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
        records[i] =
            i % 2
                ? (struct operation_record){.rank = records[i - 1].peer,
                                            .peer = records[i - 1].rank,
                                            .bytes = records[i - 1].bytes}
                : (struct operation_record){.rank = world_random(RANKS),
                                            .peer = world_random(RANKS),
                                            .bytes = world_random(world_random(3) ? 100 : LARGEST)};
    }
    for (int i = 0; i < 2 * PAIRS; i++) {
        operation_start(order[i]);
        for (int steps = world_random(6); steps > 0; steps--)
            world_step();
        if (i == leaves_at)
            world_remove(LEAVER, state);
        left |= i == leaves_at;
    }
    world_settle();
    for (int i = 0; i < 2 * PAIRS; i++)
        operation_check(i, state);
    for (int rank = 0; rank < RANKS; rank++)
        if (rank != LEAVER)
            rank_check(rank);
}

int main(int argc, char **argv)
{
    return world_run_seeds(run, argc, argv, SEEDS);
}
