/* Which CPUs the jobs on this machine have bound ranks to, whoever owns them.
 *
 * A claim is a read lock on one byte of a file in /sys that anyone can open. So it needs no file of
 * our own, and the kernel drops it however the process ends. Claims only advise: where they cannot
 * be made, every CPU looks free. */
#pragma once

#include "base/cpus.h"

/* Reads the other jobs' claims. Until claims_close(), jobs that start at the same time wait. */
void claims_open(void);
int claims_count(const struct cpus *cpus); /* the sum over those CPUs */
void claims_close(const struct cpus *ours);
