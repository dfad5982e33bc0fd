/* Where on its host a rank runs. It is read from the kernel once, when MPI starts, because loading
 * hwloc in every rank would take longer than all the rest of starting. */
#pragma once

#include "base/base.h"

enum { DOMAIN_SOCKET, DOMAIN_NUMA_NODE, DOMAIN_CACHE, DOMAIN_PARTS };

/* Each part is a number, or -1 if the rank is not bound within one. */
struct domain {
    int32_t parts[DOMAIN_PARTS];
};

/* Lets the other ranks of this host know ours. */
void domain_publish(void);

/* Of a rank of this host. It waits until that rank has started MPI. */
struct domain domain_of(int process);
