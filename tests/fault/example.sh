#!/bin/bash
# The solver of examples/resilient.c loses ranks, and gives the serial answer.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

# solves RANKS_AT_THE_END ARGUMENT...
solves() {
    expect 0 "ending on $1 ranks: identical" \
        "$WEIR_PREFIX/bin/mpiexec" --with-ft ulfm -n 5 "$WEIR_PREFIX/examples/resilient" "${@:2}"
}

solves 2 --kill 0:120 --kill 2:recovery --kill 4:700
solves 3 --kill 1:310 --kill 2:310 # neighbours, so both copies of a band may be lost
solves 5 --replace --kill 0:120 --kill 2:recovery --kill 4:700
