/* Makes this process one rank of a job far larger than the machine, and counts what it asks of its
 * launcher.
 *
 * This rank runs the real src/boot, and so do the other ranks of its host, which then sleep. Under
 * a foreign launcher, every other rank's part in discovering the hosts is played beforehand, by the
 * real discovery.c. Afterwards nobody else speaks: a fence returns at once, boot_agree() gives back
 * this rank's bits, and every rank of another host has published what this one has. A foreign
 * launcher stands where pmi.c or pmix.c would, and charges the requests that they would make.
 * The mock keeps nothing on this process's heap. */
#pragma once

#include "base/base.h"

struct mock_shape {
    enum { MOCK_MPIEXEC, MOCK_PMI, MOCK_PMIX } launcher;
    int ranks, ranks_per_host;
    int rank; /* this process */
    bool cyclic;
    enum { MAPPING_TRUE, MAPPING_NONE, MAPPING_FALSE } mapping; /* what the launcher claims */
};

struct mock_cost {
    int64_t requests, bytes; /* the bytes of values, in both directions */
};

/* Call it once, with no thread yet, after any clearenv() and before boot_start() or MPI_Init. */
void mock_launcher_enter(struct mock_shape shape);

/* What this rank has asked for so far. */
struct mock_cost mock_launcher_cost(void);

/* What a rank was charged when its boot_start() and one boot_agree() were played. Under
 * MOCK_MPIEXEC nothing is played, since all ranks do the same. */
struct mock_cost mock_launcher_played(int rank);

int mock_launcher_host_of(int rank);
