/* One random collective, with the result that a simple model expects of it.
 *
 * The seed chooses the call, its form, root, sizes, operation and MPI_IN_PLACE, the same on every
 * rank, and for each rank its own datatypes. Gaps in the buffers must stay untouched. A wrong
 * result prints the seed and ends the job. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

struct trial;

/* Whether trials overwrite their send buffers right after a start. */
extern bool trials_spoil;

/* Whether a death or a revocation may end a trial. Its buffers are then not checked. */
extern bool trials_may_fail;

/* If not NULL, it holds both groups of the intercommunicator, where MPI_COMM_WORLD may not. */
extern const MPI_Comm *trials_whole;

/* Blocks have up to about `most_bytes`. Over either kind of communicator. */
struct trial *trial_begin(MPI_Comm comm, uint64_t seed, int most_bytes);

/* Waits for the collective, starts it again if it is persistent, checks it and frees the trial.
 * Returns false if it failed as `trials_may_fail` allows. */
bool trial_end(struct trial *trial);

/* `count` trials, one after another, from seeds `first` onwards. */
void trials_run(MPI_Comm comm, uint64_t first, int count, int most_bytes);

/* Scrambles two numbers into one. */
uint64_t trial_mix(uint64_t one, uint64_t other);
