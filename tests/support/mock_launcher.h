/* Runs one host of a job far larger than the machine, and counts what its ranks ask of the
 * launcher.
 *
 * Those ranks are real processes, and run the real src/boot. Under a foreign launcher, every rank's
 * part in discovering the hosts is played beforehand, by the real discovery.c. Afterwards no other
 * host speaks: a fence returns at once, and every rank
 * of another host has published what the caller has. A foreign launcher stands where pmi.c or
 * pmix.c would, and charges the requests that they would make. It keeps nothing on the ranks'
 * heaps. */
#pragma once

#include "base/base.h"

struct mock_shape {
    enum { MOCK_MPIEXEC, MOCK_PMI, MOCK_PMIX } launcher;
    int ranks, ranks_per_host;
    int rank; /* the caller; the other ranks of its host are its children */
    bool cyclic;
    enum { MAPPING_TRUE, MAPPING_NONE, MAPPING_FALSE } mapping; /* what the launcher claims */
};

struct mock_cost {
    int64_t requests, bytes; /* the bytes of values, in both directions */
};

/* Call it once, with no thread yet, after any clearenv() and before boot_start() or MPI_Init. It
 * returns in every rank of the host, with that rank. The children die with the caller. */
int mock_launcher_enter(struct mock_shape shape);

/* Zeroed memory that children will share. */
void *mock_shared_memory(size_t bytes);

/* What this rank has asked for so far. */
struct mock_cost mock_launcher_cost(void);

/* What a rank was charged when its boot_start() was played. Under
 * MOCK_MPIEXEC nothing is played, since all ranks do the same. */
struct mock_cost mock_launcher_played(int rank);

int mock_launcher_host_of(int rank);
