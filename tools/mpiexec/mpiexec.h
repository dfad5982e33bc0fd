/* mpiexec starts the ranks of a job on this host, relays their output, and sees that the job ends
 * as a whole. Jobs on other hosts are handed over to a launcher that the cluster has. */
#pragma once

#include "base/error.h"
#include "boot/board.h"
#include "plan.h"

#include <signal.h>

/* delegate.c */
_Noreturn void delegate_job(void);

extern struct running {
    struct board *board;
    int board_descriptor;
    int lifeline; /* closing this kills the ranks' process group */
    pid_t group;  /* not read from the board, where a rank's stray write could change it */
    pid_t *pids;  /* by rank; 0 once reaped */
    int alive;
} running;

/* spawn.c. Returns 0, or the status to exit with if a rank could not be started. */
int spawn_ranks(const sigset_t *signal_mask);

/* output.c. A rank's standard output and error are pipes, which a thread relays by whole lines. */
void output_add(int rank, int pipe, int destination);
void output_start(void);
void output_await(int64_t timeout); /* until every pipe has been closed by its writers */
bool output_finish(void);           /* relays what is left; false if anything was lost */
void output_end_line(void);         /* after that, before a message of our own */

/* input.c. What rank 0 should have as its standard input. */
int input_open(void);
void input_start(void);

/* supervise.c */
void supervise_prepare(sigset_t *mask_before);
int supervise_job(int spawn_status); /* returns the job's exit status */
