/* Partitioned requests round a ring fail when their peer dies, or when its neighbours revoke. */
#include "rounds.h"

enum { PARTITIONS = 4, MOST = 40000 };

static int out[PARTITIONS * MOST], in[PARTITIONS * MOST];

static bool exchange(MPI_Request requests[2], int count, int step)
{
    int arrived = 0, last = PARTITIONS * count - 1;
    out[0] = out[last] = step;
    CHECK_CLASS(MPI_Startall(2, requests), MPI_SUCCESS);
    CHECK_CLASS(MPI_Pready_range(0, PARTITIONS - 1, requests[0]), MPI_SUCCESS);
    while (step % 2 && !arrived && SURVIVES(MPI_Parrived(requests[1], 0, &arrived)))
        CHECK(!arrived || in[0] == step);
    int index;
    for (int i = 0; i < 2; i++)
        if (!SURVIVES(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE)))
            return false;
    CHECK(in[0] == step && in[last] == step);
    return true;
}

static void play(struct round *round)
{
    int next = (round->rank + 1) % round->size, previous = (next + round->size - 2) % round->size;
    int count = round->choice % 2 ? MOST : 3, step = 0;
    MPI_Request requests[2];
    round_arm_together(round);
    /* The last pair is made when the communicator is already revoked. */
    for (int failures = 0; failures < 2;) {
        MPI_Psend_init(out, PARTITIONS, count, MPI_INT, next, 0, round->comm, MPI_INFO_NULL,
                       &requests[0]);
        MPI_Precv_init(in, PARTITIONS, count, MPI_INT, previous, 0, round->comm, MPI_INFO_NULL,
                       &requests[1]);
        if (!exchange(requests, count, ++step) || !exchange(requests, count, ++step) ||
            !exchange(requests, count, ++step)) {
            failures++;
            MPIX_Comm_revoke(round->comm);
        }
        for (int i = 0; i < 2; i++) {
            SURVIVES(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
            CHECK_CLASS(MPI_Request_free(&requests[i]), MPI_SUCCESS);
        }
    }
}

int main(int argc, char **argv)
{
    return rounds_main(argc, argv, play);
}
