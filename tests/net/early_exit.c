/* Ranks that finalize a session and exit, while rank 0 stays, leave no connection open in it.
 * The last rank takes no part, since a job that has all met waits for every rank as it exits. */
#include "check.h"
#include "sockets.h"

#include <unistd.h>

int main(void)
{
    int inherited = sockets_count(CONNECTION), sum, flag;
    MPI_Session session;
    MPI_Group world, all, alone;
    MPI_Comm together, own;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &ranks);
    MPI_Group_excl(world, 1, &(int){--ranks}, &all);
    MPI_Group_free(&world);
    if (rank == ranks) {
        MPI_Group_free(&all);
        return MPI_Session_finalize(&session);
    }
    MPI_Group_from_session_pset(session, "mpi://SELF", &alone);
    MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &together);
    MPI_Comm_create_from_group(alone, "own", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, together);
    CHECK_EQUAL(sum, ranks * (ranks - 1) / 2);
    CHECK(sockets_count(CONNECTION) > inherited || rank > 0);
    MPI_Comm_disconnect(&together);

    /* It outstays the time after which a loss would have ended the job. */
    for (int pauses = 0; rank == 0 && (pauses < 120 || sockets_count(CONNECTION) > inherited);
         pauses++) {
        CHECK(pauses < 3000);
        MPI_Iprobe(MPI_ANY_SOURCE, 0, own, &flag, MPI_STATUS_IGNORE);
        usleep(10000);
    }
    MPI_Comm_free(&own);
    MPI_Group_free(&all);
    MPI_Group_free(&alone);
    return MPI_Session_finalize(&session);
}
