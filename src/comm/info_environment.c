/* The contents of MPI_INFO_ENV. They are gathered when asked for, so MPI_Init pays nothing. */
#include "boot/boot.h"
#include "comm/errhandler.h"
#include "comm/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The first argument is the command; the others are joined by spaces, as far as they fit. */
static void argument_add(struct info *info, int position, const char *argument)
{
    char text[MPI_MAX_INFO_VAL];
    if (position <= 1)
        snprintf(text, sizeof text, "%s", argument);
    else if (snprintf(text, sizeof text, "%s %s", info_get(info, "argv"), argument) < 0)
        return;
    info_set(info, position == 0 ? "command" : "argv", text);
}

static void own_arguments_add(struct info *info)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    char *argument = NULL;
    size_t room = 0;
    for (int position = 0; getdelim(&argument, &room, '\0', file) > 0; position++)
        argument_add(info, position, argument);
    free(argument);
    fclose(file);
}

void info_describe_process(struct info *info, int count, char *const *arguments)
{
    if (!arguments)
        own_arguments_add(info);
    for (int i = 0; arguments && i < count && arguments[i]; i++)
        argument_add(info, i, arguments[i]);
    struct utsname system;
    if (uname(&system) == 0) {
        info_set(info, "host", system.nodename);
        info_set(info, "arch", system.machine);
    }
    char directory[MPI_MAX_INFO_VAL];
    if (getcwd(directory, sizeof directory))
        info_set(info, "wdir", directory);
    const char *errhandler;
    errhandler_initial(&errhandler);
    info_set(info, "mpi_initial_errhandler", errhandler);
    info_set_memory_kinds(info, NULL);
}

struct info *info_environment(void)
{
    static struct info environment;
    if (environment.count == 0)
        info_describe_process(&environment, 0, NULL);
    if (job.size > 0) /* it is unknown until MPI has started */
        info_set_integer(&environment, "maxprocs", job.size);
    return &environment;
}
