/* soak SEED SECONDS THREADS: random episodes until the time is up, then a check that the process
 * has not grown. With no threads, MPI runs at MPI_THREAD_SINGLE. Under fault tolerance a rank dies
 * early on. drive.py runs it. */
#include "soak.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 8, EPISODES_A_ROUND = 8, AT_ONCE = 4 };
enum { ROUNDS_A_SESSION = 8, ROUNDS_A_SPAWN = 32 };

/* Caches and pools may fill this far; a leak passes any limit, given time. */
static const long HEAP_SLACK = 32L << 20, RESIDENT_SLACK = 128L << 20;

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    uint64_t seed;
};

static void episode_collectives(MPI_Comm comm, uint64_t seed)
{
    struct trial *trials[AT_ONCE];
    int count = 1 + draw(&seed, AT_ONCE);
    int bytes = draw(&seed, 8) ? 1 << 13 : 1 << 18;
    for (int i = 0; i < count; i++)
        trials[i] = trial_begin(comm, seed + (uint64_t)i, bytes);
    while (count-- > 0)
        trial_end(trials[count]);
}

static void episode(MPI_Comm parent, uint64_t seed)
{
    int rank;
    MPI_Comm_rank(parent, &rank);
    MPI_Comm comm = parent;
    uint64_t own = trial_mix(seed, (uint64_t)rank + 1);
    int derivation = draw(&seed, 8);
    if (derivation == 0) {
        int colour = draw(&own, 2);
        MPI_Comm_split(parent, colour, draw(&own, 100), &comm);
    } else if (derivation == 1) {
        MPI_Request request;
        MPI_Comm_idup(parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    /* A rank that is late, and outside MPI meanwhile. */
    if (draw(&own, 40) == 0)
        usleep((useconds_t)draw_size(&own, 12));
    void (*const episodes[])(MPI_Comm, uint64_t) = {episode_messages, episode_messages,
                                                    episode_collectives, episode_collectives,
                                                    episode_one_sided};
    int chosen = draw(&seed, 5);
    if (draw(&seed, 20) == 0)
        episode_probes(comm, seed);
    episodes[chosen](comm, seed);
    if (comm != parent)
        MPI_Comm_free(&comm);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    for (uint64_t i = 0; i < EPISODES_A_ROUND; i++)
        episode(worker->comm, trial_mix(worker->seed, i));
    return NULL;
}

struct usage {
    long heap, resident, descriptors;
};

static struct usage usage_now(void)
{
    struct usage usage = {0};
    DIR *directory = opendir("/proc/self/fd");
    REQUIRE(directory);
    while (readdir(directory))
        usage.descriptors++;
    closedir(directory);
    /* A sanitizer's allocator keeps what was freed, and finds leaks by itself. */
    struct mallinfo2 heap = mallinfo2();
    usage.heap = (long)(heap.uordblks + heap.hblkhd);
    if (usage.heap == 0)
        return usage;
    char line[200], *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    strtol(line, &rest, 10);
    usage.resident = strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE);
    return usage;
}

/* So that all connections, and the pipe that large sends over TCP use, exist before descriptors
 * are counted. */
static void greet_everyone(MPI_Comm world)
{
    int rank, size;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    static char out[1 << 17], in[sizeof out];
    MPI_Request large;
    MPI_Issend(out, sizeof out, MPI_CHAR, (rank + 1) % size, 1, world, &large);
    MPI_Recv(in, sizeof in, MPI_CHAR, (rank + size - 1) % size, 1, world, MPI_STATUS_IGNORE);
    MPI_Wait(&large, MPI_STATUS_IGNORE);
    for (int distance = 1; distance < size; distance++)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + distance) % size, 0, NULL, 0, MPI_INT,
                     (rank + size - distance) % size, 0, world, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
}

static void run_round(struct worker *workers, int threads, uint64_t seed)
{
    for (int i = 0; i == 0 || i < threads; i++)
        workers[i].seed = trial_mix(seed, (uint64_t)i);
    for (int i = 1; i < threads; i++)
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    work(&workers[0]);
    for (int i = 1; i < threads; i++)
        pthread_join(workers[i].thread, NULL);
}

/* The descriptors that led to visitors are closed once those have left, by the next disconnect. */
static struct usage usage_once_settled(long descriptors)
{
    for (int tries = 0; tries < 500 && usage_now().descriptors > descriptors; tries++) {
        MPI_Comm alone;
        MPI_Comm_dup(MPI_COMM_SELF, &alone);
        MPI_Comm_disconnect(&alone);
        usleep(10000);
    }
    return usage_now();
}

static void check_growth(MPI_Comm world, struct usage before, uint64_t rounds)
{
    int rank, size;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    /* Over libfabric, a peer that has once been stopped for long is watched through a socket. */
    const char *transport = getenv("WEIR_TRANSPORT");
    int lifelines = transport && strcmp(transport, "ofi") == 0 ? size - 1 : 0;
    struct usage after = usage_once_settled(before.descriptors + lifelines);
    long growth[] = {after.heap - before.heap, after.resident - before.resident,
                     after.descriptors - before.descriptors};
    MPI_Allreduce(MPI_IN_PLACE, growth, 3, MPI_LONG, MPI_MAX, world);
    if (rank != 0)
        return;
    printf("%llu rounds; heap %+ld KiB, resident %+ld KiB, descriptors %+ld\n",
           (unsigned long long)rounds, growth[0] / 1024, growth[1] / 1024, growth[2]);
    fflush(stdout);
    REQUIRE(growth[0] <= HEAP_SLACK && growth[1] <= RESIDENT_SLACK && growth[2] <= lifelines);
}

/* All ranks, or under fault tolerance all but one, which dies here. */
static MPI_Comm world_make(uint64_t seed)
{
    MPI_Comm world;
    int size, *tolerant, found;
    MPI_Comm_dup(MPI_COMM_WORLD, &world);
    MPI_Comm_size(world, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, (void *)&tolerant, &found);
    int victim = draw(&seed, size);
    return *tolerant && size > 2 ? episode_death(world, seed, victim) : world;
}

static void soak(uint64_t seed, double seconds, int threads, const char *program)
{
    MPI_Comm world = world_make(seed);
    struct worker workers[MOST_THREADS];
    for (int i = 0; i == 0 || i < threads; i++)
        MPI_Comm_dup(world, &workers[i].comm);
    greet_everyone(world);

    struct usage before = {0};
    double start = MPI_Wtime(), elapsed = 0;
    uint64_t round = 0;
    for (; elapsed < seconds; round++) {
        run_round(workers, threads, trial_mix(seed, round));
        if (round % ROUNDS_A_SESSION == 0)
            episode_session(world, trial_mix(seed, round));
        if (round % ROUNDS_A_SPAWN == 0)
            episode_spawn(world, trial_mix(seed, round), program);
        elapsed = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, world);
        if (!before.descriptors && elapsed >= seconds / 4)
            before = usage_now();
    }
    check_growth(world, before, round);
    for (int i = 0; i == 0 || i < threads; i++)
        MPI_Comm_free(&workers[i].comm);
    MPI_Comm_free(&world);
}

int main(int argc, char **argv)
{
    int threads = argc == 4 ? atoi(argv[3]) : 0, level;
    MPI_Comm parent;
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        visit(parent, 0, true);
        return MPI_Finalize();
    }
    if (argc != 4 || threads < 0 || threads > MOST_THREADS) {
        fprintf(stderr, "usage: soak SEED SECONDS THREADS, with 0 to %d threads\n", MOST_THREADS);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    printf("pid %d\n", getpid());
    fflush(stdout);
    soak(strtoull(argv[1], NULL, 10), strtod(argv[2], NULL), threads, argv[0]);
    return MPI_Finalize();
}
