/* Calls that need a rank which has left its session fail, and do not wait for ever. */
#include "check.h"

#include <signal.h>
#include <unistd.h>

static void need_rank_one(MPI_Win win, MPI_Group other)
{
    int value = 1, got;
    MPI_Request request;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    MPI_Rget_accumulate(&value, 1, MPI_INT, &got, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, win,
                        &request);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    for (int i = 0; i < 1000; i++)
        MPI_Accumulate(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, win);
    CHECK_CLASS(MPI_Win_unlock_all(win), MPI_ERR_PROC_ABORTED);
    MPI_Win_post(other, 0, win);
    CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_PROC_ABORTED);
    MPI_Win_start(other, 0, win);
    CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_PROC_ABORTED);
}

int main(void)
{
    MPI_Session session;
    MPI_Group world, pair, other;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_incl(world, 2, (int[]){0, 1}, &pair);
    MPI_Group_incl(world, 1, (int[]){1}, &other);
    if (rank < 2) {
        static int cell;
        int process = getpid();
        MPI_Comm comm;
        MPI_Win win;
        MPI_Comm_create_from_group(pair, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &win);
        MPI_Bcast(&process, 1, MPI_INT, 1, comm);
        while (rank == 0 && kill(process, 0) == 0)
            usleep(1000);
        if (rank == 0)
            need_rank_one(win, other);
    }
    return MPI_Session_finalize(&session) != MPI_SUCCESS;
}
