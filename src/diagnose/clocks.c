#include "diagnose/clocks.h"

#include "base/clock.h"
#include "boot/boot.h"
#include "boot/host_map.h"
#include "comm/comm.h"
#include "diagnose/tree.h"
#include "observe/trace.h"

enum { CLOCK_EXCHANGES = 20, CLOCK_TAG = 1 };

static void send_time(int rank, int64_t time)
{
    struct data data = data_of_bytes(&time, sizeof time);
    struct route to = comm_route_to(comm_job, CONTEXT_SETUP, rank, CLOCK_TAG);
    p2p_send(&to, &data);
}

/* Leaves `*time` as it is if that rank has died. */
static bool receive_time(int rank, int64_t *time)
{
    struct data data = data_of_bytes(time, sizeof *time);
    struct route from = comm_route_from(comm_job, CONTEXT_SETUP, rank, CLOCK_TAG);
    return p2p_receive(&from, &data, NULL) == MPI_SUCCESS;
}

/* The quickest of several round trips puts the other's reading within half of it. */
static void measure_offset(int parent, int64_t *offset)
{
    int64_t quickest = INT64_MAX;
    for (int i = 0; i < CLOCK_EXCHANGES; i++) {
        int64_t before = clock_now(), theirs;
        send_time(parent, 0);
        if (!receive_time(parent, &theirs))
            return;
        int64_t trip = clock_now() - before;
        if (trip < quickest) {
            quickest = trip;
            *offset = theirs - (before + trip / 2);
        }
    }
}

static void serve_hosts(int host, int64_t offset)
{
    for (int64_t child = (int64_t)host * TREE_FAN_OUT + 1;
         child <= MIN((host + 1L) * TREE_FAN_OUT, job.host_count - 1); child++) {
        int rank = host_map_first_rank(boot_host_map(), (int)child);
        for (int i = 0; i < CLOCK_EXCHANGES; i++) {
            receive_time(rank, &(int64_t){0});
            send_time(rank, clock_now() + offset);
        }
    }
}

/* The job's clock starts when rank 0 first gets here. */
void clocks_align(void)
{
    static int64_t offset; /* of the job's clock from this host's */
    int host = boot_host_of(job.rank);
    if (job.local_rank)
        receive_time(boot_rank_of_local((job.local_rank - 1) / TREE_FAN_OUT), &offset);
    else if (host)
        measure_offset(host_map_first_rank(boot_host_map(), (host - 1) / TREE_FAN_OUT), &offset);
    if (!offset)
        offset = -clock_now();
    if (!job.local_rank)
        serve_hosts(host, offset);
    for (int child = job.local_rank * TREE_FAN_OUT + 1;
         child <= MIN((job.local_rank + 1) * TREE_FAN_OUT, job.local_size - 1); child++)
        send_time(boot_rank_of_local(child), offset);
    trace_align(offset);
}
