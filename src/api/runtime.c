/* Starting and ending MPI, in the world model and with sessions.
 *
 * Finalizing a session waits for another rank only to complete what is pending. It leaves the
 * engine running, so that peers get their answers and another session costs nothing; the engine is
 * then stopped at exit. */
#include "api/runtime.h"

#include "api/buffered.h"
#include "api/call.h"
#include "api/dynamic.h"
#include "api/ending.h"
#include "api_calls.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "comm/fault/agreement.h"
#include "comm/session.h"
#include "diagnose/diagnose.h"
#include "engine/news.h"
#include "io/access.h"
#include "process/jobs.h"
#include "rma/rma.h"
#include "transport/transports.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool mpi_active;

static struct {
    int users; /* open sessions, and the world model */
    bool engine_running;
    bool whole_job_present; /* so every rank will come to the closing barrier */
    bool closed;            /* that barrier is behind us */
    bool meeting; /* a session is open, but MPI is not yet active: see runtime_acquire() */
    pthread_t meeting_thread;
    pid_t process;
} runtime;

static struct {
    bool initialized, finalized;
    int thread_level;
    pthread_t main_thread;
} world = {.thread_level = MPI_THREAD_SINGLE};

static void job_close(void)
{
    bool together = runtime.whole_job_present && !runtime.closed;
    if (together) {
        rma_finish();
        diagnose_finish();
    }
    engine_begin_closing();
    if (together && settings.fault_tolerance)
        comm_agree_blocking(comm_job);
    else if (together)
        coll_barrier(comm_job);
    runtime.closed |= together;
}

static void engine_end(void)
{
    engine_stop();
    diagnose_stop();
    runtime.engine_running = false;
}

static void runtime_at_exit(void)
{
    if (getpid() != runtime.process || mpi_active || !runtime.engine_running)
        return;
    engine_lock();
    current_call = (struct call){"MPI_Session_finalize", NULL};
    job_close();
    int childrens_status = dynamic_await_children();
    engine_end();
    boot_finish();
    engine_unlock();
    if (childrens_status) /* glibc goes on with the remaining exit handlers */
        exit(childrens_status);
}

static void last_words(void)
{
    if (mpi_active)
        diagnose_abort();
}

/* All of the start that may wait for other ranks. */
static void *meet_other_ranks(void *unused)
{
    boot_start();
    transports_start();
    return unused;
}

static void runtime_activate(void)
{
    bool first = !comm_world;
    if (runtime.meeting)
        pthread_join(runtime.meeting_thread, NULL);
    runtime.meeting = false;
    if (first) {
        boot_start();
        datatype_start();
        op_start();
        p2p_start();
        rma_start();
    }
    if (!runtime.engine_running)
        engine_start();
    runtime.engine_running = true;
    if (first) {
        runtime_note_members(1);
        comm_start();
        coll_start();
        diagnose_start();
        news_start();
        errhandler_before_abort = last_words;
    }
    boot_set_active(true);
    mpi_active = true;
    dynamic_resume();
}

void runtime_acquire(bool threads_multiple, bool may_wait)
{
    engine.threads_multiple |= threads_multiple;
    runtime.users++;
    boot_identify();
    if (may_wait || comm_world || job.size == 1) {
        runtime_activate();
    } else if (!runtime.meeting) {
        group_start();
        int error = thread_start(&runtime.meeting_thread, "weir-start", meet_other_ranks, NULL);
        if (error)
            fatal("cannot start a thread: %s (see ulimit -u and ulimit -v)", strerror(error));
        runtime.meeting = true;
    }
}

bool runtime_finish_starting(const char *call)
{
    static const char *const local_calls[] = {"MPI_Session_get_", "MPI_Session_set_", "MPI_Group_"};
    if (!runtime.meeting)
        return false;
    for (size_t i = 0; i < COUNT_OF(local_calls); i++)
        if (strncmp(call, local_calls[i], strlen(local_calls[i])) == 0)
            return true;
    runtime_activate();
    return true;
}

void runtime_release(void)
{
    if (--runtime.users > 0)
        return;
    bsend_detach(&process_bsend);
    dynamic_finish();
    mpi_active = false;
    boot_set_active(false);
    if (runtime.engine_running && !runtime.process) {
        runtime.process = getpid();
        atexit(runtime_at_exit);
    }
}

void runtime_note_members(int count)
{
    runtime.whole_job_present |= count == job.size;
}

void runtime_detach_buffers(struct bsend_buffer **session_bsend)
{
    for (struct link *link = communicators.first; link;) {
        struct comm *comm = CONTAINER_OF(link, struct comm, link);
        comm_retain(comm); /* detaching waits, and meanwhile the list may change */
        if (comm->session_bsend == session_bsend) {
            bsend_detach(&comm->bsend);
            comm->session_bsend = NULL;
        }
        link = link->next;
        comm_release(comm);
    }
    bsend_detach(session_bsend ? session_bsend : &process_bsend);
    access_finish_freed();
}

int api_init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    if (world.initialized)
        return fail(MPI_ERR_OTHER, "MPI may be initialized only once, and already was");
    /* A number that is no level gets the least level above it, or else the highest. */
    const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                          MPI_THREAD_MULTIPLE};
    size_t choice = 0;
    while (choice + 1 < COUNT_OF(levels) && levels[choice] < required)
        choice++;
    *provided = world.thread_level = levels[choice];
    world.main_thread = pthread_self();
    world_threads_multiple = world.thread_level == MPI_THREAD_MULTIPLE;
    runtime_acquire(world_threads_multiple, true);
    runtime_note_members(job.size);
    handle_predefine(HANDLE_COMM, comm_world->target.handle, comm_world);
    handle_predefine(HANDLE_COMM, comm_self->target.handle, comm_self);
    dynamic_start();
    world.initialized = true;
    return MPI_SUCCESS;
}

int api_init(int *argc, char ***argv)
{
    int provided;
    return api_init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int api_finalize(void)
{
    if (!world.initialized || world.finalized)
        return fail(MPI_ERR_OTHER,
                    world.finalized ? "MPI was already finalized" : "MPI_Init was never called");
    struct comm *const predefined[] = {comm_self, comm_world};
    int error = MPI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(predefined) && error == MPI_SUCCESS; i++)
        error = call_blame(&predefined[i]->target,
                           attributes_delete_all(comm_attributes(predefined[i])));
    struct comm_ending ending = ending_begin_all(NULL);
    runtime_detach_buffers(NULL);
    ending_flush(&ending);
    job_close();
    ending_finish(&ending);
    if (runtime.users == 1 && dynamic_has_peers())
        engine_drain(); /* their MPI_Finalize may yet need answers */
    else if (runtime.users == 1)
        engine_end();
    for (size_t i = 0; i < COUNT_OF(predefined); i++)
        handle_predefine(HANDLE_COMM, predefined[i]->target.handle, NULL);
    world.finalized = true;
    runtime_release();
    if (runtime.users == 0)
        boot_finish();
    return error;
}

int api_initialized(int *flag)
{
    *flag = world.initialized;
    return MPI_SUCCESS;
}

int api_finalized(int *flag)
{
    *flag = world.finalized;
    return MPI_SUCCESS;
}

int api_query_thread(int *provided)
{
    *provided = world.thread_level;
    return MPI_SUCCESS;
}

int api_is_thread_main(int *flag)
{
    *flag = world.initialized && pthread_equal(world.main_thread, pthread_self());
    return MPI_SUCCESS;
}

int api_abort(MPI_Comm comm, int errorcode)
{
    const struct comm *aborted = handle_find(HANDLE_COMM, HANDLE_VALUE(comm));
    fflush(stdout);
    if (settings.fault_tolerance && aborted && !aborted->inter && aborted->size == 1 &&
        (job.size > 1 || other_jobs.count)) {
        warn("MPI_Abort: the program ended this rank with error code %d", errorcode);
        _exit(errorcode & 255 ? errorcode : 1);
    }
    /* Whatever the communicator, the whole job ends, as the standard allows. */
    warn("MPI_Abort: the program ended the job with error code %d", errorcode);
    last_words();
    boot_abort(errorcode);
}
