#include "diagnose/survivors.h"

#include "boot/boot.h"
#include "comm/comm.h"
#include "engine/death.h"

int dead_rank_count(void)
{
    return comm_job->dead.count;
}

struct rank_set dead_ranks(void)
{
    struct rank_set dead = {0};
    for (int i = 0; i < comm_job->dead.count; i++)
        rank_set_add(&dead, (struct rank_run){comm_job->dead.processes[i], 1, -1, 0});
    rank_set_tidy(&dead);
    return dead;
}

int lowest_living_rank(void)
{
    int rank = 0;
    while (process_has_died(rank))
        rank++;
    return rank;
}

bool is_first_living_on_host(void)
{
    int local = 0;
    while (local < job.local_rank && process_has_died(boot_rank_of_local(local)))
        local++;
    return local == job.local_rank;
}
