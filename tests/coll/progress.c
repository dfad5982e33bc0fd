/* A collective of several rounds finishes while one of its ranks stays outside MPI, but below
 * MPI_THREAD_MULTIPLE a user-defined operation runs only on the program's thread. Persistent
 * collectives may start in any order, and outlive their communicator's handle. */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COUNT = 100000 };
static int terms[COUNT], sums[COUNT];
static pthread_t program;

/* Rank 0 watches a flag in shared memory, which rank 1 raises when it has the result. */
static void absent_rank(void)
{
    atomic_int *flag;
    MPI_Win window;
    MPI_Aint bytes;
    int unit;
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    int neighbours;
    MPI_Comm_size(host, &neighbours);
    if (neighbours == ranks) {
        MPI_Win_allocate_shared(sizeof *flag, 1, MPI_INFO_NULL, host, &flag, &window);
        atomic_store(flag, 0);
        MPI_Win_shared_query(window, 0, &bytes, &unit, &flag);
        MPI_Barrier(host);
        MPI_Request request;
        if (rank == 1)
            usleep(10000);
        MPI_Iallreduce(terms, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        while (rank == 0 && !atomic_load(flag))
            usleep(1000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 1)
            atomic_store(flag, 1);
        CHECK_EQUAL(sums[COUNT - 1], ranks * (COUNT - 1));
        MPI_Win_free(&window);
    }
    MPI_Comm_free(&host);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(pthread_equal(pthread_self(), program));
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

static void user_operation(void)
{
    MPI_Op op;
    MPI_Request request;
    MPI_Session session; /* its thread level is MPI_THREAD_MULTIPLE, but not the world's */
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Op_create(add, 1, &op);
    if (rank != 0)
        usleep(10000);
    MPI_Iallreduce(terms, sums, COUNT, MPI_INT, op, MPI_COMM_WORLD, &request);
    if (rank == 0)
        usleep(30000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sums[1], ranks);
    MPI_Op_free(&op);
    MPI_Session_finalize(&session);
}

static void any_order(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    int values[2], results[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < 2; i++)
        MPI_Allreduce_init(&values[i], &results[i], 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL,
                           &requests[i]);
    MPI_Comm_free(&comm);
    for (int round = 1; round < 4; round++) {
        values[0] = round;
        values[1] = -round;
        MPI_Start(&requests[rank % 2]);
        MPI_Start(&requests[1 - rank % 2]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        CHECK(results[0] == round * ranks && results[1] == -round * ranks);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    program = pthread_self();
    for (int i = 0; i < COUNT; i++)
        terms[i] = i;
    for (int warm = 0; warm < 2; warm++) { /* by messages, and then in shared memory */
        absent_rank();
        for (int i = 0; i < 100; i++)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    user_operation();
    any_order();
    return test_end();
}
