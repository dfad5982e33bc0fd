#include "boot/ancestors.h"

#include "base/settings_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first line of /proc/PID/NAME that contains `wanted`, or NULL. The caller frees it. */
static char *find_line(long pid, const char *name, const char *wanted)
{
    char *path = text_printf("/proc/%ld/%s", pid, name), *line = NULL;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return NULL;
    bool found = false;
    for (size_t room = 0; !found && getline(&line, &room, file) > 0;)
        found = strstr(line, wanted);
    fclose(file);
    if (found)
        return line;
    free(line);
    return NULL;
}

static long parent_of(long pid)
{
    char *line = find_line(pid, "status", "PPid:\t");
    long parent = line ? strtol(strchr(line, '\t'), NULL, 10) : 0;
    free(line);
    return parent;
}

char *ancestors_find_library(const char *soname)
{
    char *wanted = text_printf("/%s", soname), *line = NULL;
    for (long pid = getppid(); pid > 0 && !line; pid = parent_of(pid))
        line = find_line(pid, "maps", wanted);
    char *path = line ? text_printf("%s", text_trim(strchr(line, '/'))) : NULL;
    free(line);
    free(wanted);
    return path;
}
