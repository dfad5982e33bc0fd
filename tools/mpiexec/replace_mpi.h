/* The variables that put Weir in the place of a program's own MPI. `weir run` sets them too. */
#pragma once

#include <stdbool.h>

/* Returns a new array, for execve(), of the entries of `environment` and those variables. Call it
 * on the host where the program will run, after the user's own variables have been added. */
char **replace_mpi_environment(char *const *environment);

/* Whether a "NAME=value" entry is one of ours that only stops another MPI. A launcher that
 * translates other libraries' variables should pass over it. */
bool replace_mpi_is_guard(const char *entry);

/* A copy of the environment without what an enclosing mpiexec or `weir run` has put there. */
char **replace_mpi_undo(char *const *environment);
