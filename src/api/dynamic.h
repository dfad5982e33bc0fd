/* What starting and ending MPI, and freeing a communicator, mean for the connections to other jobs.
 */
#pragma once

#include "comm/comm.h"

/* In MPI_Init: a spawned job connects to its parents. */
void dynamic_start(void);

void dynamic_note_freed(const struct comm *comm);

/* Gives back what is kept for jobs that have ended. */
void dynamic_collect(void);

/* MPI is no longer active: withdraws names, closes ports, and lets other jobs die unnoticed. */
void dynamic_finish(void);
void dynamic_resume(void);

/* Whether a process of another job may still send frames. No barrier spans jobs as MPI ends. */
bool dynamic_has_peers(void);

/* At exit. A launcher or a scheduler would kill the spawned jobs that outlive its ranks. Returns
 * the status of one that failed while it was connected, or 0. */
int dynamic_await_children(void);
