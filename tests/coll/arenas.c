/* Collectives in arenas are right however the ranks lie and however the work is cut, give the same
 * bits as messages do, and keep within their memory. */
#include "arenas.h"
#include "trial.h"

#include <sys/stat.h>

enum { AT_ONCE = 6, TERMS = 40000 };

static struct domain in_rows(int seat)
{
    return (struct domain){{seat / 8, seat / 4, seat / 2}};
}

/* Sockets take ranks in turn, the caches are of all sizes, and one rank is not bound. */
static struct domain scattered(int seat)
{
    return seat == 3 ? (struct domain){{-1, -1, -1}}
                     : (struct domain){{seat % 2, seat % 2, seat * seat % 5}};
}

/* No term is added exactly, so any other order gives other bits. */
static uint64_t sums_hash(MPI_Comm comm, bool blocking)
{
    static double terms[TERMS], sums[TERMS];
    int size;
    MPI_Comm_size(comm, &size);
    for (int i = 0; i < TERMS; i++)
        terms[i] = (rank % 2 ? -1e15 : 1e15) / (i + 3) + 1.0 / (rank + 3);
    uint64_t hash = 0;
    for (int count = size; count <= TERMS; count *= 12) {
        for (int call = 0; call < 3; call++) {
            MPI_Request request = MPI_REQUEST_NULL;
            memset(sums, 0, sizeof sums);
#define IN_FORM(name, immediate, ...)                                                              \
    (blocking ? name(__VA_ARGS__) : immediate(__VA_ARGS__, &request))
            if (call == 0)
                IN_FORM(MPI_Allreduce, MPI_Iallreduce, terms, sums, count, MPI_DOUBLE, MPI_SUM,
                        comm);
            else if (call == 1)
                IN_FORM(MPI_Reduce, MPI_Ireduce, terms, sums, count, MPI_DOUBLE, MPI_SUM, size - 1,
                        comm);
            else
                IN_FORM(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, terms, sums,
                        count / size, MPI_DOUBLE, MPI_SUM, comm);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            for (int i = 0; i < count; i++) {
                uint64_t bits;
                memcpy(&bits, &sums[i], sizeof bits);
                hash = trial_mix(hash, bits);
            }
        }
    }
    return hash;
}

static void exercise(MPI_Comm comm, uint64_t seed, int trials)
{
    uint64_t by_messages = sums_hash(comm, false);
    CHECK(!has_arenas(comm));
    warm_up(comm);
    CHECK(has_arenas(comm));
    CHECK(sums_hash(comm, true) == by_messages);
    CHECK(sums_hash(comm, false) == by_messages);
    trials_run(comm, seed, trials, 1 << 15);
    struct trial *overlapping[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
        overlapping[i] = trial_begin(comm, seed - 1 - (uint64_t)i, 1 << 15);
    for (int i = AT_ONCE - 1; i >= 0; i--)
        trial_end(overlapping[i]);
    MPI_Comm_free(&comm);
}

/* With posts this small, a block takes many steps, and every rank comes round its lines. */
static void shapes(int trials)
{
    struct node_choices usual = node_choices;
    for (int small = 0; small < 2; small++) {
        const int sizes[] = {2, 3, 7, ranks, ranks};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            uint64_t seed = test_random();
            MPI_Comm comm = with_cores(sizes[i], i % 2 ? in_rows : scattered);
            if (comm != MPI_COMM_NULL)
                exercise(comm, seed, trials);
        }
        MPI_Comm duplicate;
        MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
        exercise(duplicate, test_random(), trials);
        node_choices.nonblocking_least_bytes = 0;
        node_choices.chain_bytes = 2048;
        for (int shape = 0; shape < NODE_SHAPES; shape++) {
            node_choices.least_post_bytes[shape] = 256;
            node_choices.most_post_bytes[shape] = 2048;
            node_choices.shares_bytes[0][shape] = node_choices.shares_bytes[1][shape] = 1024;
        }
    }
    node_choices = usual;
}

/* A root that runs ahead of late readers never overwrites what they have yet to read. */
static void run_ahead(void)
{
    static int words[50000];
    for (int i = 0; i < 10 * ARENA_LINES; i++) {
        int count = i % 100 ? 1 + i % 3 * i : (int)COUNT_OF(words);
        words[0] = words[count - 1] = rank ? -1 : i;
        MPI_Bcast(words, count, MPI_INT, 0, MPI_COMM_WORLD);
        CHECK(words[0] == i && words[count - 1] == i);
    }
}

static int64_t host_file_bytes(void)
{
    struct stat status;
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(fstat(boot_host_memory(), &status) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    return status.st_size;
}

/* Ten times as many communicators as may have arenas. The world has one of the sets. */
static void used_up(void)
{
    enum { MOST = 4 };
    MPI_Comm comms[10 * MOST];
    node_choices.most_communicators = MOST;
    node_choices.warm_up = 1;
    int64_t bytes_when_full = 0;
    for (int i = 0; i < 10 * MOST; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        warm_up(comms[i]);
        CHECK_EQUAL(has_arenas(comms[i]), i < MOST - 1);
        trials_run(comms[i], test_random(), 2, 1 << 12);
        if (i == MOST)
            bytes_when_full = host_file_bytes();
    }
    CHECK_EQUAL(host_file_bytes(), bytes_when_full);

    MPI_Comm_free(&comms[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int refusing = 1; refusing >= 0; refusing--) { /* one rank alone is enough to refuse */
        node_choices.most_communicators = refusing && rank == 1 ? 0 : MOST;
        for (int i = 0; i < 50; i++)
            MPI_Barrier(comms[MOST]);
        CHECK_EQUAL(has_arenas(comms[MOST]), !refusing);
    }
    node_of(comms[MOST])->arenas[FORM_BLOCKING]->next_round = -3 * ROUNDS_A_COLLECTIVE;
    trials_run(comms[MOST], test_random(), 30, 1 << 12);
    CHECK_EQUAL(node_of(comms[MOST])->arenas[FORM_BLOCKING]->next_round, 0);
    for (int i = 1; i < 10 * MOST; i++)
        MPI_Comm_free(&comms[i]);
}

/* The arenas are made while rank 0 is one non-blocking collective ahead of the others. */
static void forms_cross(void)
{
    static int ones[TERMS], sums[2][TERMS];
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < TERMS; i++)
        ones[i] = 1;
    for (int i = 0; i < 2; i++) {
        if (i == (rank == 0))
            warm_up(comm);
        MPI_Iallreduce(ones, sums[i], TERMS, MPI_INT, MPI_SUM, comm, &requests[i]);
    }
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(sums[0][TERMS - 1] == ranks && sums[1][TERMS - 1] == ranks);
}

/* Each rank learns where the others run, even if it asks before they have said. */
static void domains_travel(void)
{
    engine_lock();
    domain_publish();
    struct domain own = domain_of(rank), next = domain_of((rank + 1) % ranks), told;
    engine_unlock();
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, (rank + ranks - 1) % ranks, 0, &told, sizeof told,
                 MPI_BYTE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(&next, &told, sizeof next) == 0);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    if (arenas_allowed()) {
        shapes(argc > 1 ? atoi(argv[1]) : 40);
        domains_travel();
        run_ahead();
        forms_cross();
        used_up();
    }
    return test_end();
}
