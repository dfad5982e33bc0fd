/* Collectives over ranks that seem to lie on several hosts, or on one with a core for each: the
 * results are right, and few messages cross between hosts. It is linked with the library's objects,
 * so that it can mislead the survey of a communicator and count what is sent. */
#include "check.h"
#include "trial.h"

#include "coll/recording.h"
#include "engine/lock.h"

static int *host_of;

static int host_of_process(int process)
{
    return host_of[process];
}

static MPI_Comm spread_over(int hosts, bool interleaved)
{
    for (int i = 0; i < ranks; i++)
        host_of[i] = interleaved ? i * i % 7 % hosts : i * hosts / ranks;
    MPI_Comm handle;
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &handle); /* for a group of its own */
    engine_lock();
    struct comm *comm = handle_find(HANDLE_COMM, HANDLE_VALUE(handle));
    bool oversubscribed = job.oversubscribed;
    job.oversubscribed = false;
    comm->group->placement = placement_new(comm->group, host_of_process);
    team_survey(comm);
    job.oversubscribed = oversubscribed;
    engine_unlock();
    return handle;
}

/* Over all ranks. Frees the persistent request. */
static int crossings(MPI_Request *handle)
{
    engine_lock();
    struct request *request = handle_find(HANDLE_REQUEST, HANDLE_VALUE(*handle));
    const struct recording *recording = CONTAINER_OF(request, struct recording, request);
    int count = 0;
    for (int64_t i = 0; i < recording->step_count; i++) {
        const struct step *step = &recording->steps[i];
        count += step->kind == STEP_SEND && host_of[step->message.route.peer] != host_of[rank];
    }
    engine_unlock();
    MPI_Request_free(handle);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return count;
}

static void count_between_two_hosts(MPI_Comm comm)
{
    int *out = calloc((size_t)ranks, sizeof(int)), *in = calloc((size_t)ranks, sizeof(int));
    MPI_Request request;
    MPI_Bcast_init(in, 1, MPI_INT, ranks - 1, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 1);
    MPI_Reduce_init(out, in, 1, MPI_INT, MPI_SUM, ranks - 1, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 1);
    MPI_Gather_init(out, 1, MPI_INT, in, 1, MPI_INT, ranks - 1, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 1);
    MPI_Scatter_init(out, 1, MPI_INT, in, 1, MPI_INT, ranks - 1, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 1);
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 2);
    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 2);
    MPI_Allgather_init(out, 1, MPI_INT, in, 1, MPI_INT, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 2);
    MPI_Alltoall_init(out, 1, MPI_INT, in, 1, MPI_INT, comm, MPI_INFO_NULL, &request);
    CHECK_EQUAL(crossings(&request), 2);
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    int trials = argc > 1 ? atoi(argv[1]) : 100;
    host_of = calloc((size_t)ranks, sizeof *host_of);
    const struct {
        int hosts;
        bool interleaved;
    } shapes[] = {{1, false}, {2, false}, {2, true}, {3, true}, {5, false}, {ranks - 2, false}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        MPI_Comm comm = spread_over(shapes[i].hosts, shapes[i].interleaved);
        trials_run(comm, test_random(), trials, 1 << 12);
        trials_run(comm, test_random(), trials / 5, (6 << 20) / ranks / (1 + ranks / 16));
        if (shapes[i].hosts == 2 && !settings.check)
            count_between_two_hosts(comm);
        MPI_Comm_free(&comm);
    }
    free(host_of);
    return test_end();
}
