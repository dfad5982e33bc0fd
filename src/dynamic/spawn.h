/* Spawning needs nothing of the launcher: the root opens a port and starts Weir's own mpiexec, and
 * the children connect to that port in MPI_Init. */
#pragma once

#include "comm/info.h"
#include "dynamic/stream.h"

#include <sys/types.h>

struct spawned_program {
    const char *command;
    char *const *arguments; /* may be NULL */
    const struct info *info;
    int asked, granted; /* ranks */
};

/* Sets `granted`, which is less than `asked` only where the info key "soft" allows that. */
int spawn_grant(struct spawned_program *programs, int count);

/* At the root: starts the programs, and waits until their rank 0 calls. */
int spawn_start(const struct spawned_program *programs, int count, struct port_stream *stream,
                pid_t *mpiexec);

/* Says which job that mpiexec has turned out to run. */
void spawn_note_job(pid_t pid, uint64_t id);

/* In MPI_Init: the intercommunicator to the parents, or NULL if this job was not spawned. */
struct comm *spawn_meet_parents(void);

/* Collects the mpiexec of each spawned job that has ended. Returns whether there is still a
 * reason to call spawn_await_all(). */
bool spawn_reap(void);

/* Waits for them without the lock, so that the helper thread answers their frames. Returns the
 * status of one that failed while it was connected, or 0. */
int spawn_await_all(void);
