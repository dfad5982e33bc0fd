#include "io/disk.h"

#include "base/error.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "engine/engine.h"

#include <string.h>

struct progress_source disk_source = {.name = "file access"};

static pthread_mutex_t jobs_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_posted = PTHREAD_COND_INITIALIZER;
static struct list jobs;

static void *disk_main(void *unused)
{
    (void)unused;
    thread_role = THREAD_HELPER; /* borrows the engine's lock without ending its bias */
    cpus_bind_this_thread(boot_allowed_cpus());
    for (;;) {
        pthread_mutex_lock(&jobs_mutex);
        while (list_empty(&jobs))
            pthread_cond_wait(&jobs_posted, &jobs_mutex);
        struct disk_job *next = CONTAINER_OF(list_pop(&jobs), struct disk_job, link);
        pthread_mutex_unlock(&jobs_mutex);
        next->work(next);
        engine_lock();
        next->then(next);
        source_end(&disk_source);
        engine.activity++;
        if (!list_empty(&engine.tasks))
            engine_summon_helper();
        engine_unlock();
    }
    return NULL;
}

static void disk_start(void)
{
    int error = thread_start(NULL, "weir-disk", disk_main, NULL);
    if (error)
        fatal("cannot start a thread for non-blocking file access: %s (see ulimit -u and -v)",
              strerror(error));
}

void disk_post(struct disk_job *posted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, disk_start);
    source_begin(&disk_source);
    pthread_mutex_lock(&jobs_mutex);
    list_append(&jobs, &posted->link);
    pthread_mutex_unlock(&jobs_mutex);
    pthread_cond_signal(&jobs_posted);
}
