/* A program of one of several shapes, in which one rank is delayed at one place. Sleeping stands
 * for computing, so many ranks can run on few cores. The delayed rank prints the line of the call
 * that follows its delay.
 *
 *     one_delay SHAPE MANNER RANK PLACE MILLISECONDS SEED */
#include "scenario.h"

enum { STEPS = 5, USUAL_WORK = 1, MOST_RANKS = 64 };
/* After this many collectives, those within a host go through shared memory. */
enum { WARM_UP = 20 };
enum manner { BLOCKING, SPINNING, NAPPING };

static enum manner manner;
static int late_rank, late_place, delay, bytes, seed;

static void compute(int place, int line)
{
    static int printed;
    int late = rank == late_rank && place == late_place;
    if (late && !printed++)
        printf("%d\n", line);
    pause_for(USUAL_WORK + (late ? delay : 0));
}

/* Computes, and then makes the call, which must be on the same line. */
#define AFTER(place, call) (compute(place, __LINE__), (call))

static void complete(int count, MPI_Request *requests)
{
    int done = manner == BLOCKING;
    if (done)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    while (!done) {
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
        if (!done && manner == NAPPING)
            pause_for(1);
    }
}

static void receive(int source)
{
    for (int found = manner == BLOCKING; !found;) {
        MPI_Iprobe(source, 0, WORLD, &found, IGNORE);
        if (!found && manner == NAPPING)
            pause_for(1);
    }
    MPI_Recv(in, bytes, MPI_CHAR, source, 0, WORLD, IGNORE);
}

static void halo(void)
{
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    MPI_Request all[4];
    AFTER(0, MPI_Irecv(in, bytes, MPI_CHAR, left, 0, WORLD, &all[0]));
    MPI_Irecv(in + bytes, bytes, MPI_CHAR, right, 1, WORLD, &all[1]);
    AFTER(1, MPI_Isend(out, bytes, MPI_CHAR, right, 0, WORLD, &all[2]));
    MPI_Isend(out, bytes, MPI_CHAR, left, 1, WORLD, &all[3]);
    complete(4, all);
}

static void pipeline(void)
{
    int next = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    if (rank > 0)
        receive(rank - 1);
    AFTER(late_place, MPI_Send(out, bytes, MPI_CHAR, next, 0, WORLD));
}

static void master_and_workers(void)
{
    if (rank > 0) {
        receive(0);
        AFTER(late_place, MPI_Send(out, 8, MPI_CHAR, 0, 0, WORLD));
        return;
    }
    AFTER(late_place, MPI_Send(out, bytes, MPI_CHAR, 1, 0, WORLD));
    for (int worker = 2; worker < ranks; worker++)
        MPI_Send(out, bytes, MPI_CHAR, worker, 0, WORLD);
    for (int worker = 1; worker < ranks; worker++)
        receive(MPI_ANY_SOURCE);
}

static void blocking_collective(int place, int kind, int root)
{
    if (kind == 0)
        AFTER(place, MPI_Barrier(WORLD));
    else if (kind == 1)
        AFTER(place, MPI_Allreduce(out, in, bytes, MPI_BYTE, MPI_BOR, WORLD));
    else if (kind == 2)
        AFTER(place, MPI_Bcast(in, bytes, MPI_BYTE, root, WORLD));
    else if (kind == 3)
        AFTER(place, MPI_Reduce(out, in, bytes, MPI_BYTE, MPI_BOR, root, WORLD));
    else
        AFTER(place, MPI_Allgather(out, 8, MPI_BYTE, in, 8, MPI_BYTE, WORLD));
}

static void polled_collective(int place, int kind, int root)
{
    MPI_Request one;
    if (kind % 3 == 0)
        AFTER(place, MPI_Ibarrier(WORLD, &one));
    else if (kind % 3 == 1)
        AFTER(place, MPI_Iallreduce(out, in, bytes, MPI_BYTE, MPI_BOR, WORLD, &one));
    else
        AFTER(place, MPI_Ibcast(in, bytes, MPI_BYTE, root, WORLD, &one));
    complete(1, &one);
}

static void collectives(void)
{
    void (*collective)(int, int, int) =
        manner == BLOCKING ? blocking_collective : polled_collective;
    collective(0, seed % 5, seed % ranks);
    collective(1, seed / 5 % 5, seed / 7 % ranks);
}

static MPI_Win window;

static void fences(void)
{
    AFTER(0, MPI_Win_fence(0, window));
    AFTER(1, MPI_Put(out, 8, MPI_CHAR, (rank + 1) % ranks, 0, 8, MPI_CHAR, window));
    MPI_Win_fence(0, window);
}

int main(int argc, char **argv)
{
    static const struct scenario shapes[] = {
        {SCENARIO(halo), 0},        {SCENARIO(pipeline), 0}, {SCENARIO(master_and_workers), 0},
        {SCENARIO(collectives), 0}, {SCENARIO(fences), 0},   {0}};
    test_begin(&argc, &argv);
    CHECK(argc == 7 && ranks <= MOST_RANKS);
    const struct scenario *shape = shapes;
    while (shape->name && strcmp(shape->name, argv[1]) != 0)
        shape++;
    CHECK(shape->name);
    int numbers[5];
    for (int i = 0; i < 5; i++)
        numbers[i] = (int)strtol(argv[2 + i], NULL, 10);
    manner = (enum manner)numbers[0];
    late_rank = numbers[1];
    late_place = numbers[2];
    delay = numbers[3];
    seed = numbers[4];
    bytes = (int[]){8, 4096, 100000}[seed / 3 % 3];
    for (int i = 0; i < (seed % 2 ? WARM_UP : 0); i++)
        MPI_Barrier(WORLD);
    if (shape->run == fences)
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    for (int step = 0; step < STEPS; step++)
        shape->run();
    if (shape->run == fences)
        MPI_Win_free(&window);
    return test_end();
}
