/* Getting every rank's report and trace into the job's files.
 *
 * One rank gathers and writes them whenever it can, so hosts need not share a file system. A rank
 * that has not been asked by the time it learns that the job is ending adds its own part.
 * Invariant: no part is written twice. If a rank dies while the parts are gathered in MPI_Finalize,
 * some may be lost with it, so the survivors begin the files anew. */
#pragma once

#include "diagnose/gather.h"

/* Whether a report or a trace is wanted. If not, only outputs_save() may be called. */
bool outputs_wanted(void);

/* Both are collective over the job. */
void outputs_start(void);
void outputs_finish(void);

void outputs_record(bool on);

/* Gathers without waiting, then calls `then`, which may be NULL. */
void outputs_save(enum ending ending, void (*then)(void));

/* Adds this rank's parts to the files, unless they have been asked for. */
void outputs_add_own_parts(enum ending ending);
