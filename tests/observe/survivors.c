/* Jobs that lose ranks, and then hang or end. */
#include "scenario.h"

#include <mpi-ext.h>
#include <signal.h>

/* Rank 0, and the head of a branch of the tree that rank 1 then spreads. */
static void lose_two(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_agree(WORLD, &(int){1});
    if (rank == 0 || rank == 4)
        raise(SIGKILL);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 4, 0, WORLD, IGNORE);
}

static void deadlock(void)
{
    lose_two();
    MPI_Recv(NULL, 0, MPI_INT, rank == 1 ? 2 : 1, 0, WORLD, IGNORE);
}

/* The waves have begun, and wait for the rank that then dies. */
static void late_death(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 3) {
        pause_for(900);
        raise(SIGKILL);
    }
    CHECK_CLASS(MPI_Barrier(WORLD), MPIX_ERR_PROC_FAILED);
}

static void deadlock_after_late_death(void)
{
    late_death();
    MPI_Recv(NULL, 0, MPI_INT, rank == 1 ? 2 : 1, 0, WORLD, IGNORE);
}

static void polling(void)
{
    lose_two();
    for (int flag = 0; !flag; pause_for(5))
        MPI_Iprobe(1, 0, WORLD, &flag, IGNORE);
}

static void ending(void)
{
    lose_two();
}

static void aborting(void)
{
    lose_two();
    MPIX_Comm_agree(WORLD, &(int){1});
    if (rank == ranks - 1)
        MPI_Abort(WORLD, 3);
    MPI_Recv(NULL, 0, MPI_INT, ranks - 1, 0, WORLD, IGNORE);
}

/* One of the first ranks dies at about the time at which the parts are gathered. */
static void death_while_ending(void)
{
    timer_t timer;
    struct sigevent kill = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int victim = (int)(test_random() % 4);
    struct itimerspec once = {.it_value.tv_nsec =
                                  1000 + test_random() % (500000 << test_random() % 8)};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_agree(WORLD, &(int){1});
    if (rank == victim)
        CHECK(timer_create(CLOCK_MONOTONIC, &kill, &timer) == 0 &&
              timer_settime(timer, 0, &once, NULL) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{SCENARIO(deadlock), 0},
                                                {SCENARIO(late_death), 0},
                                                {SCENARIO(deadlock_after_late_death), 0},
                                                {SCENARIO(polling), 0},
                                                {SCENARIO(ending), 0},
                                                {SCENARIO(aborting), 0},
                                                {SCENARIO(death_while_ending), 0},
                                                {0}};
    return scenario_main(argc, argv, scenarios);
}
