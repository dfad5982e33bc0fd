/* Ranks die one by one. With nobody revoking, every form of every collective ends, and one that
 * succeeds is right. The shrunken communicator then works in full. */
#include "../coll/trial.h"
#include "fault.h"

enum { COPIES = 6, TRIALS = 40, ROUNDS_FOR_AN_ARENA = 40 };

static void use_until_it_has_an_arena(MPI_Comm comm)
{
    for (int i = 0; i < ROUNDS_FOR_AN_ARENA; i++) {
        MPI_Request request;
        CHECK_SUCCESS(MPI_Barrier(comm));
        MPI_Ibarrier(comm, &request);
        CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
}

static void lose_one(MPI_Comm comm, MPI_Comm ring, int victim)
{
    MPI_Comm copies[COPIES];
    for (int i = 0; i < COPIES; i++) {
        copies[i] = copy_of(comm);
        if (i % 2)
            use_until_it_has_an_arena(copies[i]);
    }
    /* These are under way when the victim dies. */
    MPI_Request requests[2];
    int sums[2] = {1, 1}, own, sides[2], heard[2];
    for (int i = 0; rank != victim && i < 2; i++)
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, copies[i], &requests[i]);
    kill_rank(victim);
    CHECK_PROC_FAILED(MPI_Barrier(copies[2 + victim % 2]));
    for (int i = 0; i < 2; i++)
        CHECK_PROC_FAILED(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));

    trials_may_fail = true;
    for (int i = 0; i < TRIALS; i++)
        trial_end(trial_begin(copies[i % COPIES], test_random(), 1 << 17));
    trials_may_fail = false;
    for (int i = 0; i < COPIES; i++) {
        CHECK_PROC_FAILED(MPI_Allreduce(MPI_IN_PLACE, sums, 1, MPI_INT, MPI_SUM, copies[i]));
        CHECK_SUCCESS(MPI_Comm_free(&copies[i]));
    }
    MPI_Comm_rank(ring, &own);
    MPI_Cart_shift(ring, 0, 1, &sides[0], &sides[1]);
    int class = test_class_of(MPI_Neighbor_allgather(&own, 1, MPI_INT, heard, 1, MPI_INT, ring));
    CHECK(class == MPIX_ERR_PROC_FAILED ||
          (class == MPI_SUCCESS && heard[0] == sides[0] && heard[1] == sides[1]));
}

int main(int argc, char **argv)
{
    fault_begin(&argc, &argv);
    const int victims[] = {0, ranks - 1, 2};
    MPI_Comm comm = copy_of(WORLD), ring, survivors;
    int living = (1 << ranks) - 1;
    for (int i = 0; i < 3; i++) {
        MPI_Cart_create(comm, 1, (int[]){size_of(comm)}, (int[]){true}, false, &ring);
        lose_one(comm, ring, victims[i]);
        living &= ~(1 << victims[i]);
        CHECK_SUCCESS(MPIX_Comm_shrink(comm, &survivors));
        CHECK_EQUAL(members_by(MPI_Comm_group, survivors), living);
        MPI_Comm_free(&ring);
        MPI_Comm_free(&comm);
        comm = survivors;
        trials_run(comm, test_random(), 20, 1 << 15);
    }
    MPI_Comm_free(&comm);
    return fault_end(3);
}
