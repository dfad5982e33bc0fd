#!/bin/bash
# --check names a collective whose send buffer changed before it completed.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

expect 1 'send buffer of MPI_Ineighbor_alltoall at .* changed before' \
    "$WEIR_PREFIX/bin/mpiexec" -n 2 --check "$TEST_PROGRAMS/early_reuse" once
