/* What starting and ending MPI need from one-sided communication. */
#pragma once

/* Registers the frames that origins and targets exchange. */
void rma_start(void);

/* Completes the operations on windows that the program has not freed. Their targets must still be
 * there, so this comes before the closing barrier. */
void rma_finish(void);
