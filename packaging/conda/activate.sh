# shellcheck shell=sh
# Weir's mpiexec and wrappers come before those of any other MPI in the environment.
export PATH="$CONDA_PREFIX/opt/weir/bin:$PATH"
