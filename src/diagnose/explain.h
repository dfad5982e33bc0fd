/* Putting a survey that has ended into words. None of this needs the engine's lock. */
#pragma once

#include "diagnose/survey.h"
#include "process/process.h"

/* A line for each set of ranks that are in the same state. */
void explain_states(FILE *out, const struct survey *survey);

/* A cycle of ranks that wait for one another, if there is one. */
void explain_cycle(FILE *out, const struct survey *survey);

/* The same for a cycle that is known. This one needs the lock, to name other jobs. */
void explain_members(FILE *out, const struct process_id *members, int count);

/* The settings that would have let the stuck standard sends through, if there are any. */
void explain_buffering(FILE *out, const struct survey *survey);

/* The ranks' stacks, merged into one tree. */
void explain_stacks(FILE *out, const struct survey *survey);

/* Where a debugger finds the first ranks. */
void explain_processes(FILE *out, const struct survey *survey);

/* Prints in one write, and past the stream's lock, which a blocked thread may hold. */
void explain_on_standard_error(void (*write)(FILE *out, struct survey *survey),
                               struct survey *survey);
