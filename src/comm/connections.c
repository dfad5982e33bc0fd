#include "comm/connections.h"

#include "endpoint/frame.h"
#include "endpoint/outbox.h"
#include "engine/source.h"
#include "process/jobs.h"

/* It only makes the network connect. Both ends send one, so neither can finish and exit before the
 * connection stands, which would look like a death. */
enum { FRAME_HELLO = FRAMES_JOBS };

static void on_hello(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)frame, (void)bytes;
}

static bool is_connected(void)
{
    return other_jobs.connected > 0;
}

void connections_start(void)
{
    static struct progress_source source = {
        .name = "another job", .is_busy = is_connected, .is_peers = true};
    source_register(&source);
    frame_register(FRAME_HELLO, 1, on_hello);
}

/* Notes the member of each job that has the lowest rank in it, as that process number plus one. */
static void find_firsts(const struct group *group, struct table *firsts)
{
    for (int rank = 0; rank < group->size; rank++) {
        int process = group_process(group, rank);
        uint64_t id = process_id_of(process).job;
        uintptr_t known = (uintptr_t)table_get(firsts, id);
        if (!known || (uintptr_t)process + 1 < known)
            table_put(firsts, id, (void *)((uintptr_t)process + 1));
    }
}

static void greet(int process)
{
    if (process_seat(process, &(struct host_seat){0}))
        return;
    const struct endpoint *known = endpoint_find(process);
    if (!known || known->state < ENDPOINT_OPEN)
        frame_send(endpoint_of(process), (uint8_t[8]){FRAME_HELLO}, 8, NULL, 0);
}

void connections_count(const struct comm *comm, int change)
{
    struct table firsts = {0};
    find_firsts(comm->group, &firsts);
    if (comm->remote != comm->group)
        find_firsts(comm->remote, &firsts);
    bool we_watch = (uintptr_t)table_get(&firsts, boot_job_id()) == (uintptr_t)job.rank + 1;
    TABLE_EACH (entry, &firsts) {
        int process = (int)((uintptr_t)entry->value - 1);
        if (process_in_own_job(process))
            continue;
        job_count_communicator(job_of_process(process), change);
        if (we_watch && change > 0)
            greet(process);
    }
    table_clear(&firsts);
}

void connections_renew(int process)
{
    const struct endpoint *endpoint = endpoint_find(process);
    if (endpoint && endpoint->state == ENDPOINT_CLOSED && !process_in_own_job(process))
        endpoint_forget(process);
}

static bool may_talk_again(const struct other_job *other)
{
    TABLE_EACH (entry, &other->contacts) {
        int seat = ((const struct process_contact *)entry->value)->seat.seat;
        const struct endpoint *endpoint = endpoint_find(other->first + (int)entry->key);
        if (seat >= 0 ? !neighbour_has_exited(other->neighbour, seat)
                      : endpoint && endpoint->state != ENDPOINT_IDLE && !endpoint_ended(endpoint))
            return true;
    }
    return false;
}

void connections_collect(void)
{
    if (other_jobs.count)
        engine_poll(); /* for their last frames, and word of their leaving */
    for (int i = other_jobs.count - 1; i >= 0; i--) {
        struct other_job *other = other_jobs.by_number[i];
        if (other->references || may_talk_again(other))
            continue;
        TABLE_EACH (entry, &other->contacts)
            endpoint_forget(other->first + (int)entry->key);
        job_forget(other);
    }
}
