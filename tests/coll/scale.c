/* In a communicator of 100,000 ranks, 128 a host, a rank's part in each collective has a bounded
 * number of messages in flight, and needs little memory. The program plans the collectives of a few
 * of those ranks, and never starts them. */
#include "check.h"

#include "coll/collective.h"
#include "coll/recording.h"
#include "engine/lock.h"

#include <malloc.h>

enum { RANKS = 100000, SEATS = 128, HOSTS = (RANKS + SEATS - 1) / SEATS, ROOT = 54321 };

static int in_blocks(int process)
{
    return process / SEATS;
}

static int in_turn(int process)
{
    return process % HOSTS;
}

static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

struct effort {
    int64_t messages, bytes;
};

static struct effort effort_of(struct comm *comm, enum collective_kind kind, int64_t count)
{
    struct datatype *type = datatype_predefined(MPI_INT);
    bool reduces = kind >= COLLECTIVE_REDUCE;
    bool at_root = comm->rank == ROOT;
    struct blocks one = {.base = (char *)(1L << 30), .type = type, .count = count};
    struct blocks all = {.base = (char *)(1L << 40), .type = type, .count = count};
    all.stride = reduces ? 0 : count * type->size;
    struct collective call = {kind, ROOT, comm, reduces ? op_predefined(MPI_SUM) : NULL,
                              one,  all,  false};
    if (kind == COLLECTIVE_SCATTER) {
        call.send = at_root ? all : (struct blocks){0};
        call.receive = one;
    }
    int64_t before = heap_bytes();
    struct request *request = collective_record(&call, FORM_PERSISTENT);
    struct effort effort = {0, heap_bytes() - before};
    const struct recording *recording = CONTAINER_OF(request, struct recording, request);
    for (int64_t i = 0, in_flight = 0; i < recording->step_count; i++) {
        bool moves =
            recording->steps[i].kind == STEP_SEND || recording->steps[i].kind == STEP_RECEIVE;
        in_flight = recording->steps[i].kind == STEP_WAIT ? 0 : in_flight + moves;
        effort.messages += moves;
        CHECK(in_flight <= 2 * EXCHANGE_WINDOW + 2);
    }
    p2p_free(request);
    return effort;
}

static void plan_as(int own, int (*host_of)(int process))
{
    int64_t before = heap_bytes();
    struct group *group = group_of_range(0, RANKS, 0);
    group->rank = own;
    group->placement = placement_new(group, host_of);
    struct comm *comm = comm_new(group, NULL);
    group_release(group);
    CHECK(heap_bytes() - before < 64 * KIB);
    CHECK_EQUAL(group->placement->count, HOSTS);

    const enum collective_kind by_trees[] = {COLLECTIVE_BCAST, COLLECTIVE_REDUCE,
                                             COLLECTIVE_ALLREDUCE, COLLECTIVE_GATHER,
                                             COLLECTIVE_SCATTER};
    for (size_t i = 0; i < COUNT_OF(by_trees); i++) {
        struct effort effort = effort_of(comm, by_trees[i], 2);
        CHECK(effort.messages <= 4 * EXCHANGE_WINDOW + 4);
        CHECK(own == ROOT || effort.bytes < 128 * KIB);
    }
    effort_of(comm, COLLECTIVE_GATHER, 8192);
    effort_of(comm, COLLECTIVE_SCATTER, 8192);
    effort_of(comm, COLLECTIVE_REDUCE_SCATTER_BLOCK, 8192);
    comm_release(comm);
}

/* The even ranks, and all but those, are one range each. */
static void group_operations(void)
{
    struct group *world = group_of_range(0, RANKS, 0);
    struct group *even = group_of_members((struct rank_map){.size = RANKS / 2, .stride = 2}, 0);
    struct group *odd = group_filter(world, even, false), *both = group_union(even, odd);
    CHECK(odd->size == RANKS / 2 && !odd->members.scattered);
    CHECK_EQUAL(both->members.range_count, 2);
    CHECK_EQUAL(group_compare(world, both), MPI_SIMILAR);
    group_release(both);
    group_release(odd);
    group_release(even);
    group_release(world);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    engine_lock();
    struct job true_job = job;
    job.size = RANKS;
    job.oversubscribed = true; /* so that nobody asks where the other ranks run */
    const int owns[] = {0, 1, 12 * SEATS, ROOT, RANKS - 1};
    for (size_t i = 0; i < COUNT_OF(owns); i++)
        plan_as(owns[i], i % 2 ? in_turn : in_blocks);
    group_operations();
    job = true_job;
    engine_unlock();
    return test_end();
}
