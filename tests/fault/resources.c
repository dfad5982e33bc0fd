/* What the dead held comes back, and messages for a revoked communicator take no room. */
#include "fault.h"
#include "variable.h"

#include <dirent.h>

enum { BYTES = 4000, FLOOD = 400, BUDGET = 1 << 20 };

static char out[BYTES], in[BYTES];
static struct variable early_bytes;

static int descriptors(void)
{
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* More than the budget, to rank 0, which does not receive it. */
static void flood(MPI_Comm comm)
{
    for (int i = 0; i < FLOOD; i++) {
        MPI_Request request;
        MPI_Isend(out, BYTES, MPI_BYTE, 0, 0, comm, &request);
        MPI_Request_free(&request);
    }
}

static void await_early_bytes(long long least, long long most)
{
    for (int found; variable_read(early_bytes) < least || variable_read(early_bytes) > most;)
        MPI_Iprobe(rank, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

/* Rank 1's blocking sends end only if rank 0 can lend it most of the budget. */
static void budget_is_free(void)
{
    enum { COUNT = BUDGET * 3 / 4 / BYTES };
    for (int i = 0; rank == 1 && i < COUNT; i++)
        CHECK_SUCCESS(MPI_Send(out, BYTES, MPI_BYTE, 0, 1, WORLD));
    meet(WORLD);
    for (int i = 0; rank == 0 && i < COUNT; i++)
        CHECK_SUCCESS(MPI_Recv(in, BYTES, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE));
    meet(WORLD);
}

static void revoked_messages(MPI_Comm comm)
{
    if (rank == 0) {
        await_early_bytes(BUDGET / 2, BUDGET);
        MPIX_Comm_revoke(comm);
        await_early_bytes(0, 0);
    } else {
        flood(comm);
    }
    meet(WORLD);
    budget_is_free();
}

/* Each victim dies with credit in hand, since rank 0 has received all that it sent. */
static void credit_of_the_dead(int victim)
{
    for (int i = 0; rank == victim && i < FLOOD / 2; i++)
        CHECK_SUCCESS(MPI_Send(out, BYTES, MPI_BYTE, 0, 2, WORLD));
    if (rank == 0)
        await_early_bytes(BUDGET / 2, BUDGET);
    for (int i = 0; rank == 0 && i < FLOOD / 2; i++)
        CHECK_SUCCESS(MPI_Recv(in, BYTES, MPI_BYTE, victim, 2, WORLD, MPI_STATUS_IGNORE));
    kill_rank(victim);
    await_death(victim);
    budget_is_free();
}

int main(int argc, char **argv)
{
    int level;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    fault_begin(&argc, &argv);
    early_bytes = variable_open("weir_early_bytes");
    MPI_Comm comm = copy_of(WORLD);
    meet(WORLD);
    revoked_messages(comm);
    int before = descriptors();
    for (int victim = ranks - 1; victim > 1; victim--)
        credit_of_the_dead(victim);
    if (rank == 0 && argc > 1) /* over TCP, where it had a socket for each of the dead */
        CHECK(descriptors() <= before - (ranks - 2));
    MPI_Comm_free(&comm);
    MPI_T_finalize();
    return fault_end(ranks - 2);
}
