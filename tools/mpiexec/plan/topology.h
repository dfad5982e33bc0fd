/* The parts of this machine, from hwloc. Discovering them takes longer than starting a small job,
 * so it is done only when it matters. */
#pragma once

#include "base/cpus.h"

enum machine_level {
    LEVEL_NONE,
    LEVEL_CPU, /* hardware threads in the kernel's order, which needs no hwloc */
    LEVEL_THREAD,
    LEVEL_CORE,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_NUMA,
    LEVEL_SOCKET,
    LEVEL_COUNT,
};

/* The parts of one level, in the topology's order, cut down to some CPUs. None is empty. */
struct machine_parts {
    struct cpus *cpus;
    int count, room;
};

void machine_parts_add(struct machine_parts *parts, const struct cpus *cpus);

enum machine_level machine_level_named(const char *name); /* LEVEL_NONE if there is none */
const char *machine_level_name(enum machine_level level);

/* False if there is no hwloc to ask. */
bool machine_parts_find(enum machine_level level, const struct cpus *among,
                        struct machine_parts *parts);

/* The same, but ends the process with a message unless it finds at least one. */
void machine_parts_require(enum machine_level level, const struct cpus *among,
                           struct machine_parts *parts);
