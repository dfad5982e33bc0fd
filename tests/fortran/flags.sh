#!/bin/bash
# Under the flags that change gfortran's kinds or names, a program is right or does not compile.
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/support/check.sh
. "$here/../support/check.sh"
PATH=$WEIR_PREFIX/bin:$PATH

for flag in -fno-underscoring -fsecond-underscore '-fdefault-real-8 -fdefault-double-8'; do
    # shellcheck disable=SC2086 # there may be two flags
    mpifort -w $flag "$here/include_file.f" "$here/check.f90"
    mpiexec -n 2 ./a.out
done

for flag in -fdefault-integer-8 -finteger-4-integer-8; do
    expect 1 'weir_needs_4_byte_default_integers' mpifort $flag -c "$here/include_file.f"
    expect 1 'Type mismatch' mpifort $flag -c "$here/module.f90"
    expect 1 'no specific subroutine' mpifort $flag -c "$here/sections.f90"
done
