#include "process/process.h"

struct process_id process_id_of(int process)
{
    return (struct process_id){boot_job_id(), process};
}

int process_of_id(struct process_id id)
{
    return id.job == boot_job_id() && id.rank >= 0 && id.rank < job.size ? (int)id.rank : -1;
}
