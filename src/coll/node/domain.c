#include "coll/node/domain.h"

#include "base/cpus.h"
#include "boot/boot.h"
#include "engine/death.h"
#include "engine/engine.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define KEY "domain"
enum { PATH_BYTES = 96 };

static int cpu_path(char path[PATH_BYTES], int cpu, const char *name)
{
    return snprintf(path, PATH_BYTES, "/sys/devices/system/cpu/cpu%d/%s", cpu, name);
}

/* The number that one of a CPU's files begins with, or -1. */
static int32_t number_in(int cpu, const char *name)
{
    char path[PATH_BYTES], text[16];
    cpu_path(path, cpu, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    int32_t number = fgets(text, sizeof text, file) ? (int32_t)strtol(text, NULL, 10) : -1;
    (void)fclose(file);
    return number;
}

static int32_t numa_node_of(int cpu)
{
    char pattern[PATH_BYTES];
    int length = cpu_path(pattern, cpu, "node*");
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return -1;
    int32_t number = (int32_t)strtol(found.gl_pathv[0] + length - 1, NULL, 10);
    globfree(&found);
    return number;
}

static struct domain domain_of_cpu(int cpu)
{
    return (struct domain){{[DOMAIN_SOCKET] = number_in(cpu, "topology/physical_package_id"),
                            [DOMAIN_NUMA_NODE] = numa_node_of(cpu),
                            [DOMAIN_CACHE] = number_in(cpu, "cache/index3/shared_cpu_list")}};
}

/* What the first and the last CPU of the binding have in common. */
void domain_publish(void)
{
    struct cpus cpus;
    cpus_of_this_thread(&cpus);
    int first = 0, last = CPU_LIMIT - 1;
    while (first < last && !cpus_has(&cpus, first))
        first++;
    while (last > first && !cpus_has(&cpus, last))
        last--;
    struct domain domain = domain_of_cpu(first);
    struct domain other = last == first ? domain : domain_of_cpu(last);
    for (int part = 0; part < DOMAIN_PARTS; part++)
        if (domain.parts[part] != other.parts[part])
            domain.parts[part] = -1;
    boot_publish(KEY, &domain, sizeof domain);
}

struct domain_wait {
    struct wait wait;
    int process;
    struct domain domain;
};

static bool is_published(struct wait *wait)
{
    struct domain_wait *waiting = CONTAINER_OF(wait, struct domain_wait, wait);
    return boot_lookup(waiting->process, KEY, &waiting->domain, sizeof waiting->domain) > 0 ||
           process_has_died(waiting->process);
}

static void publisher(struct wait *wait, struct blocker *blocker)
{
    blocker->cause = CAUSE_STRAGGLER;
    blocker->peer = CONTAINER_OF(wait, struct domain_wait, wait)->process;
}

struct domain domain_of(int process)
{
    struct domain_wait waiting = {
        .wait = {.done = is_published, .blocker = publisher, .unannounced = true},
        .process = process};
    engine_wait(&waiting.wait);
    return waiting.domain;
}
