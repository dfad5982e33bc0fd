#include "boot/cpu_quota.h"

#include "base/settings_text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads a file's first number, and its second if `second` is given. "max" reads as 0. */
static long long read_numbers(const char *folder, const char *name, long long *second)
{
    char *path = text_printf("%s/%s", folder, name), text[64] = "", *rest;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (file < 0)
        return 0;
    ssize_t bytes = read(file, text, sizeof text - 1);
    close(file);
    long long first = strtoll(text, &rest, 10);
    if (second)
        *second = strtoll(rest, NULL, 10);
    return bytes > 0 ? first : 0;
}

static int quota_in(const char *folder, bool version_1)
{
    long long period = 0;
    long long quota = read_numbers(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", &period);
    if (version_1 && quota > 0)
        period = read_numbers(folder, "cpu.cfs_period_us", NULL);
    return quota > 0 && period > 0 ? (int)MIN(MAX(quota / period, 1), INT_MAX) : INT_MAX;
}

/* In a container the root may itself be the process's cgroup, with no such path below it. */
static int quota_along(const char *root, bool version_1, const char *path)
{
    char *folder = text_printf("%s%s%s", root, version_1 ? "/cpu" : "", path[1] ? path : "");
    char *top = folder + strlen(root) + (version_1 ? strlen("/cpu") : 0);
    int least = quota_in(folder, version_1);
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        int quota = quota_in(folder, version_1);
        least = MIN(least, quota);
    }
    free(folder);
    return least;
}

static bool names_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

int cpu_quota_read(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT_MAX;
    int least = INT_MAX;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        char *path = text_trim(line); /* after "number:controllers:" */
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (path && *path == '/' && (!*controllers || names_cpu(controllers))) {
            int quota = quota_along(root, *controllers, path);
            least = MIN(least, quota);
        }
    }
    free(line);
    fclose(file);
    return least;
}
