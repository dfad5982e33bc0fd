/* A set of CPUs. The C library's cpu_set_t stops at 1,024, and the kernel refuses it on a host that
 * could have more. This holds as many as Linux can be built for. */
#pragma once

#include "base/base.h"

#include <sched.h>

enum { CPU_LIMIT = 8192 };

struct cpus {
    cpu_set_t sets[CPU_LIMIT / CPU_SETSIZE];
};

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
    return CPU_ISSET_S(cpu, sizeof *cpus, cpus->sets);
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
    CPU_SET_S(cpu, sizeof *cpus, cpus->sets);
}

static inline void cpus_add_all(struct cpus *cpus, const struct cpus *more)
{
    CPU_OR_S(sizeof *cpus, cpus->sets, cpus->sets, more->sets);
}

static inline void cpus_keep_only(struct cpus *cpus, const struct cpus *among)
{
    CPU_AND_S(sizeof *cpus, cpus->sets, cpus->sets, among->sets);
}

static inline int cpus_count(const struct cpus *cpus)
{
    return CPU_COUNT_S(sizeof *cpus, cpus->sets);
}

/* Empty if the kernel does not say. */
static inline void cpus_of_this_thread(struct cpus *cpus)
{
    *cpus = (struct cpus){0};
    sched_getaffinity(0, sizeof *cpus, cpus->sets);
}

static inline void cpus_bind_this_thread(const struct cpus *cpus)
{
    sched_setaffinity(0, sizeof *cpus, cpus->sets);
}
