#include "comm/other_deaths.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "base/thread.h"
#include "boot/deaths.h"
#include "engine/death.h"
#include "engine/helper.h"
#include "engine/lock.h"
#include "process/jobs.h"
#include "transport/network/herald.h"
#include "transport/transports.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RANKS_TURN (200 * MILLISECOND) /* so that one rank of a job speaks */
#define GRACE_LIMIT (7200 * SECOND)
enum { TURNS = 4 };

/* A listening thread's own. The thread closes the socket, and job_forget() only shuts it down. */
struct listening {
    uint64_t job;
    int socket;
    struct herald_contact herald;
};

static struct table lost_hosts; /* of names, by order */
static bool is_own_herald;
static _Atomic bool has_finished;

static void give_way(struct tiding suspicion)
{
    (void)suspicion;
    if (has_finished)
        return;
    warn("a connected job cannot reach this process, which therefore ends");
    raise(SIGKILL);
}

void other_deaths_offer(struct herald_contact *contact)
{
    if (!settings.fault_tolerance || boot_ask_for_herald(transports.network, contact))
        return;
    is_own_herald = true;
    herald_open(transports.network, give_way, contact);
    contact->programs = 1;
}

void other_deaths_set_finished(bool finished)
{
    if (!is_own_herald || atomic_exchange(&has_finished, finished) == finished)
        return;
    herald_post((struct tiding){TIDING_FINISHED, .programs = finished});
    herald_flush();
}

const char *other_deaths_lost_host(int index)
{
    return table_get(&lost_hosts, (uint64_t)index);
}

static void note_lost_host(const char *name)
{
    TABLE_EACH (entry, &lost_hosts)
        if (strcmp(entry->value, name) == 0)
            return;
    table_put(&lost_hosts, lost_hosts.count, text_printf("%s", name));
}

static void note_if_dead(struct other_job *other, int rank)
{
    bool is_dead = table_get(&other->dead, (uint64_t)rank) ||
                   (other->has_ended && !table_get(&other->finished, (uint64_t)rank));
    if (is_dead && table_get(&other->contacts, (uint64_t)rank))
        death_note(other->first + rank);
}

static void take_tiding(struct other_job *other, struct tiding tiding, int programs)
{
    uint64_t rank = (uint64_t)tiding.rank;
    const struct process_contact *contact = table_get(&other->contacts, rank);
    if (tiding.kind == TIDING_LOST && contact)
        note_lost_host(contact->host);
    if (tiding.kind == TIDING_DIED || tiding.kind == TIDING_LOST) {
        table_put(&other->dead, rank, other);
        note_if_dead(other, tiding.rank);
    } else if (tiding.kind == TIDING_FINISHED && tiding.programs >= programs) {
        table_put(&other->finished, rank, other);
    } else if (tiding.kind == TIDING_FINISHED) {
        table_remove(&other->finished, rank);
    } else if (tiding.kind == TIDING_ENDED) {
        other->has_ended = true;
        other->herald_socket = -1;
        TABLE_EACH (entry, &other->contacts)
            note_if_dead(other, (int)entry->key);
    }
}

static void sleep_for(int64_t time)
{
    struct timespec span = clock_span(MIN(MAX(time, 0), GRACE_LIMIT));
    nanosleep(&span, NULL);
}

/* Returns whether there is more to listen for. */
static bool pass_on(const struct listening *listening, struct tiding tiding)
{
    char *aborted = NULL;
    engine_lock();
    struct other_job *other = job_with_id(listening->job);
    bool is_wanted = other && other->herald_socket == listening->socket;
    if (is_wanted && tiding.kind == TIDING_ABORTED && process_is_connected(other->first))
        aborted = text_printf("%s on %s", other->sample->program, other->sample->host);
    else if (is_wanted)
        take_tiding(other, tiding, listening->herald.programs);
    engine_unlock();
    if (aborted) {
        sleep_for(job.rank % TURNS * RANKS_TURN);
        fatal("the job of %s has been aborted while connected to this one; MPI_Comm_disconnect "
              "would have made the two independent",
              aborted);
    }
    return is_wanted && tiding.kind != TIDING_ENDED;
}

static void *listen_to_herald(void *argument)
{
    struct listening *listening = argument;
    helper_take_role();
    for (bool goes_on = true; goes_on;) {
        struct tiding tiding;
        ssize_t bytes = recv(listening->socket, &tiding, sizeof tiding, MSG_WAITALL);
        if (bytes < 0 && errno == EINTR)
            continue;
        if (bytes != sizeof tiding) {
            bool is_silent = bytes < 0 && errno != ECONNRESET;
            /* A suspicion changes nothing here, but shows whether the job is still known. */
            if (pass_on(listening, (struct tiding){.kind = TIDING_SUSPECT}))
                sleep_for(is_silent ? listening->herald.grace_if_silent
                                    : listening->herald.grace_if_closed);
            tiding = (struct tiding){.kind = TIDING_ENDED};
        }
        goes_on = pass_on(listening, tiding);
    }
    close(listening->socket);
    free(listening);
    return NULL;
}

/* Returns 0 or an errno. */
static int call(struct listening *listening)
{
    listening->socket = herald_call(&listening->herald);
    return listening->socket < 0 ? errno : 0;
}

static int follow(struct other_job *other, const struct herald_contact *herald, int class)
{
    struct listening listening = {.job = other->id, .herald = *herald};
    int error;
    UNLOCKED(error = call(&listening));
    if (error)
        return fail(class, "cannot reach the launcher of %s to hear of its deaths: %s%s",
                    other->sample->program, strerror(error),
                    error == ECONNREFUSED ? "" : " (see WEIR_INTERFACE)");
    if (other->herald_socket >= 0 || other->has_ended) { /* another thread was quicker */
        close(listening.socket);
        return MPI_SUCCESS;
    }
    other->herald_socket = listening.socket;
    error = thread_start(NULL, "weir-listen", listen_to_herald,
                         memory_copy_of(&listening, sizeof listening));
    if (error)
        fatal("cannot start a thread: %s (see ulimit -u and ulimit -v)", strerror(error));
    return MPI_SUCCESS;
}

int other_deaths_follow(const struct group *group, int class)
{
    for (int rank = 0; group->has_other_jobs && rank < group->size; rank++) {
        int process = group_process(group, rank);
        if (process_in_own_job(process))
            continue;
        struct other_job *other = job_of_process(process);
        const struct process_contact *contact = job_contact_of(process);
        if (settings.fault_tolerance != (contact->herald.programs > 0))
            return fail(class,
                        "WEIR_FAULT_TOLERANCE is %s here, but %s in %s: jobs that connect must "
                        "agree on it",
                        settings.fault_tolerance ? "on" : "off",
                        settings.fault_tolerance ? "off" : "on", contact->program);
        if (settings.fault_tolerance && other->herald_socket < 0 && !other->has_ended)
            TRY(follow(other, &contact->herald, class));
        note_if_dead(other, process - other->first);
    }
    return MPI_SUCCESS;
}
