/* Programs that look stuck for a few times as long as it takes to find a deadlock, but finish. */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { LONG = 1500 };

static void pass(int from, int to)
{
    if (rank == from)
        MPI_Ssend(out, 1, MPI_CHAR, to, 0, WORLD);
    if (rank == to)
        MPI_Recv(in, 1, MPI_CHAR, from, 0, WORLD, IGNORE);
}

static void slow_first_rank(void)
{
    if (rank == 0)
        pause_for(LONG);
    MPI_Barrier(WORLD);
}

static void slow_to_finalize(void)
{
    if (rank == ranks - 1)
        pause_for(LONG);
}

static void slow_receiver(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(out, LARGE, MPI_CHAR, 1, 0, WORLD);
        return;
    }
    pause_for(LONG);
    MPI_Irecv(in, LARGE, MPI_CHAR, 0, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

/* Every rank is blocked for long in turn, though never all at once. */
static void slow_relay(void)
{
    for (int step = 0; step < 5; step++) {
        if (rank == step % ranks)
            pause_for(LONG / 5);
        pass(step % ranks, (step + 1) % ranks);
    }
}

static void polling_test(void)
{
    MPI_Request request;
    int done = 0;
    MPI_Irecv(in + 1, 1, MPI_CHAR, 1 - rank, 1, WORLD, &request);
    for (double end = MPI_Wtime() + LONG / 1000.0; rank == 1 && MPI_Wtime() < end; pause_for(1))
        MPI_Test(&request, &done, IGNORE);
    pass(1, 0);
    MPI_Send(out, 1, MPI_CHAR, 1 - rank, 1, WORLD);
    MPI_Wait(&request, IGNORE);
}

static void polling_probe(void)
{
    int found = 0;
    for (double end = MPI_Wtime() + LONG / 1000.0; rank == 0 && MPI_Wtime() < end; pause_for(1))
        MPI_Iprobe(1, 1, WORLD, &found, IGNORE);
    CHECK(!found);
    pass(0, 1);
}

static void *send_late(void *unused)
{
    pause_for(LONG);
    MPI_Send(out, 1, MPI_CHAR, (rank + 1) % ranks, 0, WORLD);
    return unused;
}

static void other_thread_sends(void)
{
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, send_late, NULL), 0);
    MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    pthread_join(thread, NULL);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)complete;
    return release(state);
}

static void *complete_late(void *request)
{
    pause_for(LONG);
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

static void generalized_request(void)
{
    pthread_t thread;
    MPI_Request request, copy;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    copy = request;
    CHECK_EQUAL(pthread_create(&thread, NULL, complete_late, &copy), 0);
    MPI_Wait(&request, IGNORE);
    pthread_join(thread, NULL);
}

static void reduce_slowly(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)from, (void)into, (void)count, (void)type;
    pause_for(LONG);
}

/* With MPI_THREAD_MULTIPLE the helper runs the operation, while the program blocks. */
static void slow_operation(void)
{
    MPI_Op op;
    MPI_Request request;
    MPI_Op_create(reduce_slowly, 1, &op);
    if (rank == 1)
        pause_for(50);
    MPI_Iallreduce(out, in, 1, MPI_CHAR, op, WORLD, &request);
    pause_for(200);
    MPI_Wait(&request, IGNORE);
    MPI_Op_free(&op);
}

static int delete_slowly(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value;
    if (rank == 1)
        pause_for(LONG);
    return release(state);
}

static void slow_callback(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_slowly, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* The lock changes hands in shared memory, with no message at all. */
static void lock_in_turns(void)
{
    MPI_Win window;
    void *base;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
    for (int turn = 0; turn < 2; turn++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Win_flush(0, window);
        pause_for(LONG / 2 / ranks);
        MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
}

static void barriers_in_turns(void)
{
    for (int turn = 0; turn < 5; turn++) {
        if (rank == turn % ranks)
            pause_for(LONG / 5);
        MPI_Barrier(WORLD);
    }
}

static void slow_consumer(void)
{
    if (rank == 1)
        pause_for(LONG);
    for (int i = 0; i < 100; i++) {
        if (rank == 0)
            MPI_Send(out, 16384, MPI_CHAR, 1, 0, WORLD);
        else
            MPI_Recv(in, 16384, MPI_CHAR, 0, 0, WORLD, IGNORE);
    }
}

/* Rank 1 is stopped while blocked, as by a debugger, and the message for it comes meanwhile. */
static void stopped_while_blocked(void)
{
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 1, WORLD);
    if (rank == 1) {
        pass(0, 1);
        return;
    }
    pause_for(400);
    CHECK_EQUAL(kill(process, SIGSTOP), 0);
    pid_t child = fork();
    if (child == 0) {
        pause_for(LONG);
        _exit(kill(process, SIGCONT) != 0);
    }
    pass(0, 1);
    CHECK_EQUAL(waitpid(child, NULL, 0), child);
}

static ucontext_t outside_coroutine;

/* Coroutine libraries jump to a function that never returns, and leave its return address unset. */
static void coroutine(void)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = (void *)16;
    MPI_Barrier(WORLD);
    setcontext(&outside_coroutine);
}

static void in_coroutine(void)
{
    static ucontext_t inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = in, .ss_size = sizeof in};
    makecontext(&inside, coroutine, 0);
    pause_for(rank * 1000);
#ifdef __SANITIZE_ADDRESS__ /* it would warn of the switch */
    MPI_Barrier(WORLD);
#else
    swapcontext(&outside_coroutine, &inside);
#endif
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {SCENARIO(slow_first_rank), 0},       {SCENARIO(slow_to_finalize), 0},
        {SCENARIO(slow_receiver), 0},         {SCENARIO(slow_relay), 0},
        {SCENARIO(in_coroutine), 0},          {SCENARIO(polling_test), 0},
        {SCENARIO(polling_probe), 0},         {SCENARIO(other_thread_sends), 1},
        {SCENARIO(generalized_request), 1},   {SCENARIO(slow_operation), 1},
        {SCENARIO(slow_callback), 0},         {SCENARIO(lock_in_turns), 0},
        {SCENARIO(barriers_in_turns), 0},     {SCENARIO(slow_consumer), 0},
        {SCENARIO(stopped_while_blocked), 0}, {0}};
    return scenario_main(argc, argv, scenarios);
}
