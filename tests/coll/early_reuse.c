/* A small send buffer may be overwritten as soon as a non-blocking or persistent collective has
 * started. With an argument, the program does that only once, for --check to report. */
#include "check.h"
#include "trial.h"

static void among_neighbours(void)
{
    MPI_Comm ring;
    MPI_Request request;
    int out[2] = {rank, rank}, in[2];
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring, &request);
    out[0] = out[1] = -1;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == (rank + ranks - 1) % ranks && in[1] == (rank + 1) % ranks);
    MPI_Comm_free(&ring);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    among_neighbours();
    if (argc > 1)
        return test_end();
    MPI_Comm half, inter;
    trials_spoil = true;
    trials_run(MPI_COMM_WORLD, test_random(), 400, 1 << 11);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
    trials_run(inter, test_random(), 200, 1 << 11);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    return test_end();
}
