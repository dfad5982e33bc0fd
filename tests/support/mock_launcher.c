#include "mock_launcher.h"

#include "base/error.h"
#include "base/futex.h"
#include "base/settings_text.h"
#include "boot/discovery.h"
#include "boot/pmi_wire.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { ROUNDS = 32, ARENA_BYTES = 64 << 20, PMI_HANDSHAKE = 3, PMIX_HANDSHAKE = 4 };

struct mock_value {
    uint32_t at, bytes;
};

static struct mock_shape shape;
static int hosts, playing = -1;

/* All of these are shared with the processes that the mock forks. */
static struct mock_store {
    pthread_barrier_t described;
    int discovery_rounds;
    _Atomic uint32_t used;
    char arena[ARENA_BYTES];
} * store;
static struct mock_value *values;          /* by round, then rank */
static struct mock_cost *played, *charged; /* by rank */

void *mock_shared_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        fatal("the mock launcher is out of memory");
    return memory;
}

int mock_launcher_host_of(int rank)
{
    return shape.cyclic ? rank % hosts : rank / shape.ranks_per_host;
}

static void charge(int64_t requests, size_t bytes)
{
    struct mock_cost *cost = playing < 0 ? &charged[job.rank] : &played[playing];
    cost->requests += requests;
    cost->bytes += (int64_t)bytes;
}

static int64_t pmi_pieces(size_t bytes)
{
    return MAX(ROUND_UP((int64_t)bytes, PMI_PIECE_BYTES) / PMI_PIECE_BYTES, 1);
}

static struct mock_value *value_of(int round, int rank)
{
    if (round >= ROUNDS)
        fatal("the mock launcher has only %d rounds", ROUNDS);
    return &values[(size_t)round * (size_t)shape.ranks + (size_t)rank];
}

/* This rank's values after discovery. */
static struct mock_value own_values[ROUNDS];

static void put(int round, const void *data, size_t bytes)
{
    charge(shape.launcher == MOCK_PMI ? pmi_pieces(bytes) : 2, bytes); /* Put and Commit */
    struct mock_value *place = value_of(round, playing < 0 ? job.rank : playing);
    struct mock_value value = {atomic_fetch_add(&store->used, bytes), (uint32_t)bytes};
    if (value.at + bytes > ARENA_BYTES)
        fatal("the mock launcher's store is full");
    memcpy(store->arena + value.at, data, bytes);
    if (playing >= 0 || round == 0) /* a real description has the rank's socket */
        *place = value;
    else
        own_values[round] = value;
}

static void *get(int round, int rank, size_t *bytes)
{
    bool echoes = playing < 0 && round >= store->discovery_rounds;
    struct mock_value value = echoes ? own_values[round] : *value_of(round, rank);
    *bytes = value.bytes;
    charge(shape.launcher == MOCK_PMI ? pmi_pieces(*bytes) : 1, *bytes);
    return memory_copy_of(store->arena + value.at, *bytes);
}

static void fence(void)
{
    static bool described;
    charge(1, 0);
    if (playing < 0 && !described) {
        described = true;
        pthread_barrier_wait(&store->described);
    }
}

static char *claimed_mapping(void)
{
    bool cyclic = shape.cyclic != (shape.mapping == MAPPING_FALSE);
    if (shape.mapping == MAPPING_NONE)
        return NULL;
    return text_printf("(vector,(0,%d,%d))", hosts, cyclic ? 1 : shape.ranks_per_host);
}

static char *mapping(void)
{
    charge(1, 0);
    return claimed_mapping();
}

static void abort_job(int status)
{
    (void)status;
}

static void finalize(void)
{
    static bool closed;
    charge(!closed, 0);
    closed = true;
}

static void allow_exit(bool allowed)
{
    if (allowed)
        finalize();
}

static bool is_gone(void)
{
    return false;
}

/* Returns the top's check. */
static uint64_t play_tree(struct summary_tree *tree, int *rounds)
{
    tree->first_round = *rounds;
    for (int level = 0; level < tree_levels(shape.ranks); level++, ++*rounds) {
        for (playing = 0; playing < shape.ranks; playing++) {
            tree_step(tree, level, playing);
            fence();
        }
    }
    uint64_t check = 0;
    for (playing = 0; playing < shape.ranks; playing++) {
        struct job_summary *top = tree_top(tree, &(size_t){0});
        check = top->check;
        free(top);
    }
    return check;
}

static void play_descriptions(const struct host_map *claimed)
{
    uint64_t here = discovery_own_host();
    for (playing = 0; playing < shape.ranks; playing++) {
        int host = mock_launcher_host_of(playing);
        struct rank_description self = {
            .host = here + (uint64_t)(host - mock_launcher_host_of(shape.rank))};
        self.check = claimed->ranks ? discovery_check(claimed, playing, self.host) : 0;
        int length = snprintf(self.host_name, sizeof self.host_name, "node%d", host);
        charge((shape.launcher == MOCK_PMI ? PMI_HANDSHAKE : PMIX_HANDSHAKE) + 1, 0);
        put(0, &self, offsetof(struct rank_description, host_name) + (size_t)length);
        fence();
    }
}

/* In the order of foreign.c. */
static void play_every_rank(void)
{
    struct host_map claimed = {0};
    if (claimed_mapping())
        pmi_read_mapping(claimed_mapping(), shape.ranks, &claimed);
    play_descriptions(&claimed);
    int rounds = 1;
    struct summary_tree tree = {false, get, put, .ranks = shape.ranks};
    if (!claimed.ranks || play_tree(&tree, &rounds) != 0) {
        tree.maps_hosts = true;
        play_tree(&tree, &rounds);
    }
    store->discovery_rounds = rounds;
    for (playing = 0; playing < shape.ranks; playing++) {
        int host = mock_launcher_host_of(playing);
        int first = shape.cyclic ? host : host * shape.ranks_per_host;
        if (playing != first)
            free(get(0, first, &(size_t){0}));
    }
}

static bool in_child(void)
{
    pid_t pid = fork();
    if (pid < 0)
        fatal("the mock launcher cannot fork");
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid == 0;
}

/* Sets job.rank in each of them, and in the caller. */
static void fork_neighbours(void)
{
    for (job.rank = 0; job.rank < shape.ranks; job.rank++)
        if (mock_launcher_host_of(job.rank) == mock_launcher_host_of(shape.rank) &&
            job.rank != shape.rank && in_child())
            return;
    job.rank = shape.rank;
}

static void enter_foreign(void)
{
    static const struct launcher launcher = {"mock",    put,      fence,   get,       mapping,
                                             abort_job, finalize, is_gone, allow_exit};
    values = mock_shared_memory(ROUNDS * (size_t)shape.ranks * sizeof *values);
    if (in_child()) {
        play_every_rank();
        _exit(0);
    }
    int status, here = mock_launcher_host_of(shape.rank);
    if (wait(&status) < 0 || status)
        fatal("the other ranks could not be played");
    unsigned neighbours = 0;
    for (int rank = 0; rank < shape.ranks; rank++)
        neighbours += mock_launcher_host_of(rank) == here;
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&store->described, &attributes, neighbours);
    boot.foreign = &launcher;
    job.size = shape.ranks;
    fork_neighbours();
    charge(shape.launcher == MOCK_PMI ? PMI_HANDSHAKE : PMIX_HANDSHAKE, 0);
}

static _Noreturn void answer_as_mpiexec(struct board *board, int requests)
{
    for (struct board_request request; read(requests, &request, sizeof request) > 0;) {
        struct board_page *reply = board_reply(board, request.slot);
        reply->bytes = request.kind == REQUEST_ADDRESSES
                           ? board_read_addresses(board, request.slot, reply->data)
                           : 0;
        job.rank = board->slots[request.slot].rank;
        charge(1, reply->bytes);
        board->slots[request.slot].answers++;
        futex_wake(&board->slots[request.slot].answers);
    }
    _exit(0);
}

static long inode_of(int descriptor)
{
    struct stat file = {0};
    fstat(descriptor, &file);
    return (long)file.st_ino;
}

static void enter_mpiexec(void)
{
    enum { NAME_BYTES = 16 };
    struct host_map map = {0};
    while (map.ranks < shape.ranks)
        host_map_append(&map, mock_launcher_host_of(map.ranks));
    size_t map_bytes = (size_t)map.segment_count * sizeof *map.segments;
    int here = mock_launcher_host_of(shape.rank), descriptor, requests[2];
    struct board *board = board_create(host_map_count_below(&map, here, shape.ranks),
                                       map_bytes + (size_t)hosts * NAME_BYTES, &descriptor);
    char *name = mempcpy(board_appendix(board), map.segments, map_bytes);
    for (int host = 0; host < hosts; host++)
        name += snprintf(name, NAME_BYTES, "node%d", host) + 1;
    board_list_ranks(board, &map, here);
    free(map.segments);
    cpus_of_this_thread(&board->cpus);
    if (pipe(requests) != 0)
        fatal("the mock launcher cannot make a pipe");
    board->mpiexec.pid = getpid();
    board->mpiexec.group = getpgrp();
    board->mpiexec.host_memory = board_create_host_memory();
    board->mpiexec.requests = requests[1];
    board->mpiexec.map_bytes = map_bytes;
    if (in_child())
        answer_as_mpiexec(board, requests[0]);
    fork_neighbours();
    char text[128];
    snprintf(text, sizeof text, "%d %d %ld %ld %ld %d", board->mpiexec.pid, descriptor,
             inode_of(descriptor), inode_of(board->mpiexec.host_memory), inode_of(requests[1]),
             board_slot_of(board, job.rank));
    setenv("WEIR_JOB", text, true);
}

int mock_launcher_enter(struct mock_shape given)
{
    shape = given;
    hosts = (shape.ranks - 1) / shape.ranks_per_host + 1;
    store = mock_shared_memory(sizeof *store);
    played = mock_shared_memory((size_t)shape.ranks * sizeof *played);
    charged = mock_shared_memory((size_t)shape.ranks * sizeof *charged);
    if (shape.launcher == MOCK_MPIEXEC)
        enter_mpiexec();
    else
        enter_foreign();
    return job.rank;
}

struct mock_cost mock_launcher_cost(void)
{
    return charged[job.rank];
}

struct mock_cost mock_launcher_played(int rank)
{
    return played[rank];
}
