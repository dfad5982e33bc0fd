/* The helper thread, which others call the progress thread: it makes progress while the program is
 * outside MPI.
 *
 * It runs when a peer rings its bell, and on a slow tick while operations are pending or a network
 * needs watching. With nothing to look after it parks, and costs nothing. */
#pragma once

void helper_start(void);

/* Gives up the lock while it waits for the thread to end. */
void helper_stop(void);

/* For a thread of Weir's that acts as the helper does: it only borrows the lock, and may run on
 * any of the job's CPUs. */
void helper_take_role(void);
