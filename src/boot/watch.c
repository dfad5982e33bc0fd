/* How a job ends early, as a rank sees it.
 *
 * Weir's mpiexec notices every death itself. Foreign launchers may not, so there each rank has a
 * thread that watches the launcher and the next rank of its host. The same thread says a rank's
 * last words; under mpiexec it exists only if there are any. */
#include "base/error.h"
#include "base/futex.h"
#include "base/thread.h"
#include "boot/launcher.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*_Atomic last_words)(void);

/* A thread that ends the process cannot leave this to the watcher, which may be halfway through. */
static void say_last_words(void)
{
    static _Thread_local bool speaking;
    void (*words)(void) = last_words;
    if (words && !speaking) {
        speaking = true;
        words();
        boot.slot->has_last_words = false;
    }
}

/* Whether this rank is the first of its host to learn of a failure, and so the one to tell. */
static bool first_to_fail(void)
{
    return atomic_compare_exchange_strong(&boot.board->first_to_fail, &(int){0},
                                          job.local_rank + 1);
}

static void hear_last_words(void)
{
    int64_t deadline = clock_now() + LAST_WORDS_TIME;
    while (!board_ask_for_last_words(boot.board, boot.board_descriptor) && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
}

static _Noreturn void end_job(int status)
{
    status = status & 255 ? status & 255 : 1; /* an abort must never read as success */
    if (boot.slot) {
        boot.slot->abort_status = status;
        boot.slot->state = RANK_ABORTED;
        first_to_fail();
        /* mpiexec cannot see a process end that is not its own child. */
        if (boot.board->mpiexec.pid != getppid())
            mpiexec_wake();
        say_last_words();
    }
    if (boot.foreign) {
        if (boot.slot)
            hear_last_words();
        if (!boot.foreign->is_gone())
            boot.foreign->abort(status);
    }
    _exit(status);
}

void boot_abort(int status)
{
    /* Another thread may hold the stream's lock for good. */
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (boot.slot && boot.slot->pid != getpid())
        _exit(status); /* a forked child is no rank */
    end_job(status);
}

static void look_at_launcher(void)
{
    if (!boot.foreign->is_gone())
        return;
    if (first_to_fail())
        warn("the launcher is gone: its %s connection on %s has closed", boot.foreign->name,
             boot_host_name(job.rank));
    end_job(1);
}

/* Ranks that have finalized may be gone, so they are passed over. */
static void look_at_next_rank(void)
{
    for (int step = 1; step < job.local_size; step++) {
        int next = (job.local_rank + step) % job.local_size;
        if (board_deserted(boot.board, boot.board_descriptor, next) && first_to_fail()) {
            warn("rank %d on %s died before MPI_Finalize", boot_rank_of_local(next),
                 boot_host_name(job.rank));
            end_job(1);
        }
        if (boot.board->slots[next].state == RANK_ACTIVE)
            return;
    }
}

static void *watch(void *unused)
{
    while (!board_await_ending(boot.board, boot.foreign ? WATCH_INTERVAL : FOREVER)) {
        if (boot.foreign) {
            look_at_launcher();
            look_at_next_rank();
        }
    }
    say_last_words();
    if (boot.foreign) {
        /* The launcher has been asked to end the job, but may be gone. */
        hear_last_words();
        nanosleep(&(struct timespec){.tv_nsec = 2 * WATCH_INTERVAL}, NULL);
        _exit(1);
    }
    return unused;
}

void watch_start(void)
{
    static bool started;
    if (started)
        return;
    started = true;
    int error = thread_start(NULL, "weir-watch", watch, NULL);
    if (error)
        fatal("cannot start a thread: %s (see ulimit -u and ulimit -v)", strerror(error));
}

void boot_on_abort(void (*words)(void))
{
    last_words = words;
    boot.slot->has_last_words = words != NULL;
    watch_start();
}

void boot_finish(void)
{
    boot.slot->finished = true;
    if (boot.foreign)
        boot.foreign->allow_exit(true);
}

/* A destructor, because an exit handler of the program's may yet call MPI_Finalize. */
__attribute__((destructor)) static void leave_job(void)
{
    if (!boot.slot || boot.slot->pid != getpid())
        return;
    if (boot.slot->state != RANK_ACTIVE) {
        boot.slot->finished = true;
        if (boot.foreign)
            boot.foreign->finalize();
    } else if (boot.foreign) {
        fflush(NULL);
        if (first_to_fail())
            warn("exited on %s without calling MPI_Finalize", boot_host_name(job.rank));
        end_job(1);
    } else {
        say_last_words();
    }
}
