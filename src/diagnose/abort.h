/* Saving the report and the trace of a job that is ending badly. */
#pragma once

/* Call these only if a report or a trace is wanted. */
void abort_start(void);
void abort_stop(void);

/* This rank is about to end the job: has the lowest living rank gather, and waits for that, but not
 * for long. */
void abort_save_outputs(void);
