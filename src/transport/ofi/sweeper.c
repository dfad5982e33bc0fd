#include "transport/ofi/sweeper.h"

#include "base/settings_text.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The outer shell exits at once, so that the program has no child that it does not know of. The
 * inner one reads a pipe that only we can write to. It keeps our standard error, so that a launcher
 * that waits for the end of the output also waits for it. */
static char script[] = "exec 3<&0; (read -r line <&3; exec rm -f -- \"$0\") &";

int sweeper_start(const char *address)
{
    const char *name = strstr(address, "://");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -errno;
    char *path = text_printf("/dev/shm/%s", name ? name + strlen("://") : address);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID); /* the job's group may be killed */
    pid_t shell;
    int error = posix_spawn(&shell, "/bin/sh", &actions, &attributes,
                            (char *[]){"sh", "-c", script, path, NULL}, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(path);
    close(ends[0]);
    if (error)
        close(ends[1]);
    else
        waitpid(shell, NULL, 0);
    return -error;
}
