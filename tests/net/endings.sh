#!/bin/bash
# How jobs over TCP on one host end when something goes wrong: with one message that says what.
set -u
export WEIR_TRANSPORT=tcp

# expect RANKS FAULT PATTERN
expect() {
    local said
    if said=$("$WEIR_PREFIX/bin/mpiexec" -n "$1" "$TEST_PROGRAMS/faults" "$2" 2>&1) ||
        ! grep -Eq "$3" <<<"$said" || (($(grep -c 'lost rank' <<<"$said") > 1)); then
        printf '%s: expected a failure that says "%s", but got:\n%s\n' "$2" "$3" "$said"
        exit 1
    fi
}

expect 4 killed 'rank 1 .*(KILL|signal 9)'
expect 4 vanished "lost rank 1 on $(uname -n): "
expect 2 severed 'lost rank 1 on '
expect 8 descriptors 'out of file descriptors: the limit is 77 \(ulimit -n\)'
WEIR_INTERFACE=nosuch0 expect 2 killed 'WEIR_INTERFACE is "nosuch0".* lo \(127.0.0.1/8\)'
WEIR_INTERFACE=127.0.0.0/33 expect 2 killed 'WEIR_INTERFACE is "127.0.0.0/33"'
