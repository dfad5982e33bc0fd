/* Every ending completes the requests that were freed, and leaves alone those that nothing matches.
 * Usage: endings disconnect|world|session */
#include "check.h"

#include <string.h>
#include <unistd.h>

enum { LARGE = 1 << 20, SIZES = 3, UNMATCHED = 9 };
static const int counts[SIZES] = {1, 5000, LARGE};
static int out[LARGE], in[SIZES][LARGE], never;

static void start_and_free(MPI_Comm comm)
{
    MPI_Request request;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    int next = (rank + 1) % ranks, before = (rank + ranks - 1) % ranks;
    for (int i = 0; i < LARGE; i++)
        out[i] = rank + i;
    for (int i = 0; i < SIZES; i++) {
        MPI_Irecv(in[i], counts[i], MPI_INT, i % 2 ? MPI_ANY_SOURCE : before, i, comm, &request);
        MPI_Request_free(&request);
    }
    MPI_Irecv(&never, 1, MPI_INT, MPI_ANY_SOURCE, UNMATCHED + 1, comm, &request);
    MPI_Request_free(&request);
    if (rank == 0) /* so that its receiver is ending before any message has come */
        usleep(50000);
    for (int i = 0; i < SIZES; i++) {
        MPI_Isend(out, counts[i], MPI_INT, next, UNMATCHED, comm, &request);
        MPI_Request_free(&request);
        MPI_Send_init(out, counts[i], MPI_INT, next, i, comm, &request);
        MPI_Start(&request);
        MPI_Request_free(&request);
    }
}

static void check_arrived(void)
{
    memset(out, -1, sizeof out);
    for (int i = 0; i < SIZES; i++)
        for (int at = counts[i] - 1; at >= 0; at--)
            CHECK_EQUAL(in[i][at], (rank + ranks - 1) % ranks + at);
}

static void end_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "endings", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    start_and_free(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    MPI_Comm comm;
    if (strcmp(argv[1], "session") == 0) {
        end_session();
        check_arrived();
        return 0;
    }
    test_begin(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    start_and_free(comm);
    if (strcmp(argv[1], "disconnect") == 0) {
        MPI_Comm_disconnect(&comm);
        check_arrived();
    }
    int status = test_end();
    check_arrived();
    return status;
}
