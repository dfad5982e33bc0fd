#!/bin/bash
# Every survivor of finalizing.c gets through MPI_Finalize, and mpiexec exits with 0.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

for transport in shm tcp; do
    WEIR_TRANSPORT=$transport WEIR_INTERFACE=lo \
        "$WEIR_PREFIX/bin/mpiexec" --with-ft ulfm -n 5 "$TEST_PROGRAMS/finalizing" >said
    [ "$(grep -c 'has finalized' said)" = 3 ] || fail "over $transport: $(cat said)"
done
