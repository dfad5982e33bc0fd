/* Where this thread may run, in hwloc's terms. hwloc is loaded only when a program asks; without
 * it, the host is the only level known. */
#pragma once

#include "base/base.h"

enum { HARDWARE_LEVELS = 9 };

/* From the host down to a hardware thread. */
struct hardware_level {
    const char *name; /* such as "hwloc://Core" */
    bool present;
    int64_t instance; /* the same for ranks that are confined to the same one; otherwise -1 */
};

/* The host's instance. Jobs share no memory, so each has its own number for a host. */
int64_t hardware_host(void);

void hardware_locate(struct hardware_level levels[HARDWARE_LEVELS]);

/* Such as "Core". */
static inline const char *hardware_short_name(const struct hardware_level *level)
{
    return level->name + sizeof "hwloc://" - 1;
}
