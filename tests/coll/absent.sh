#!/bin/bash
# The deadlock report names the rank that a collective in shared memory waits for.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

expect 1 'cycle: rank 0 -> 2 -> 0' "$WEIR_PREFIX/bin/mpiexec" -n 3 "$TEST_PROGRAMS/absent"
expect 1 'cycle: rank 0 -> 2 -> 0' "$WEIR_PREFIX/bin/mpiexec" -n 3 "$TEST_PROGRAMS/absent" nonblocking
