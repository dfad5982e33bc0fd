#include "diagnose/status.h"

#include "base/clock.h"
#include "base/thread.h"
#include "diagnose/explain.h"
#include "diagnose/hang.h"
#include "diagnose/survivors.h"
#include "engine/engine.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define ANSWER_TIME (2 * SECOND)

static int listener = -1;
static pthread_t thread;
static bool stopping; /* under the engine's lock */
static int64_t still_for;

static void take_survey(struct survey *survey)
{
    engine_lock();
    survey_begin(survey, ENDING_NONE, NULL);
    while (!survey_is_over(survey, ANSWER_TIME) && !stopping) {
        engine_poll();
        engine_unlock();
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
        engine_lock();
    }
    survey_end(survey);
    engine_unlock();
}

static void write_survey(FILE *out, const struct survey *survey)
{
    explain_states(out, survey);
    explain_cycle(out, survey);
    explain_stacks(out, survey);
}

static void answer(int caller)
{
    struct ucred credentials;
    socklen_t length = sizeof credentials;
    struct timeval patience = {.tv_sec = 1}; /* for a caller that does not read */
    bool allowed = getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &credentials, &length) == 0 &&
                   (credentials.uid == geteuid() || credentials.uid == 0);
    setsockopt(caller, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    FILE *out = allowed ? fdopen(caller, "w") : NULL;
    if (!out) {
        close(caller);
        return;
    }
    struct survey survey;
    take_survey(&survey);
    fprintf(out, "%s, %d rank%s; rank %d is process %d on %s\n", program_invocation_short_name,
            job.size, job.size == 1 ? "" : "s", job.rank, getpid(), boot_host_name(job.rank));
    write_survey(out, &survey);
    survey_free(&survey);
    fclose(out);
}

static void write_warning(FILE *out, struct survey *survey)
{
    fprintf(out,
            "weir: no message has moved for %" PRId64
            " s while ranks wait; the job is left running "
            "(see WEIR_HANG_WARNING)\n",
            still_for / SECOND);
    write_survey(out, survey);
}

static void look_for_hang(void)
{
    engine_lock();
    still_for = stopping ? 0 : hang_look();
    engine_unlock();
    if (!still_for)
        return;
    struct survey survey;
    take_survey(&survey);
    explain_on_standard_error(write_warning, &survey);
    survey_free(&survey);
}

static void *watch(void *unused)
{
    thread_role = THREAD_HELPER; /* it borrows the lock, and runs none of the program's tasks */
    int64_t period = hang_period(), look_at = clock_now() + period;
    for (;;) {
        struct pollfd calls = {.fd = listener, .events = POLLIN};
        struct timespec timeout = clock_span(MAX(look_at - clock_now(), 0));
        if (ppoll(&calls, 1, period ? &timeout : NULL, NULL) == 0) {
            look_for_hang();
            look_at = clock_now() + period;
        } else if (calls.revents & ~POLLIN) {
            return unused;
        } else if (calls.revents) {
            int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
            if (caller >= 0)
                answer(caller);
            else /* perhaps out of descriptors, and then the caller is still there */
                nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND}, NULL);
        }
    }
}

/* The job runs just as well without this, so a failure only leaves `weir status` blind to it. */
void status_take_over(void)
{
    if (stopping || listener >= 0 || !is_first_living_on_host())
        return;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
                          STATUS_SOCKET_PREFIX "%016" PRIx64 "-%d", boot_job_id(), getpid());
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return;
    if (bind(listener, (struct sockaddr *)&address,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) != 0 ||
        listen(listener, 8) != 0 || thread_start(&thread, "weir-status", watch, NULL) != 0) {
        close(listener);
        listener = -1;
    }
}

void status_start(void)
{
    stopping = false;
    status_take_over();
}

void status_stop(void)
{
    stopping = true;
    if (listener < 0)
        return;
    shutdown(listener, SHUT_RDWR); /* ends the poll with POLLHUP */
    UNLOCKED(pthread_join(thread, NULL));
    close(listener);
    listener = -1;
}
