/* Random work that a death may cut short at any point. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/* Collective over `comm`. Whatever succeeds is checked, and a wrong result ends the job. Returns
 * false if a call has failed at this rank, which has then seen to it that no other waits for it. */
bool episode_run(MPI_Comm comm, uint64_t seed);
