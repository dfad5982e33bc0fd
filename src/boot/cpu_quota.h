/* How much CPU time a cgroup allows, as set by `docker run --cpus` or systemd's CPUQuota. A rank
 * that spins under a quota uses up the time that the rank it waits for needs. */
#pragma once

/* The whole CPUs' worth that the tightest of a process's cgroups and their ancestors allows: at
 * least 1, and INT_MAX if there is no quota. `membership` is a file like /proc/self/cgroup, and
 * `root` is where cgroups of either version are mounted. */
int cpu_quota_read(const char *membership, const char *root);
