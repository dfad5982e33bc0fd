#include "process/process.h"

#include <stdio.h>

struct process_id process_id_of(int process)
{
    return (struct process_id){boot_job_id(), process};
}

int process_of_id(struct process_id id)
{
    return id.job == boot_job_id() && id.rank >= 0 && id.rank < job.size ? (int)id.rank : -1;
}

bool process_seat(int process, struct host_seat *seat)
{
    *seat = (struct host_seat){boot_host_memory(), boot_local_rank_of(process)};
    return seat->index >= 0;
}

bool process_has_left(int process)
{
    return boot_has_left(boot_local_rank_of(process));
}

const char *process_name(int process)
{
    static _Thread_local char name[96];
    snprintf(name, sizeof name, "rank %d on %s", process, boot_host_name(process));
    return name;
}

const uint8_t *process_secret(int process)
{
    (void)process;
    return boot_secret();
}

size_t process_lookup(int process, const char *key, void *value, size_t room)
{
    return boot_lookup(process, key, value, room);
}
