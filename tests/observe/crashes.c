/* Ways for rank 1 to crash while rank 0 waits. */
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int *volatile nowhere = (int *)16;

__attribute__((noinline)) static void store_nowhere(void)
{
    *nowhere = 1; /* store */
}

static void fault(void)
{
    if (rank == 1)
        store_nowhere(); /* fault */
    MPI_Barrier(WORLD);
}

static void *fault_in_thread(void *unused)
{
    store_nowhere();
    return unused;
}

static void in_thread(void)
{
    pthread_t thread;
    if (rank == 1 && pthread_create(&thread, NULL, fault_in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    MPI_Barrier(WORLD);
}

/* The C library aborts while it holds the allocator's lock. */
static void double_free(void)
{
    void (*volatile release)(void *) = free;
    void *block = malloc(50000), *after = malloc(50000);
    release(block);
    if (rank == 1)
        release(block); /* double_free */
    release(after);
    MPI_Barrier(WORLD);
}

__attribute__((noinline)) static int descend(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile char room[1024];
    room[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

static void overflow(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){4 << 20, 4 << 20});
    if (rank == 1)
        descend(0);
    MPI_Barrier(WORLD);
}

static void in_child(void)
{
    int status;
    if (fork() == 0)
        store_nowhere();
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void leave(int number)
{
    _exit(number == SIGSEGV ? 42 : 1);
}

static void handler_after(void)
{
    signal(SIGSEGV, leave);
    fault();
}

static void (*volatile earlier)(int, long);

/* As a handler of one argument would call it, with anything in the second register. */
static void pass_on(int number)
{
    earlier(number, 8); /* NOLINT(bugprone-signal-handler, cert-sig30-c) */
}

static void passed_on(void)
{
    earlier = (void (*)(int, long))(void (*)(void))signal(SIGABRT, pass_on);
    if (rank == 1)
        abort(); /* passed_on */
    MPI_Barrier(WORLD);
}

static void bad_argument(void)
{
    if (rank == 1)
        MPI_Send(out, 1, MPI_CHAR, 7, 0, WORLD); /* bad_argument */
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {SCENARIO(fault), 0},         {SCENARIO(in_thread), 0},
        {SCENARIO(double_free), 0},   {SCENARIO(overflow), 0},
        {SCENARIO(in_child), 0},      {SCENARIO(handler_after), 0},
        {SCENARIO(bad_argument), 0},  {SCENARIO(passed_on), 0},
        {"handler_before", fault, 0}, {0}};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (argc > 1 && strcmp(argv[1], "handler_before") == 0)
        signal(SIGSEGV, leave);
    return scenario_main(argc, argv, scenarios);
}
