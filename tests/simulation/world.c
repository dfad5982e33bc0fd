#include "world.h"

#include "boot/boot.h"
#include "comm/fault/agreement.h"
#include "comm/fault/revocation.h"
#include "comm/fault/trouble.h"
#include "p2p/bulk/direct.h"
#include "p2p/credit/lender.h"
#include "p2p/ending.h"
#include "p2p/match/early.h"
#include "transport/self.h"
#include "transport/shm/shm.h"
#include "transport/transports.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* All that the protocol keeps for a rank. Handles and pools are shared, which does no harm. */
#define RANK_STATE(each)                                                                           \
    each(engine) each(frames) each(outboxes) each(endpoints) each(lender) each(counters)           \
        each(store) each(contexts) each(loose_arrivals) each(flushes_waiting) each(shares)         \
            each(self_ring) each(shm) each(segment) each(attention) each(deaths)                   \
                each(dead_processes) each(communicators) each(comm_job) each(labels)               \
                    each(agreements) each(revocations)

/* A set from which a member can be drawn at random. */
struct bag {
    void **items;
    int count, capacity;
};

struct rank {
#define FIELD(name) __typeof__(name) name;
    RANK_STATE(FIELD)
    struct bag wires; /* that have something for this rank */
    struct bag reads; /* of ours that are pending */
    bool busy, gone;
};

struct packet {
    struct link link;
    size_t bytes, taken;
    bool raw;
    _Alignas(8) char data[];
};

/* One direction between two ranks. */
struct wire {
    int from, to;
    int slowness, room;
    struct list packets;
};

struct read {
    void *to;
    const void *from;
    size_t bytes;
    struct completion *completion;
};

struct world world;
static struct rank *ranks;
static struct bag busy;
static bool moody, reads_denied, in_round;
static uint64_t random_state;
static int ranks_a_host;

/* Takes the place of the C library's. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int64_t now = SECOND;
    (void)clock;
    *time = clock_span(now += MICROSECOND);
    return 0;
}

void world_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

int world_random(int limit)
{
    /* Knuth's MMIX generator, whose high bits are the good ones. */
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 32) * (uint64_t)limit >> 32);
}

bool world_run(void (*story)(void), uint64_t seed, int seconds)
{
    int status;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        random_state = seed * 0x9e3779b97f4a7c15U;
        alarm((unsigned)seconds);
        story();
        fflush(NULL);
        _exit(0);
    }
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child, "cannot run a child process");
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
    if (status != 0)
        fprintf(stderr, "failed with seed %llu; replay it with: %s %llu\n",
                (unsigned long long)seed, program_invocation_name, (unsigned long long)seed);
    return status == 0;
}

int world_run_seeds(void (*story)(void), int argc, char **argv, uint64_t usual_count)
{
    uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;
    uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 0) : argc > 1 ? 1 : usual_count;
    for (uint64_t seed = first; seed < first + count; seed++)
        if (!world_run(story, seed, 20))
            return 1;
    printf("%llu seeds pass\n", (unsigned long long)count);
    return 0;
}

static void *wire_allocate(size_t bytes)
{
    void *memory = memory_zeroed(1, bytes);
    world.bytes_on_wire += (int64_t)(malloc_usable_size(memory) + sizeof(size_t));
    return memory;
}

static void wire_free(void *memory)
{
    world.bytes_on_wire -= memory ? (int64_t)(malloc_usable_size(memory) + sizeof(size_t)) : 0;
    free(memory);
}

static void bag_add(struct bag *bag, void *item)
{
    if (bag->count == bag->capacity) {
        bag->capacity = 2 * bag->capacity + 1;
        void **items = wire_allocate((size_t)bag->capacity * sizeof item);
        for (int i = 0; i < bag->count; i++)
            items[i] = bag->items[i];
        wire_free((void *)bag->items);
        bag->items = items;
    }
    bag->items[bag->count++] = item;
}

static void *bag_draw(struct bag *bag)
{
    int index = world_random(bag->count);
    void *item = bag->items[index];
    bag->items[index] = bag->items[--bag->count];
    return item;
}

static void rank_stir(int rank)
{
    if (!ranks[rank].busy && !ranks[rank].gone)
        bag_add(&busy, &ranks[rank]);
    ranks[rank].busy = true;
}

/* Shared memory tells nobody whom a rank has written to. */
static void host_stir(int rank)
{
    int first = rank - rank % ranks_a_host;
    for (int other = first; other < MIN(first + ranks_a_host, job.size); other++)
        rank_stir(other);
}

static void rank_switch(int rank)
{
    if (rank == job.rank)
        return;
#define SWAP(name)                                                                                 \
    ranks[job.rank].name = name;                                                                   \
    (name) = ranks[rank].name;
    RANK_STATE(SWAP)
    job.rank = job.local_rank = rank;
}

void world_enter(int rank)
{
    rank_switch(rank);
    host_stir(rank);
}

static void wire_open(struct endpoint *peer)
{
    static const int slownesses[] = {1, 1, 4, 30}, rooms[] = {1, 3, INT32_MAX, INT32_MAX};
    struct wire *wire = peer->channel = wire_allocate(sizeof *wire);
    peer->state = ENDPOINT_OPEN;
    *wire = (struct wire){.from = job.rank,
                          .to = peer->process,
                          .slowness = moody ? slownesses[world_random(4)] : 1,
                          .room = moody ? rooms[world_random(4)] : INT32_MAX};
}

/* The packet is on the wire at once, since nothing runs between a reserve and its commit. */
static struct packet *packet_new(struct wire *wire, size_t bytes, bool raw)
{
    if (wire->room == 0)
        return NULL;
    wire->room--;
    struct packet *packet = wire_allocate(sizeof *packet + bytes);
    packet->bytes = bytes;
    packet->raw = raw;
    if (list_empty(&wire->packets))
        bag_add(&ranks[wire->to].wires, wire);
    list_append(&wire->packets, &packet->link);
    rank_stir(wire->to);
    return packet;
}

static void *wire_reserve(struct endpoint *peer, size_t bytes)
{
    REQUIRE(bytes <= peer->transport->frame_limit, "a frame of %zu bytes is too long", bytes);
    struct packet *packet = packet_new(peer->channel, bytes, false);
    return packet ? packet->data : NULL;
}

static void wire_commit(struct endpoint *peer, size_t bytes, bool more_follows)
{
    (void)more_follows;
    const struct wire *wire = peer->channel;
    REQUIRE(((struct packet *)wire->packets.last)->bytes == bytes, "a commit of another size");
}

static size_t wire_send_raw(struct endpoint *peer, const void *from, size_t bytes)
{
    size_t taken = 1 + (size_t)world_random(16384);
    struct packet *packet = packet_new(peer->channel, MIN(bytes, taken), true);
    if (!packet)
        return 0;
    memcpy(packet->data, from, packet->bytes);
    return packet->bytes;
}

static bool wire_expose(struct endpoint *peer, void *base, size_t bytes,
                        struct remote_memory *memory, void **token)
{
    (void)peer, (void)bytes;
    *memory = (struct remote_memory){(uintptr_t)base, 0};
    *token = NULL;
    return world_random(4) > 0;
}

static enum transport_result wire_read(struct endpoint *peer, void *to,
                                       const struct remote_memory *from, size_t offset,
                                       size_t bytes, struct completion *completion)
{
    (void)peer;
    struct read read = {to, (char *)(uintptr_t)from->address + offset, bytes, completion};
    enum transport_result result = reads_denied ? TRANSPORT_DENIED : world_random(TRANSPORT_DENIED);
    if (result == TRANSPORT_DONE)
        memcpy(to, read.from, bytes);
    else if (result == TRANSPORT_PENDING)
        bag_add(&ranks[job.rank].reads, memory_copy_of(&read, sizeof read));
    return result;
}

static void raw_deliver(struct endpoint *from, struct packet *packet)
{
    while (packet->taken < packet->bytes) {
        size_t bytes;
        REQUIRE(from->raw, "raw bytes came unannounced");
        void *space = from->raw->space(from->raw, &bytes);
        bytes = MIN(bytes, packet->bytes - packet->taken);
        memcpy(space, packet->data + packet->taken, bytes);
        packet->taken += bytes;
        from->raw->filled(from->raw, bytes);
    }
}

static bool deliver_one(struct rank *rank)
{
    struct wire *wire = bag_draw(&rank->wires);
    struct packet *packet =
        world_random(wire->slowness) == 0 ? (struct packet *)list_pop(&wire->packets) : NULL;
    if (!list_empty(&wire->packets))
        bag_add(&rank->wires, wire);
    if (!packet)
        return false;
    if (wire->room++ == 0)
        rank_stir(wire->from);
    world.frames++;
    struct endpoint *from = endpoint_of(wire->from);
    if (endpoint_ended(from)) {
        /* Its channel is closed. */
    } else if (packet->raw) {
        raw_deliver(from, packet);
    } else {
        REQUIRE(!from->raw, "a frame came where raw bytes were due");
        frame_deliver(from, packet->data, packet->bytes);
    }
    wire_free(packet);
    return true;
}

static bool wire_poll(const struct intake *intake)
{
    (void)intake;
    int own = job.rank;
    struct rank *rank = &ranks[own];
    if (!in_round) { /* the library polls by itself, so others must get their turn from here */
        if (world.meanwhile)
            world.meanwhile(own);
        host_stir(own);
        world_step();
        rank_switch(own);
    }
    if (rank->reads.count && world_random(4) == 0) {
        struct read *read = bag_draw(&rank->reads);
        memcpy(read->to, read->from, read->bytes);
        read->completion->done(read->completion);
        free(read);
        return true;
    }
    return rank->wires.count && deliver_one(rank);
}

static bool never_sleep(int *descriptor, int64_t *timeout)
{
    *descriptor = -1;
    *timeout = 0;
    return false;
}

static const struct transport *wire_reaching(int process)
{
    return process / ranks_a_host == job.rank / ranks_a_host ? NULL : transports.network;
}

void world_open(const struct world_plan *plan)
{
    static struct transport transport = {.name = "simulated",
                                         .frame_limit = FRAME_LIMIT_LEAST,
                                         .open = wire_open,
                                         .reserve = wire_reserve,
                                         .commit = wire_commit,
                                         .poll = wire_poll,
                                         .before_sleep = never_sleep};
    moody = plan->moody;
    if (moody && world_random(2))
        transport.send_raw = wire_send_raw;
    if (moody && world_random(2)) {
        transport.expose = wire_expose;
        transport.read = wire_read;
        reads_denied = world_random(4) == 0;
    }
    /* The process starts as a job of one rank, whatever the environment asks for. */
    clearenv();
    settings_load();
    boot_start();
    engine_lock();
    static struct transport_offer offer = {.reaching = wire_reaching};
    transport_offer(&offer);
    transports_start();
    transports.network = &transport;
    ranks_a_host = plan->ranks_a_host;
    settings.bulk = moody ? world_random(3) : BULK_AUTO;
    settings.early_budget = plan->budget;
    settings.eager_limit = plan->eager_limit;
    settings.progress = plan->progress;
    job.size = plan->ranks;
    job.oversubscribed = false;
    p2p_start();
    ranks = memory_zeroed((size_t)plan->ranks, sizeof *ranks);
    for (int rank = 0; rank < plan->ranks; rank++) {
#define COPY(name) ranks[rank].name = name;
        RANK_STATE(COPY)
    }
    job.local_size = ranks_a_host > 1 ? plan->ranks : 1;
    for (int rank = 1; rank < job.local_size; rank++) {
        rank_switch(rank);
        segment = (struct segment){0};
        shm_start();
    }
}

void world_start_communicators(void)
{
    deaths_start();
    revocation_start();
    agreement_start();
    for (int rank = 0; rank < job.size; rank++) {
        rank_switch(rank);
        comm_job = comm_new(group_of_range(0, job.size, 0), NULL);
        comm_open(comm_job, 0);
    }
}

static bool rank_progress(int rank)
{
    rank_switch(rank);
    in_round = true;
    bool moved = engine_progress(NULL);
    in_round = false;
    if (world.after_progress)
        world.after_progress(rank);
    return moved;
}

bool world_step(void)
{
    if (busy.count == 0)
        return false;
    struct rank *rank = bag_draw(&busy);
    int number = (int)(rank - ranks);
    rank->busy = false;
    uint64_t writes = number == job.rank ? outboxes.writes : rank->outboxes.writes;
    if (!rank->gone && rank_progress(number) && ranks_a_host > 1)
        host_stir(number);
    if (rank->gone)
        return true;
    if (self_ring.written || rank->wires.count || rank->reads.count || engine.tasks_posted ||
        (outboxes.writes != writes && !list_empty(&outboxes.backlog)))
        rank_stir(number);
    return true;
}

void world_drain(int rank)
{
    while (ranks[rank].wires.count || (ranks_a_host > 1 && rank_progress(rank)))
        rank_progress(rank);
}

void world_remove(int rank, enum endpoint_state state)
{
    ranks[rank].gone = true;
    for (int other = 0; other < job.size; other++) {
        if (ranks[other].gone)
            continue;
        world_drain(other);
        world_enter(other);
        endpoint_end(endpoint_of(rank), state);
    }
}

void world_kill(int rank)
{
    ranks[rank].gone = true;
}

void world_settle(void)
{
    while (world_step())
        continue;
}
