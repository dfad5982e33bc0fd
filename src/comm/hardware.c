#include "comm/hardware.h"

#include "boot/boot.h"
#include "engine/lock.h"

int64_t hardware_host(void)
{
    uint64_t mixed = boot_job_id() * UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)((mixed ^ (uint64_t)boot_host_of(job.rank) << 32) & INT64_MAX);
}

#ifdef HAVE_HWLOC
#include <dlfcn.h>
#include <hwloc.h>
#include <pthread.h>

static void *library;
static hwloc_topology_t machine; /* NULL if hwloc is missing or failed */

#define HWLOC(function) ((__typeof__(hwloc_##function) *)dlsym(library, "hwloc_" #function))

static void machine_load(void)
{
    library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
    hwloc_topology_t topology;
    if (!library || HWLOC(topology_init)(&topology) != 0)
        return;
    /* So that ranks in different control groups number the parts alike. */
    HWLOC(topology_set_flags)(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (HWLOC(topology_load)(topology) == 0)
        machine = topology;
    else
        HWLOC(topology_destroy)(topology);
}

static void level_locate(struct hardware_level *level, hwloc_const_cpuset_t binding)
{
    hwloc_obj_type_t type;
    if (HWLOC(type_sscanf)(hardware_short_name(level), &type, NULL, 0) != 0)
        return;
    int depth = HWLOC(get_type_depth)(machine, type), touched = 0;
    for (hwloc_obj_t part = HWLOC(get_obj_by_depth)(machine, depth, 0); part;
         part = part->next_cousin) {
        level->present = true;
        if (HWLOC(bitmap_intersects)(part->cpuset, binding))
            level->instance = touched++ ? -1 : hardware_host() ^ part->logical_index;
    }
}

static void parts_locate(struct hardware_level *levels, int count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    UNLOCKED(pthread_once(&once, machine_load));
    if (!machine)
        return;
    /* This thread's binding, since the helper's is wider. */
    hwloc_cpuset_t binding = HWLOC(bitmap_alloc)();
    if (binding && HWLOC(get_cpubind)(machine, binding, HWLOC_CPUBIND_THREAD) == 0)
        for (int i = 0; i < count; i++)
            level_locate(&levels[i], binding);
    HWLOC(bitmap_free)(binding);
}
#endif

void hardware_locate(struct hardware_level levels[HARDWARE_LEVELS])
{
    static const char *const names[HARDWARE_LEVELS] = {
        "hwloc://Machine", "hwloc://Package", "hwloc://Die",  "hwloc://NUMANode", "hwloc://L3Cache",
        "hwloc://L2Cache", "hwloc://L1Cache", "hwloc://Core", "hwloc://PU"};
    levels[0] = (struct hardware_level){names[0], true, hardware_host()};
    for (int i = 1; i < HARDWARE_LEVELS; i++)
        levels[i] = (struct hardware_level){names[i], false, -1};
#ifdef HAVE_HWLOC
    parts_locate(levels + 1, HARDWARE_LEVELS - 1);
#endif
}
