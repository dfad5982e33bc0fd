/* Rounds of work, each of which loses one rank at a seeded instant, until two ranks are left. */
#pragma once

#include "check.h"

#include <mpi-ext.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

struct round {
    MPI_Comm comm; /* its errors are returned */
    int rank, size, victim;
    long microseconds;
    unsigned choice; /* the same on all ranks */
    unsigned seed;   /* for rand_r(), and different on each */
};

/* The victim has only a little longer to live. */
static inline void round_arm(const struct round *round)
{
    timer_t timer;
    struct sigevent kill = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec once = {.it_value.tv_nsec = 1 + 1000 * round->microseconds};
    if (round->rank == round->victim)
        CHECK(timer_create(CLOCK_MONOTONIC, &kill, &timer) == 0 &&
              timer_settime(timer, 0, &once, NULL) == 0);
}

/* The same, once all ranks have ended what they did before. */
static inline void round_arm_together(const struct round *round)
{
    MPIX_Comm_agree(round->comm, &(int){1});
    round_arm(round);
}

static inline bool round_has_lost(const struct round *round)
{
    int failed;
    MPI_Iprobe(round->rank, 0, round->comm, &failed, MPI_STATUS_IGNORE);
    MPIX_Comm_ack_failed(round->comm, round->size, &failed);
    return failed > 0;
}

/* For a call that may fail by a death or a revocation, and in no other way. */
#define SURVIVES(call) test_survives(test_class_of(call), #call, __FILE__, __LINE__)

static inline bool test_survives(int class, const char *text, const char *file, int line)
{
    if (class != MPIX_ERR_PROC_FAILED && class != MPIX_ERR_REVOKED)
        test_equal(class, MPI_SUCCESS, text, file, line);
    return class == MPI_SUCCESS;
}

/* `play` returns in the survivors alone. A rank that crashes would be one death too many. */
static inline int rounds_main(int argc, char **argv, void (*play)(struct round *round))
{
    test_begin(&argc, &argv);
    struct round round;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &round.comm);
    unsigned first_choice = test_random();
    for (round.size = ranks; round.size > 2; round.size--) {
        MPI_Comm survivors;
        int size;
        MPI_Comm_set_errhandler(round.comm, MPI_ERRORS_RETURN);
        MPI_Comm_rank(round.comm, &round.rank);
        round.victim = (int)(test_random() % (unsigned)round.size);
        round.microseconds = test_random() % (100 << test_random() % 8);
        round.choice = first_choice + (unsigned)round.size;
        round.seed = test_random() + (unsigned)rank;
        play(&round);
        while (!round_has_lost(&round))
            continue;
        MPIX_Comm_shrink(round.comm, &survivors);
        MPI_Comm_size(survivors, &size);
        CHECK_EQUAL(size, round.size - 1);
        MPI_Comm_free(&round.comm);
        round.comm = survivors;
    }
    MPI_Comm_free(&round.comm);
    return test_end();
}
