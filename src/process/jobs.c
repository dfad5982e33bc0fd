#include "process/jobs.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/futex.h"
#include "base/settings.h"
#include "base/thread.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define WATCH_PERIOD (200 * MILLISECOND)
/* In this time the dead job's launcher says why it died, and a disconnect that the other job has
 * already completed ends here too. Our ranks then take turns, so that one of them speaks. */
#define DEATH_GRACE (600 * MILLISECOND)
enum { TURNS = 4, JOB_SIZE_LIMIT = 1 << 24 };

struct other_jobs other_jobs;

static struct table jobs_by_id;

/* The watching thread holds this while it reads by_number and the jobs' samples and neighbours. */
static pthread_mutex_t watching = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t watch_is_wanted; /* a futex; nothing else is published with it */

/* A death on another host is noticed by the network. Returns whether any job is watched. */
static bool look_for_deaths(char *words, size_t room)
{
    bool any = false;
    for (int i = 0; i < other_jobs.count; i++) {
        struct other_job *other = other_jobs.by_number[i];
        if (!other->communicators || !other->neighbour)
            continue;
        any = true;
        if (other_jobs.closing)
            continue;
        if (!other->seen_dead_at && neighbour_has_died(other->neighbour))
            other->seen_dead_at = clock_now();
        if (other->seen_dead_at &&
            clock_now() - other->seen_dead_at >= DEATH_GRACE + job.rank % TURNS * WATCH_PERIOD)
            snprintf(words, room, "the job of %s (%d rank%s; pid %d on %s)", other->sample->program,
                     other->size, other->size == 1 ? "" : "s", other->sample->seat.pid,
                     other->sample->host);
    }
    return any;
}

static void *watch(void *unused)
{
    for (char dead[256] = "";;) {
        futex_wait(&watch_is_wanted, 0, FOREVER);
        nanosleep(&(struct timespec){.tv_nsec = WATCH_PERIOD}, NULL);
        watch_is_wanted = false;
        pthread_mutex_lock(&watching);
        if (look_for_deaths(dead, sizeof dead))
            watch_is_wanted = true;
        pthread_mutex_unlock(&watching);
        if (*dead)
            fatal("%s has died while connected to this one; MPI_Comm_disconnect would have made "
                  "the two independent",
                  dead);
    }
    return unused;
}

void job_count_communicator(struct other_job *other, int change)
{
    static bool started;
    other_jobs.connected -= other->communicators > 0;
    other->communicators += change;
    other_jobs.connected += other->communicators > 0;
    if (change < 0 || !other->neighbour || settings.fault_tolerance ||
        atomic_exchange(&watch_is_wanted, true))
        return;
    int error = started ? 0 : thread_start(NULL, "weir-jobs", watch, NULL);
    if (error)
        fatal("cannot start a thread: %s (see ulimit -u and ulimit -v)", strerror(error));
    started = true;
    futex_wake(&watch_is_wanted);
}

void jobs_describe_self(struct process_contact *contact)
{
    *contact = (struct process_contact){
        .id = process_id_of(job.rank), .seat = *neighbour_own_contact(), .job_size = job.size};
    memcpy(contact->secret, boot_secret(), sizeof contact->secret);
    snprintf(contact->program, sizeof contact->program, "%s", program_invocation_short_name);
    snprintf(contact->host, sizeof contact->host, "%s", boot_host_name(job.rank));
}

/* How many jobs have their first number at or below this one. */
static int count_up_to(int64_t process)
{
    int low = 0, high = other_jobs.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (other_jobs.by_number[middle]->first <= process)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct other_job *job_of_process(int process)
{
    int count = count_up_to(process);
    struct other_job *other = count ? other_jobs.by_number[count - 1] : NULL;
    return other && process - other->first < other->size ? other : NULL;
}

const struct process_contact *job_contact_of(int process)
{
    static const struct process_contact nobody = {
        .id.rank = -1, .seat.seat = -1, .program = "a job that has left", .host = "some host"};
    const struct other_job *other = job_of_process(process);
    const struct process_contact *contact =
        other ? table_get(&other->contacts, (uint64_t)(process - other->first)) : NULL;
    return contact ? contact : &nobody;
}

struct other_job *job_with_id(uint64_t id)
{
    return table_get(&jobs_by_id, id);
}

/* Numbers go up, and start again only at the end of an int, so that a stale one names nobody for a
 * long time. Returns -1 if no run of that many is free. */
static int take_numbers(int size)
{
    static int64_t next;
    for (int laps = 0; laps < 2;) {
        next = MAX(next, job.size);
        int before = count_up_to(next + size - 1);
        const struct other_job *last = before ? other_jobs.by_number[before - 1] : NULL;
        if (next + size > INT_MAX)
            next = 0, laps++;
        else if (last && last->first + last->size > next)
            next = last->first + last->size;
        else
            return (int)((next += size) - size);
    }
    return -1;
}

static struct other_job *job_add(uint64_t id, int size)
{
    int first = take_numbers(size);
    if (first < 0)
        return NULL;
    struct other_job *other = memory_allocate(sizeof *other);
    *other = (struct other_job){.id = id, .size = size, .first = first, .herald_socket = -1};
    table_put(&jobs_by_id, id, other);
    int place = count_up_to(first);
    struct other_job **all = other_jobs.by_number = memory_resize(
        other_jobs.by_number, (size_t)(other_jobs.count + 1) * sizeof(struct other_job *));
    memmove(all + place + 1, all + place,
            (size_t)(other_jobs.count++ - place) * sizeof(struct other_job *));
    all[place] = other;
    return other;
}

void job_forget(struct other_job *other)
{
    pthread_mutex_lock(&watching);
    int after = count_up_to(other->first);
    memmove(other_jobs.by_number + after - 1, other_jobs.by_number + after,
            (size_t)(other_jobs.count-- - after) * sizeof(struct other_job *));
    pthread_mutex_unlock(&watching);
    table_remove(&jobs_by_id, other->id);
    TABLE_EACH (entry, &other->contacts)
        free(entry->value);
    table_clear(&other->contacts);
    table_clear(&other->dead);
    table_clear(&other->finished);
    if (other->herald_socket >= 0)
        shutdown(other->herald_socket, SHUT_RDWR);
    if (other->neighbour)
        neighbour_close(other->neighbour);
    free(other);
}

static bool is_sound(const struct process_contact *contact, size_t bytes)
{
    if (bytes < sizeof *contact)
        return false;
    const struct other_job *known = job_with_id(contact->id.job);
    int size = contact->id.job == boot_job_id() ? job.size : known ? known->size : 0;
    return contact->address_bytes <= MIN(bytes - sizeof *contact, CONTACT_ADDRESS_LIMIT) &&
           contact->id.rank >= 0 && contact->id.rank < contact->job_size &&
           contact->job_size <= JOB_SIZE_LIMIT && (!size || size == contact->job_size) &&
           memchr(contact->program, '\0', sizeof contact->program) &&
           memchr(contact->host, '\0', sizeof contact->host);
}

static int learn(const struct process_contact *contact, int class, int *process)
{
    struct other_job *other = job_with_id(contact->id.job);
    if (!other && !(other = job_add(contact->id.job, contact->job_size)))
        return fail(class, "the connected jobs would have more than %d ranks in all", INT_MAX);
    uint64_t locality = neighbour_own_contact()->locality;
    bool is_neighbour = locality && locality == contact->seat.locality;
    if (is_neighbour && !other->neighbour &&
        !(other->neighbour = neighbour_open(&contact->seat, other->id)))
        return fail(class,
                    "cannot open the shared memory of %s (pid %d): %s; if that is forbidden, run "
                    "with WEIR_TRANSPORT=tcp",
                    contact->program, contact->seat.pid, strerror(errno));
    if (is_neighbour && (contact->seat.seat < 0 || contact->seat.seat >= other->neighbour->seats))
        return fail(class, "the other job's description of itself is damaged");

    /* A process that is known already may have started a network since. */
    struct process_contact *old = table_get(&other->contacts, (uint64_t)contact->id.rank);
    struct process_contact *copy = memory_copy_of(contact, sizeof *copy + contact->address_bytes);
    if (!is_neighbour)
        copy->seat.seat = -1;
    table_put(&other->contacts, (uint64_t)contact->id.rank, copy);
    if (!other->sample || other->sample == old || (is_neighbour && other->sample->seat.seat < 0))
        other->sample = copy;
    free(old);
    *process = other->first + (int)contact->id.rank;
    return MPI_SUCCESS;
}

int jobs_learn(const struct process_contact *contact, size_t bytes, int class, int *process)
{
    if (!is_sound(contact, bytes))
        return fail(class, "the other job's description of itself is damaged");
    if (contact->id.job == boot_job_id()) {
        *process = (int)contact->id.rank;
        return MPI_SUCCESS;
    }
    pthread_mutex_lock(&watching);
    int error = learn(contact, class, process);
    pthread_mutex_unlock(&watching);
    return error;
}
