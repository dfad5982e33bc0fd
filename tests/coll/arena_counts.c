/* At 8, 32 and 128 ranks, collectives in an arena copy at most 1.25 times the bytes, and wait for
 * at most 1.25 times the flags, that any algorithm which copies through shared memory must. */
#include "arenas.h"

enum { REPEATS = 8, LARGE = 256 * 1024, BLOCK = 2048 };
enum trial_call { BARRIER, BCAST, REDUCE, ALLREDUCE, ALLGATHER, ALLTOALL, CALLS };
static const char *const names[CALLS] = {"barrier",   "bcast",     "reduce",
                                         "allreduce", "allgather", "alltoall"};
static double out[LARGE / 8], in[LARGE / 8];

/* Two sockets of two NUMA nodes, each of which has four caches for eight cores. */
static struct domain domain_of_rank(int seat)
{
    return (struct domain){{seat / 64, seat / 32, seat / 8}};
}

static void run(enum trial_call call, int count, MPI_Comm comm)
{
    if (call == BARRIER)
        MPI_Barrier(comm);
    else if (call == BCAST)
        MPI_Bcast(in, count, MPI_DOUBLE, 5, comm);
    else if (call == REDUCE)
        MPI_Reduce(out, in, count, MPI_DOUBLE, MPI_SUM, 5, comm);
    else if (call == ALLREDUCE)
        MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, comm);
    else if (call == ALLGATHER)
        MPI_Allgather(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, comm);
    else
        MPI_Alltoall(out, count, MPI_DOUBLE, in, count, MPI_DOUBLE, comm);
}

/* Of one call, over all ranks. */
static struct arena_effort effort_of(enum trial_call call, int count, MPI_Comm comm)
{
    MPI_Barrier(comm);
    struct arena_effort before = arena_effort;
    for (int i = 0; i < REPEATS; i++)
        run(call, count, comm);
    int64_t spent[] = {arena_effort.bytes_copied - before.bytes_copied,
                       arena_effort.flags_awaited - before.flags_awaited};
    MPI_Allreduce(MPI_IN_PLACE, spent, 2, MPI_INT64_T, MPI_SUM, comm);
    return (struct arena_effort){spent[0] / REPEATS, spent[1] / REPEATS};
}

/* What leaves a rank is copied in once, and what reaches a rank is copied out once unless it is
 * combined on the way. In blocks. */
static int64_t least_copies(enum trial_call call, int64_t p)
{
    const int64_t blocks[CALLS] = {0, p, p - 1, 2 * (p - 1), p * p, 2 * p * (p - 1)};
    return blocks[call];
}

static void count_all(MPI_Comm comm, int size)
{
    for (enum trial_call call = 0; call < CALLS; call++) {
        /* Every rank but one must be heard from, or must hear, or both. */
        int64_t least_flags = (call == BCAST || call == REDUCE ? 1 : 2) * (int64_t)(size - 1);
        int64_t bytes = call >= ALLGATHER ? BLOCK : LARGE;
        int64_t least_bytes = least_copies(call, size) * bytes;
        int64_t flags = effort_of(call, 1, comm).flags_awaited;
        struct arena_effort large = effort_of(call, (int)bytes / 8, comm);
        if (rank == 0)
            printf("%3d ranks, %-9s flags %.2f, bytes %.2f times the least; %.1f flags a rank at "
                   "%lld bytes\n",
                   size, names[call], (double)flags / (double)least_flags,
                   least_bytes ? (double)large.bytes_copied / (double)least_bytes : 1,
                   (double)large.flags_awaited / size, (long long)bytes);
        CHECK(flags >= least_flags && 4 * flags <= 5 * least_flags);
        CHECK(large.bytes_copied >= least_bytes && 4 * large.bytes_copied <= 5 * least_bytes);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    node_choices.warm_up = 1;
    bool allowed = arenas_allowed();
    for (int size = 8; allowed && size <= ranks; size *= 4) {
        MPI_Comm comm = with_cores(size, domain_of_rank);
        if (comm == MPI_COMM_NULL)
            continue;
        warm_up(comm);
        count_all(comm, size);
        MPI_Comm_free(&comm);
    }
    return test_end() ? 1 : allowed ? 0 : 77;
}
