/* What mpiexec tells a rank about the deaths in its job, under fault tolerance.
 *
 * Invariant: a rank is listed only once it can do nothing more, and then in the end on every host.
 * The list only grows. Any thread may call these. */
#pragma once

#include "boot/herald_contact.h"

int boot_death_count(void);
int boot_nth_death(int index); /* a job rank */
bool boot_host_is_lost(int dead_rank);

/* Sleeps until there are more than `known`, or for no reason. */
void boot_await_death(int known);

/* Asks mpiexec to kill a rank. If it has finished, boot_has_finished() soon says so instead. */
void boot_suspect(int rank);
bool boot_has_finished(int rank);

/* Whether a rank of this host is dead or being killed. */
bool boot_is_condemned(int local_rank);

/* Has mpiexec start the job's herald. False if the job has no mpiexec. */
bool boot_ask_for_herald(bool for_other_hosts, struct herald_contact *contact);

/* Has mpiexec take the status of the job that this child process runs, if this rank dies first. */
void boot_bequeath_job(int pid);
