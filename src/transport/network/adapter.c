#include "transport/network/adapter.h"

#include "base/settings_text.h"

#include <ctype.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DISTANCE_LOCAL = 10, DISTANCE_UNKNOWN = UINT8_MAX, PORT_ACTIVE = 4 };

/* The number at this position among those that a file begins with, or -1. */
static long number_in(const char *folder, const char *name, int position)
{
    char *path = text_printf("%s/%s", folder, name), word[32] = "", *end;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return -1;
    while (position >= 0 && fscanf(file, "%31s", word) == 1)
        position--;
    fclose(file);
    long number = strtol(word, &end, 10);
    return position < 0 && end > word ? number : -1;
}

static struct adapter adapter_at(const char *folder)
{
    struct adapter adapter = {.distance = DISTANCE_UNKNOWN};
    snprintf(adapter.name, sizeof adapter.name, "%s", strrchr(folder, '/') + 1);
    int node = (int)number_in(folder, "device/numa_node", 0);
    unsigned own_node;
    if (node < 0 || getcpu(NULL, &own_node))
        return adapter;
    char *own = text_printf("/sys/devices/system/node/node%u", own_node);
    long distance = node == (int)own_node ? DISTANCE_LOCAL : number_in(own, "distance", node);
    free(own);
    if (distance >= 0)
        adapter.distance = (uint8_t)distance;
    return adapter;
}

struct adapter adapter_of_interface(const char *interface)
{
    /* An address may have a label, as in eth0:1. */
    char *folder = text_printf("/sys/class/net/%.*s", (int)strcspn(interface, ":"), interface);
    struct adapter adapter = adapter_at(folder);
    long megabits = number_in(folder, "speed", 0);
    adapter.megabits = (uint32_t)MAX(megabits, 0);
    free(folder);
    return adapter;
}

/* Slingshot's adapters list no ports, and count as up. */
static bool read_ports(const char *folder, struct adapter *adapter)
{
    char *pattern = text_printf("%s/ports/*", folder);
    glob_t ports = {0};
    bool up = glob(pattern, 0, NULL, &ports) == GLOB_NOMATCH;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        if (number_in(ports.gl_pathv[i], "state", 0) != PORT_ACTIVE)
            continue;
        long megabits = 1000 * number_in(ports.gl_pathv[i], "rate", 0);
        adapter->megabits = (uint32_t)MAX(megabits, adapter->megabits);
        up = true;
    }
    globfree(&ports);
    free(pattern);
    return up;
}

/* Providers add endings such as "-rdm", but mlx5_1 is not mlx5_10. */
static bool is_named_after(const char *domain, const char *device)
{
    size_t length = strlen(device);
    return strncmp(domain, device, length) == 0 && !isalnum((unsigned char)domain[length]);
}

bool adapter_of_domain(const char *domain, struct adapter *adapter)
{
    glob_t devices = {0};
    glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &devices);
    bool found = false;
    for (size_t i = 0; i < devices.gl_pathc && !found; i++) {
        const char *folder = devices.gl_pathv[i];
        if (domain && !is_named_after(domain, strrchr(folder, '/') + 1))
            continue;
        *adapter = adapter_at(folder);
        found = read_ports(folder, adapter);
    }
    globfree(&devices);
    return found;
}

char *adapter_text(const struct adapter *adapter)
{
    if (!adapter->megabits)
        return text_printf("%s", adapter->name);
    bool whole = adapter->megabits % 1000 == 0;
    return text_printf("%s (%u %cb/s)", adapter->name, adapter->megabits / (whole ? 1000 : 1),
                       whole ? 'G' : 'M');
}
