/* Who am I, and where are the others: the same answers under mpiexec, PMI-1, PMIx, or no launcher.
 * Ranks here are job ranks, which MPI_COMM_WORLD shares. */
#pragma once

#include "base/base.h"
#include "base/cpus.h"
#include "boot/host_map.h"

enum { JOB_SECRET_BYTES = 32 };

extern struct job {
    int rank, size;
    int appnum;
    int host_count;
    int local_rank, local_size; /* among the ranks of this host, in job order */
    bool oversubscribed;        /* this host has more ranks than CPUs, or CPU time, to run them */
} job;

/* Loads the settings and fills in job.rank, job.size and job.appnum. It waits for no other rank. */
void boot_identify(void);

/* The same, and then fills in the rest of `job`, and lets the job's other ranks read and write this
 * process's memory. It may wait for every rank to call it. Later calls of either do nothing. */
void boot_start(void);

/* Tells the launcher whether MPI is active in this rank, and so whether exiting is a fault. It
 * may go back and forth, since sessions can be opened again. */
void boot_set_active(bool active);

/* Whether another rank of this host has finalized MPI and exited. It may cost a system call. */
bool boot_has_left(int local_rank);

/* From now until MPI is active again, the process may end without running exit handlers, and that
 * is no death. */
void boot_finish(void);

/* Ends the whole job. The caller has already said why. */
_Noreturn void boot_abort(int status);

/* Runs `last_words` on a thread that ends the job, and on a thread of boot's own when it learns
 * that the job is ending: maybe on both at once. The job waits a few seconds for it. NULL cancels.
 */
void boot_on_abort(void (*last_words)(void));

/* How many ranks the job's hosts have room for, counting its own. */
int boot_universe_size(void);

/* Whether this is the first MPI program in a slot that Weir's mpiexec made. */
bool boot_is_mpiexecs_own(void);

/* The same in all ranks, different in every job, and no secret. */
uint64_t boot_job_id(void);

/* Random, and known only to the job's ranks. */
const uint8_t *boot_secret(void);

const struct host_map *boot_host_map(void);
int boot_host_of(int rank);       /* 0 to host_count - 1 */
int boot_local_rank_of(int rank); /* -1 if that rank is on another host */
int boot_rank_of_local(int local_rank);

/* For messages. The first use of another host's name may cost a request to the launcher. */
const char *boot_host_name(int rank);

/* One memfd that all ranks of this host share, empty at first. */
int boot_host_memory(void);

/* Whether `ulimit -f` lets a memfd have this size; sets errno if not. Trying would raise SIGXFSZ.
 */
bool boot_may_grow_memory(uint64_t bytes);

/* The CPUs that the job may use on this host, whatever this rank is bound to. */
const struct cpus *boot_allowed_cpus(void);

/* Addresses. The ranks of this host see a value as soon as it is published, at any time. Other
 * hosts see it once every rank has called boot_exchange(), and each of their lookups is a request
 * to the launcher. A lookup returns the value's length, or 0 if the rank has none. */
void boot_publish(const char *key, const void *value, size_t bytes);
void boot_exchange(void);
size_t boot_lookup(int rank, const char *key, void *value, size_t room);
