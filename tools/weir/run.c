/* weir run: starts a program with Weir in the place of its own MPI, under any launcher. */
#include "../mpiexec/replace_mpi.h"
#include "commands.h"

#include "base/error.h"
#include "base/settings_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: srun -n RANKS weir run PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs a program that was built with MPICH or Open MPI, or for the standard ABI, on Weir.\n"
    "Weir's own mpiexec does this by itself.\n"
    "\n"
    "  --abi ABI   Has no effect: each library is recognised when it is loaded.\n";

int command_run(int argc, char **argv)
{
    const char *abi = NULL;
    for (argv++, argc--; argc > 0 && **argv == '-'; argv++, argc--) {
        if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0) {
            fputs(usage, stdout);
            return 0;
        }
        if (strncmp(*argv, "--abi=", strlen("--abi=")) == 0) {
            abi = *argv + strlen("--abi=");
        } else if (strcmp(*argv, "--abi") == 0 && argc > 1) {
            abi = *++argv, argc--;
        } else if (strcmp(*argv, "--") != 0) {
            warn("run: cannot use the option %s; the launcher's options go before `weir run`",
                 *argv);
            return 2;
        }
    }
    if (argc == 0) {
        fputs(usage, stderr);
        return 2;
    }
    if (abi && !text_among(abi, "mpich openmpi standard")) {
        warn("run: --abi is '%s', but must be mpich, openmpi or standard", abi);
        return 2;
    }
    environ = replace_mpi_environment(environ);
    execvp(*argv, argv);
    int cause = errno;
    warn("cannot run %s: %s", *argv, strerror(cause));
    return cause == ENOENT ? 127 : 126;
}
