#include "topology.h"

#include "base/error.h"
#include "base/settings_text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *others, *in_hwloc;
} levels[LEVEL_COUNT] = {
    [LEVEL_NONE] = {"none", "", ""},
    [LEVEL_CPU] = {"rr", "", ""},
    [LEVEL_THREAD] = {"hwthread", "hwthreads thread threads pu", "pu"},
    [LEVEL_CORE] = {"core", "cores", "core"},
    [LEVEL_L1] = {"l1cache", "l1dcache l1ucache l1", "l1cache"},
    [LEVEL_L2] = {"l2cache", "l2dcache l2ucache l2", "l2cache"},
    [LEVEL_L3] = {"l3cache", "l3dcache l3ucache l3", "l3cache"},
    [LEVEL_NUMA] = {"numa", "", "numa"},
    [LEVEL_SOCKET] = {"socket", "sockets package", "package"},
};

enum machine_level machine_level_named(const char *name)
{
    for (enum machine_level level = LEVEL_CPU; level < LEVEL_COUNT; level++)
        if (text_among(name, levels[level].name) || text_among(name, levels[level].others))
            return level;
    return LEVEL_NONE;
}

const char *machine_level_name(enum machine_level level)
{
    return levels[level].name;
}

void machine_parts_add(struct machine_parts *parts, const struct cpus *cpus)
{
    if (parts->count == parts->room) {
        parts->room = 2 * parts->room + 4;
        parts->cpus = memory_resize(parts->cpus, (size_t)parts->room * sizeof *cpus);
    }
    parts->cpus[parts->count++] = *cpus;
}

#ifdef HAVE_HWLOC
#include <hwloc.h>

static void *library;

#define HWLOC(name) (__extension__(__typeof__(hwloc_##name) *) dlsym(library, "hwloc_" #name))

static hwloc_topology_t load_topology(bool with_caches)
{
    /* The plug-ins are for devices, and take long to load. */
    bool has_plugins = getenv("HWLOC_PLUGINS_PATH");
    setenv("HWLOC_PLUGINS_PATH", "", false);
    library = dlopen("libhwloc.so.15", RTLD_LAZY);
    hwloc_topology_t topology;
    bool loaded = library && HWLOC(topology_init)(&topology) == 0;
    if (!has_plugins)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (!loaded)
        return NULL;
    /* That component would visit every CPU, to learn what Linux tells anyway. */
    HWLOC(topology_set_components)(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (!with_caches)
        HWLOC(topology_set_cache_types_filter)(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    return HWLOC(topology_load)(topology) == 0 ? topology : NULL;
}

static bool ask_hwloc(enum machine_level level, const struct cpus *among,
                      struct machine_parts *parts)
{
    static hwloc_topology_t topologies[2];
    bool is_cache = level >= LEVEL_L1 && level <= LEVEL_L3;
    if (!topologies[is_cache])
        topologies[is_cache] = load_topology(is_cache);
    hwloc_topology_t topology = topologies[is_cache];
    hwloc_obj_type_t type;
    if (!topology || HWLOC(type_sscanf)(levels[level].in_hwloc, &type, NULL, 0) != 0)
        return false;
    __typeof__(hwloc_bitmap_next) *next_cpu = HWLOC(bitmap_next);
    hwloc_obj_t part = HWLOC(get_obj_by_depth)(topology, HWLOC(get_type_depth)(topology, type), 0);
    for (; part; part = part->next_cousin) {
        struct cpus cpus = {0};
        for (int cpu = next_cpu(part->cpuset, -1); cpu >= 0; cpu = next_cpu(part->cpuset, cpu))
            if (cpus_has(among, cpu))
                cpus_add(&cpus, cpu);
        if (cpus_count(&cpus))
            machine_parts_add(parts, &cpus);
    }
    return true;
}
#else
static bool ask_hwloc(enum machine_level level, const struct cpus *among,
                      struct machine_parts *parts)
{
    (void)level, (void)among, (void)parts;
    return false;
}
#endif

bool machine_parts_find(enum machine_level level, const struct cpus *among,
                        struct machine_parts *parts)
{
    parts->count = 0;
    if (level != LEVEL_CPU)
        return ask_hwloc(level, among, parts);
    for (int cpu = 0, count = cpus_count(among); parts->count < count; cpu++) {
        if (cpus_has(among, cpu)) {
            struct cpus one = {0};
            cpus_add(&one, cpu);
            machine_parts_add(parts, &one);
        }
    }
    return true;
}

void machine_parts_require(enum machine_level level, const struct cpus *among,
                           struct machine_parts *parts)
{
    if (!machine_parts_find(level, among, parts))
        fatal("placing ranks by %s needs hwloc: install libhwloc15, and libhwloc-dev to build Weir",
              levels[level].name);
    if (!parts->count)
        fatal("ranks are to be placed by %s, but hwloc finds none on this host",
              levels[level].name);
}
