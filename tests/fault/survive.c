/* survive SEED SECONDS [RANK:MOMENT:MICROSECONDS]...: random episodes while ranks die, with an
 * agreement after each and a recovery after each failure. drive.py runs it.
 *
 * A rank dies that long after the moment `init`, `work`, `recovery` or `finalize`. Each rank that
 * reaches the end prints a digest of all that it has agreed on. */
#include "../coll/trial.h"
#include "episodes.h"
#include "fates.h"
#include "fault.h"

#include <unistd.h>

/* In an agreement's flag. Each rank also clears the bit of its world rank. */
enum { SUCCEEDED = 1 << 30, TIME_IS_LEFT = 1 << 29, RANK_BITS = TIME_IS_LEFT - 1 };

static uint64_t digest;

static int agree(MPI_Comm comm, int *flag, bool blocking)
{
    MPI_Request request;
    if (blocking)
        return test_class_of(MPIX_Comm_agree(comm, flag));
    CHECK_SUCCESS(MPIX_Comm_iagree(comm, flag, &request));
    return test_class_of(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* Returns the agreed flag, which lacks SUCCEEDED if the agreement has reported a death. */
static int vote(MPI_Comm comm, int flag, bool blocking)
{
    flag |= RANK_BITS & ~(1 << rank);
    int class = agree(comm, &flag, blocking);
    int members = members_by(MPI_Comm_group, comm), voters = ~flag & RANK_BITS;
    CHECK_EQUAL(voters & ~members, 0);
    CHECK_EQUAL(members & ~voters & ~fated_ranks, 0);
    CHECK_EQUAL(members & ~voters & ~members_by(MPIX_Comm_get_failed, comm), 0);
    if (class != MPI_SUCCESS || voters != members)
        CHECK_EQUAL(class, MPIX_ERR_PROC_FAILED);
    digest = trial_mix(trial_mix(digest, (uint64_t)flag), (uint64_t) class);
    return class == MPI_SUCCESS ? flag : flag & ~SUCCEEDED;
}

static MPI_Comm recover(MPI_Comm comm, bool blocking)
{
    MPI_Comm survivors;
    MPI_Request request = MPI_REQUEST_NULL;
    int known_dead = members_by(MPIX_Comm_get_failed, comm);
    CHECK_EQUAL(known_dead & ~fated_ranks, 0);
    CHECK_SUCCESS(blocking ? MPIX_Comm_shrink(comm, &survivors)
                           : MPIX_Comm_ishrink(comm, &survivors, &request));
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    int before = members_by(MPI_Comm_group, comm), after = members_by(MPI_Comm_group, survivors);
    CHECK_EQUAL(after & (known_dead | ~before), 0);
    CHECK_EQUAL(before & ~after & ~fated_ranks, 0);
    digest = trial_mix(digest, (uint64_t)after);
    if (comm != WORLD)
        MPI_Comm_free(&comm);
    return survivors;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: survive SEED SECONDS [RANK:MOMENT:MICROSECONDS]...\n");
        return 2;
    }
    uint64_t seed = strtoull(argv[1], NULL, 10);
    double seconds = strtod(argv[2], NULL);
    fates_read(argv + 3);
    fate_reach("init");
    fault_begin(&argc, &argv);
    printf("rank %d is process %d of %d\n", rank, getpid(), getppid());
    fflush(stdout);
    MPI_Comm comm = WORLD;
    meet(comm);
    fate_reach("work");
    double end = MPI_Wtime() + seconds;
    int rounds = 0, recoveries = 0;
    for (int flag = 0; !(flag & SUCCEEDED) || (flag & TIME_IS_LEFT); rounds++) {
        uint64_t round = trial_mix(seed, (uint64_t)rounds);
        bool succeeded = episode_run(comm, round);
        if (!succeeded)
            fate_reach("recovery");
        flag = vote(comm, SUCCEEDED * succeeded | TIME_IS_LEFT * (MPI_Wtime() < end), round & 64);
        if (flag & SUCCEEDED)
            continue;
        fate_reach("recovery");
        comm = recover(comm, round & 128);
        recoveries++;
    }
    int size = size_of(comm);
    fate_reach("finalize");
    if (comm != WORLD)
        MPI_Comm_free(&comm);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    printf("rank %d ends with %d ranks, %d rounds, %d recoveries, digest %llx\n", rank, size,
           rounds, recoveries, (unsigned long long)digest);
    return 0;
}
