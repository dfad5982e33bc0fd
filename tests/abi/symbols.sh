#!/bin/bash
# The libraries export what prebuilt programs import beyond the standard's calls, and nothing of
# Weir's insides. They need no library but the C library's own.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
lib=$WEIR_PREFIX/lib

nm -D --defined-only -j "$lib"/mpich/lib{mpi,mpifort}.so.12 >exported
for symbol in MPIR_Dup_fn MPI_UNWEIGHTED MPI_WEIGHTS_EMPTY MPI_T_PVAR_ALL_HANDLES \
    MPI_F_STATUS_IGNORE MPIX_{Isend,Irecv,Waitall}_enqueue MPI_{Comm,Info,Type,File}_{c2f,f2c} \
    mpi_{send,wtime,send_f08ts,init_f08}_ mpipriv{1,2,c}_ mpifcmb{5,9,a}_; do
    grep -qx "$symbol" exported || fail "$symbol is not exported"
done

for name in mpi mpifort mpicxx mpich mpichfort mpichcxx; do
    expect 0 "soname: \[lib$name.so.12\]" readelf -d "$lib/mpich/lib$name.so.12"
done

for name in mpi mpi_cxx mpi_{mpifh,usempi_ignore_tkr,usempif08}{,-gfortran}; do
    expect 0 "soname: \[lib$name.so.40\]" readelf -d "$lib/openmpi/lib$name.so.40"
done

! readelf -d "$lib/libweir_audit.so" | grep NEEDED || fail "the audit library needs another"

for library in "$lib/libmpi_abi.so.1" "$lib/mpich/libmpi.so.12" "$lib/openmpi/libmpi.so.40"; do
    others=$(nm -D --defined-only -j "$library" | grep -Ev '^(P?MPI[XR]?_|weir_fortran_|ompi_|OMPI_C_|_ZN3MPI)' || true)
    [ -z "$others" ] || fail "$library exports $others"
    others=$(readelf -d "$library" | grep NEEDED | grep -Ev 'lib(c|dl|pthread)\.so|ld-linux' || true)
    [ -z "$others" ] || fail "$library needs $others"
done
