#!/bin/bash
# mpifort has gfortran start each of its stages through this, to refuse a call that it miscompiles.
#
# Given `cloud%mass` for a bind(C) procedure, where `cloud` is allocatable or a pointer, gfortran 12
# to 16 moves `cloud` itself to the address of that component. Its tree dump shows the assignment.
set -uo pipefail
[[ ${1##*/} == f951 && $* != *-fdump-* ]] || exec "$@"

exec 3>&1 # under -pipe, the assembly goes there
"$@" -fdump-tree-original=/dev/fd/4 4>&1 >&3 | awk -v file="$2" '
    /->version = 1;/ && moved { suspect = moved }
    { moved = "" }
    $1 ~ /(\.|->)data$/ && $1 !~ /^(parm|atmp)\./ && $2 == "=" && /&/ && index($0, $1 ")") {
        moved = $1
        sub(/(\.|->)data$/, "", moved)
    }
    /&cfi\.[0-9]+[,)]/ && !/ = / && $1 !~ /^\(/ {
        if (suspect && $1 ~ /^p?mpi_/) {
            printf "weir: %s: gfortran miscompiles a buffer of the form %s%%component in a call " \
                "of %s. Write %s(:)%%component instead.\n", file, suspect, $1, suspect
            found = 1
        }
        suspect = ""
    }
    END { exit found }' >&2
