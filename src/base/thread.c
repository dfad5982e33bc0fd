#include "base/thread.h"

#include "base/base.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

struct thread_job {
    const char *name;
    void *(*run)(void *);
    void *argument;
};

/* Sequentially consistent. A thread is counted only while it exists, so the count is never too
 * high. */
static _Atomic int running;

static void *thread_main(void *given)
{
    struct thread_job job = *(struct thread_job *)given;
    free(given);
    running++;
    pthread_setname_np(pthread_self(), job.name);
    void *result = job.run(job.argument);
    running--;
    return result;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    struct thread_job *job = memory_copy_of(&(struct thread_job){name, run, argument}, sizeof *job);
    pthread_t started;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&started, NULL, thread_main, job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        free(job);
    else if (thread)
        *thread = started;
    else
        pthread_detach(started);
    return error;
}

int threads_of_weir(void)
{
    return running;
}
