#!/bin/bash
# Installs Weir, moves the copy, and has one build system find it and build a small project.
project=$(realpath "$(dirname "$0")/project")
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
needs "$1"

DESTDIR=$PWD/staged cmake --install "$WEIR_PREFIX" --prefix /opt/weir >/dev/null
mv staged/opt/weir moved
[ -e moved/share/doc/weir/docs/switching.md ] || fail "the manual was not installed"
PATH=$PWD/moved/bin:$PATH
programs=(sum_c sum_cxx)
fortran=false
if [ -e moved/bin/mpifort ]; then
    fortran=true
    programs+=(sum_fortran)
fi
mkdir out

case $1 in
cmake)
    cmake -S "$project" -B out -DWITH_FORTRAN=$fortran
    cmake --build out
    ;;
meson)
    # Meson would take another MPI's pkg-config file before it tried our wrappers.
    PKG_CONFIG_LIBDIR=$PWD/out meson setup out "$project"
    meson compile -C out
    ;;
pkg-config)
    export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
    pkg-config --cflags --libs weir | xargs cc "$project/sum.c" -o out/sum_c
    pkg-config --cflags --libs mpi-cxx | xargs c++ "$project/sum.cpp" -o out/sum_cxx
    if $fortran; then
        pkg-config --cflags --libs mpi-fort | xargs gfortran "$project/sum.f90" -o out/sum_fortran
    fi
    ;;
make)
    cp "$project/sum.c" out/sum_c.c
    cp "$project/sum.c" out/sum_cxx.cpp
    make -C out CC=mpicc CXX=mpicxx sum_c sum_cxx
    if $fortran; then
        mpifort "$project/sum.f90" -o out/sum_fortran
    fi
    ;;
esac

for program in "${programs[@]}"; do
    expect 0 "$PWD/moved/.*libmpi_abi" ldd "out/$program"
    expect 0 'sum 1 on Weir' mpiexec -n 2 "out/$program"
done
