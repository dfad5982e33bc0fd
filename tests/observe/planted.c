/* Programs with one known cause of waiting each, and some for the trace and for bad endings. */
#include "scenario.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { DELAY = 800 };

static void late_sender(void)
{
    if (rank == 0) {
        pause_for(DELAY);
        MPI_Send(out, 8, MPI_CHAR, 1, 0, WORLD);
        return;
    }
    double begin = MPI_Wtime();
    MPI_Recv(in, 8, MPI_CHAR, 0, 0, WORLD, IGNORE); /* late_sender */
    printf("%.0f\n", (MPI_Wtime() - begin) * 1e9);
}

static void late_wildcard(void)
{
    MPI_Request request;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "<b>\"a\\b\"</b>&\n\xff\xc3\xa9");
    if (rank == 2) {
        pause_for(DELAY);
        MPI_Send(out, 8, MPI_CHAR, 0, 0, comm);
    } else if (rank == 0) {
        MPI_Irecv(in, 8, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
        MPI_Wait(&request, IGNORE); /* late_wildcard */
    }
    MPI_Comm_free(&comm);
}

static void late_receiver(void)
{
    if (rank == 0) {
        MPI_Send(out, LARGE, MPI_CHAR, 1, 0, WORLD); /* late_receiver */
        return;
    }
    pause_for(DELAY);
    MPI_Recv(in, LARGE, MPI_CHAR, 0, 0, WORLD, IGNORE);
}

static void no_credit(void)
{
    if (rank == 1)
        pause_for(DELAY);
    if (rank == 0)
        MPI_Send(out, 8, MPI_CHAR, 1, 0, WORLD); /* no_credit */
    else
        MPI_Recv(in, 8, MPI_CHAR, 0, 0, WORLD, IGNORE);
}

enum { HUGE = 48 * LARGE }; /* more than two polls can take in, however fast the sender is */

/* The receiver sees the message begin, and then has no helper to take the rest. It only ever
 * polls, so that it has no waiting of its own to show. */
static void receive_after_a_pause(char *buffer, int count, MPI_Datatype type)
{
    MPI_Request request;
    int done = 0;
    while (!done)
        MPI_Iprobe(0, 0, WORLD, &done, IGNORE);
    MPI_Irecv(buffer, count, type, 0, 0, WORLD, &request);
    MPI_Test(&request, &done, IGNORE);
    pause_for(DELAY);
    while (!done)
        MPI_Test(&request, &done, IGNORE);
}

static void transport_full(void)
{
    char *buffer = calloc(HUGE, 1);
    if (rank == 0)
        MPI_Send(buffer, HUGE, MPI_CHAR, 1, 0, WORLD); /* transport_full */
    else
        receive_after_a_pause(buffer, HUGE, MPI_CHAR);
    free(buffer);
}

static void in_flight(void)
{
    char *buffer = calloc(HUGE, 1);
    MPI_Datatype gaps;
    MPI_Type_vector(HUGE / 2048, 1024, 2048, MPI_CHAR, &gaps);
    MPI_Type_commit(&gaps);
    if (rank == 0)
        MPI_Send(buffer, 1, gaps, 1, 0, WORLD); /* in_flight */
    else
        receive_after_a_pause(buffer, 1, gaps);
    MPI_Type_free(&gaps);
    free(buffer);
}

static void straggler(void)
{
    if (rank == 3)
        pause_for(DELAY);
    MPI_Allreduce(out, in, 8, MPI_BYTE, MPI_BOR, WORLD); /* straggler */
}

static void polled_sender(void)
{
    MPI_Request request;
    if (rank == 0) {
        pause_for(DELAY);
        MPI_Send(out, 8, MPI_CHAR, 1, 0, WORLD); /* polled_sender */
        return;
    }
    MPI_Irecv(in, 8, MPI_CHAR, 0, 0, WORLD, &request);
    for (int done = 0; !done; pause_for(1))
        MPI_Test(&request, &done, IGNORE);
}

static void burn(int milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        continue;
}

static void computes_between_polls(void)
{
    for (int i = 0; i < 100; i++, burn(1))
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &(int){0}, IGNORE);
}

static void late_to_finalize(void)
{
    pause_for(rank == 2 ? DELAY : DELAY / 10);
}

static void shared_core(void)
{
    for (int step = 0; step < 5; step++) {
        burn(30);
        MPI_Barrier(WORLD);
    }
}

static void taking_turns(void)
{
    for (int step = 0; step < 2 * ranks; step++) {
        pause_for(step % ranks == rank ? DELAY / 8 : 0);
        MPI_Barrier(WORLD); /* taking_turns */
    }
}

static void long_lock(void)
{
    MPI_Win window;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(WORLD);
    if (rank == 1)
        pause_for(DELAY);
    else
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Win_unlock(0, window); /* long_lock */
    MPI_Win_free(&window);
}

static __attribute__((noinline)) void meet(void)
{
    MPI_Barrier(WORLD); /* meet */
}

/* The same wrapper twice, at the same depth; and a slow setup that is not to be profiled. */
static void regions(void)
{
    MPI_Pcontrol(0);
    pause_for(rank == 0 ? DELAY : 0);
    meet();
    MPI_Pcontrol(2);
    meet();
    pause_for(rank == 1 ? DELAY : 0);
    meet(); /* regions */
}

/* Each of 2^depth paths ends in a call. */
static __attribute__((noinline)) void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth == 0) {
        MPI_Comm_rank(WORLD, &rank);
        return;
    }
    descend(depth - 1);
    descend(depth - 1);
}

static void many_paths(void)
{
    descend(17);
}

static long resident_pages(void)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(text + strcspn(text, " "), NULL, 10);
}

/* Prints by how many pages ten times the calls made the process grow. */
static void long_run(void)
{
    enum { ROUNDS = 5000 };
    long before = 0;
    MPI_Request requests[2];
    for (int round = 0; round < 11 * ROUNDS; round++) {
        before = round == ROUNDS ? resident_pages() : before;
        MPI_Irecv(in, 8, MPI_CHAR, 0, round, WORLD, &requests[0]);
        MPI_Isend(out, 8, MPI_CHAR, 0, round, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    printf("%ld\n", resident_pages() - before);
}

/* Leaves room for a few connections, which is fewer than there are ranks. */
static void few_descriptors(void)
{
    MPI_Barrier(WORLD);
    int next = dup(0);
    CHECK(next > 0 && setrlimit(RLIMIT_NOFILE, &(struct rlimit){next + 32, next + 32}) == 0);
}

static void slow_child(void)
{
    MPI_Comm other = scenario_spawn("slow_child", 3);
    pause_for(rank == 2 ? DELAY : 0);
    MPI_Barrier(WORLD); /* slow_child */
    MPI_Comm_disconnect(&other);
}

static void healthy(void)
{
    MPI_Request requests[2];
    MPI_Irecv(in, LARGE, MPI_CHAR, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(out, LARGE, MPI_CHAR, 1 - rank, 0, WORLD, &requests[1]);
    pause_for(DELAY);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void kinds_of_work(void)
{
    MPI_Datatype gaps;
    MPI_Type_vector(LARGE / 16, 8, 16, MPI_CHAR, &gaps);
    MPI_Type_commit(&gaps);
    MPI_Sendrecv(out, 1, gaps, 1 - rank, 0, in, 1, gaps, 1 - rank, 0, WORLD, IGNORE); /* packing */
    MPI_Sendrecv(out, LARGE, MPI_CHAR, 1 - rank, 0, in, LARGE, MPI_CHAR, 1 - rank, 0, WORLD,
                 IGNORE);
    MPI_Allreduce(out, in, LARGE, MPI_BYTE, MPI_BOR, WORLD); /* reducing */
    MPI_Type_free(&gaps);
}

/* 40 messages, of both protocols and four tags, that are received in another order than sent, and
 * one that is cancelled. */
static void many_messages(void)
{
    MPI_Request requests[40];
    if (rank == 0) {
        MPI_Issend(out, 8, MPI_CHAR, 1, 0, WORLD, &requests[0]);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], IGNORE);
        MPI_Send(NULL, 0, MPI_CHAR, 1, 9, WORLD);
        for (int i = 0; i < 40; i++)
            MPI_Isend(out, i % 3 ? i : LARGE, MPI_CHAR, 1, i % 4, WORLD, &requests[i]);
        MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
        return;
    }
    MPI_Recv(NULL, 0, MPI_CHAR, 0, 9, WORLD, IGNORE);
    for (int i = 0; i < 40; i++)
        MPI_Recv(in, LARGE, MPI_CHAR, MPI_ANY_SOURCE, 3 - i / 10, WORLD, IGNORE);
}

static void helper_receives(void)
{
    MPI_Request request;
    if (rank == 0) {
        pause_for(100);
        MPI_Send(out, LARGE, MPI_CHAR, 1, 0, WORLD);
        return;
    }
    MPI_Irecv(in, LARGE, MPI_CHAR, 0, 0, WORLD, &request);
    pause_for(DELAY);
    MPI_Wait(&request, IGNORE);
}

/* Rank 0 is outside MPI, and rank 2 inside, when rank 1 ends the job. */
static void end_early(void (*end)(void))
{
    MPI_Barrier(WORLD);
    pause_for(rank == 0 ? 60000 : rank == 1 ? 300 : 0);
    if (rank == 1)
        end();
    MPI_Recv(in, 1, MPI_CHAR, 1, 0, WORLD, IGNORE); /* end_early */
}

static void call_abort(void)
{
    MPI_Abort(WORLD, 7);
}

static void kill_self(void)
{
    raise(SIGKILL);
}

static void aborts(void)
{
    end_early(call_abort);
}

static void dies(void)
{
    end_early(kill_self);
}

static void all_abort(void)
{
    MPI_Barrier(WORLD);
    call_abort();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{SCENARIO(late_sender), 0},
                                                {SCENARIO(late_wildcard), 0},
                                                {SCENARIO(late_receiver), 0},
                                                {SCENARIO(no_credit), 0},
                                                {SCENARIO(transport_full), 0},
                                                {SCENARIO(straggler), 0},
                                                {SCENARIO(in_flight), 0},
                                                {SCENARIO(healthy), 0},
                                                {SCENARIO(kinds_of_work), 0},
                                                {SCENARIO(many_messages), 0},
                                                {SCENARIO(helper_receives), 0},
                                                {SCENARIO(aborts), 0},
                                                {SCENARIO(dies), 0},
                                                {SCENARIO(all_abort), 0},
                                                {SCENARIO(slow_child), 0},
                                                {SCENARIO(polled_sender), 0},
                                                {SCENARIO(computes_between_polls), 0},
                                                {SCENARIO(late_to_finalize), 0},
                                                {SCENARIO(shared_core), 0},
                                                {SCENARIO(taking_turns), 0},
                                                {SCENARIO(long_lock), 0},
                                                {SCENARIO(regions), 0},
                                                {SCENARIO(many_paths), 0},
                                                {SCENARIO(long_run), 0},
                                                {SCENARIO(few_descriptors), 0},
                                                {0}};
    return scenario_main(argc, argv, scenarios);
}
