/* Message rate under MPI_THREAD_MULTIPLE, in microseconds a message. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "timed.h"

#include <pthread.h>
#include <sched.h>

enum { MOST = 8, ROUNDS = 400 };

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int peer, tag, rounds;
};

/* Windows of small messages both ways, with a peer that may be the rank itself. */
static void *trade(void *argument)
{
    struct worker *w = argument;
    MPI_Request all[2 * WINDOW];
    int sent[WINDOW], got[WINDOW];
    for (int round = 0; round < w->rounds; round++) {
        for (int i = 0; i < WINDOW; i++)
            MPI_Irecv(&got[i], 1, MPI_INT, w->peer, w->tag, w->comm, &all[i]);
        for (int i = 0; i < WINDOW; i++) {
            sent[i] = round + i;
            MPI_Isend(&sent[i], 1, MPI_INT, w->peer, w->tag, w->comm, &all[WINDOW + i]);
        }
        MPI_Waitall(2 * WINDOW, all, MPI_STATUSES_IGNORE);
        for (int i = 0; i < WINDOW; i++)
            require(got[i] == round + i, "order within a thread");
    }
    return NULL;
}

/* The threads may use every core, as in a job that gives each rank several. */
static void unbind(void)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        CPU_SET(cpu, &all);
    sched_setaffinity(0, sizeof all, &all);
}

static double team(int threads, int peer, int own_comm, int rounds)
{
    struct worker workers[MOST];
    double each[BATCHES];
    for (int t = 0; t < threads; t++) {
        workers[t] = (struct worker){.comm = WORLD, .peer = peer, .tag = t, .rounds = rounds};
        if (own_comm)
            MPI_Comm_dup(WORLD, &workers[t].comm);
    }
    for (int b = 0; b < BATCHES; b++) {
        MPI_Barrier(WORLD);
        double start = now();
        for (int t = 0; t < threads; t++)
            pthread_create(&workers[t].thread, NULL, trade, &workers[t]);
        for (int t = 0; t < threads; t++)
            pthread_join(workers[t].thread, NULL);
        each[b] = now() - start;
    }
    for (int t = 0; own_comm && t < threads; t++)
        MPI_Comm_free(&workers[t].comm);
    qsort(each, BATCHES, sizeof *each, ascending);
    return 1e6 * each[BATCHES / 2] / threads / rounds / WINDOW;
}

/* One rank, its threads side by side on their own cores: this is what shows a shared lock. */
static double alone_comms(int threads)
{
    return unbind(), team(threads, rank, 1, ROUNDS);
}
static double alone_tags(int threads)
{
    return unbind(), team(threads, rank, 0, ROUNDS);
}
/* Two ranks, each with its threads on one core. */
static double pair_comms(int threads)
{
    return team(threads, 1 - rank, 1, threads > 1 ? 4 : ROUNDS);
}

static const struct measure measures[] = {
    {"self-1", alone_comms, 1, "us"},      {"self-2-comms", alone_comms, 2, "us"},
    {"self-2-tags", alone_tags, 2, "us"},  {"pair-1", pair_comms, 1, "us"},
    {"pair-4-comms", pair_comms, 4, "us"},
};

int main(int argc, char **argv)
{
    return run_measures(argc, argv, measures, COUNT_OF(measures));
}
