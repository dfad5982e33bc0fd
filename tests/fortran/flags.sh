#!/bin/bash
# Under the flags that change gfortran's kinds or names, and where gfortran has a fault, a
# program is right or does not compile.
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

# gfortran would move the array itself here, so mpifort refuses the call and leaves no object.
cat >whole.f90 <<'END'
subroutine receive(cloud)
    use mpi_f08
    complex, allocatable :: cloud(:)
    type(MPI_Request) :: request
    call MPI_Irecv(cloud%im, 1, MPI_REAL, 0, 0, MPI_COMM_SELF, request)
end subroutine
END
sed 's/complex,/type pair\nreal re, im\nend type\ntype(pair),/' whole.f90 >typed.f90
for source in whole typed; do
    expect 1 'Write cloud\(:\)%component' mpifort -c $source.f90
    [ ! -e $source.o ] || fail "$source.o was left"
    sed -i 's/cloud%im/cloud(:)%im/' $source.f90
    mpifort -pipe -c $source.f90
    expect 0 receive_ nm $source.o
done
mpifort "$here/components.f90" "$here/check.f90"
