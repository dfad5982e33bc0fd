#include "process/process.h"

#include "boot/deaths.h"
#include "process/jobs.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

struct process_id process_id_of(int process)
{
    if (process_in_own_job(process))
        return (struct process_id){boot_job_id(), process};
    return job_contact_of(process)->id;
}

int process_of_id(struct process_id id)
{
    if (id.job == boot_job_id())
        return id.rank >= 0 && id.rank < job.size ? (int)id.rank : -1;
    const struct other_job *other = job_with_id(id.job);
    return other && table_get(&other->contacts, (uint64_t)id.rank) ? other->first + (int)id.rank
                                                                   : -1;
}

bool process_seat(int process, struct host_seat *seat)
{
    if (process_in_own_job(process))
        *seat = (struct host_seat){boot_host_memory(), boot_local_rank_of(process)};
    else if ((seat->index = job_contact_of(process)->seat.seat) >= 0)
        seat->memory = job_of_process(process)->neighbour->memory;
    return seat->index >= 0;
}

bool process_is_connected(int process)
{
    if (process_in_own_job(process))
        return true;
    const struct other_job *other = job_of_process(process);
    return other && other->communicators && !other_jobs.closing;
}

bool process_has_left(int process)
{
    if (process_in_own_job(process))
        return boot_has_left(boot_local_rank_of(process));
    const struct neighbour_job *neighbour = job_of_process(process)->neighbour;
    int seat = job_contact_of(process)->seat.seat;
    return process_is_connected(process) ? neighbour_has_left(neighbour, seat)
                                         : neighbour_has_exited(neighbour, seat);
}

void process_suspect(int process)
{
    if (process_in_own_job(process)) {
        boot_suspect(process);
        return;
    }
    const struct other_job *other = job_of_process(process);
    struct tiding suspicion = {TIDING_SUSPECT, process - other->first,
                               other->sample->herald.programs};
    if (other->herald_socket >= 0)
        send(other->herald_socket, &suspicion, sizeof suspicion, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool process_has_finished(int process)
{
    if (process_in_own_job(process))
        return boot_has_finished(process);
    const struct other_job *other = job_of_process(process);
    return table_get(&other->finished, (uint64_t)(process - other->first));
}

bool process_is_condemned(int process)
{
    if (process_in_own_job(process))
        return boot_is_condemned(boot_local_rank_of(process));
    return neighbour_is_condemned(job_of_process(process)->neighbour,
                                  job_contact_of(process)->seat.seat);
}

const char *process_name(int process)
{
    static _Thread_local char name[160];
    const struct process_contact *other =
        process_in_own_job(process) ? NULL : job_contact_of(process);
    if (other)
        snprintf(name, sizeof name, "rank %d of %s on %s", (int)other->id.rank, other->program,
                 other->host);
    else
        snprintf(name, sizeof name, "rank %d on %s", process, boot_host_name(process));
    return name;
}

const uint8_t *process_secret(int process)
{
    return process_in_own_job(process) ? boot_secret() : job_contact_of(process)->secret;
}

size_t process_address(int process, void *address, size_t room)
{
    if (process_in_own_job(process))
        return boot_lookup(process, NETWORK_KEY, address, room);
    const struct process_contact *other = job_contact_of(process);
    size_t bytes = MIN(other->address_bytes, room);
    memcpy(address, other->address, bytes);
    return bytes;
}
