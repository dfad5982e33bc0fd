#!/bin/bash
# The compiler wrappers answer what build systems ask, and add only the flags that a step needs.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"
PATH=$WEIR_PREFIX/bin:$PATH

expect 0 '^cc -I\S+/include -L\S+/lib -Wl,-rpath,\S+/lib -lmpi_abi' mpicc -show
expect 0 '^c\+\+ -I\S+ a.cpp -o a -L.* -lmpi_abi' mpicxx --showme a.cpp -o a
expect 0 '^cc -I\S+ -c a.c$' mpicc -show -c a.c
expect 0 '^cc -I\S+$' mpicc -compile-info
expect 0 '^cc .* -lmpi_abi' mpicc -link_info
expect 0 '^-I\S+/include$' mpicc -showme:compile
expect 0 '^-L.* -lmpi_abi' mpicc --showme:link
expect 0 '^Weir [0-9]+\.[0-9]+\.[0-9]+$' mpicc --showme:version
expect 0 '^ccache clang -I' env WEIR_CC='ccache clang' mpicc -show
expect 0 '^clang -I' env OMPI_CC=clang mpicc --show
expect 0 '^clang\+\+ -I' env MPICH_CXX=clang++ mpicxx -show
expect 0 '^ccache gcc -I\S+ -c a.c$' env WEIR_CC=clang mpicc -show -c a.c '-cc=ccache gcc'
expect 0 '^g\+\+$' mpicxx --showme:command -cxx=g++
expect 0 '^-L.* -lmpi_abi' mpicc -show-link-info
expect 2 'has no --showme:all' mpicc --showme:all
expect 0 'version' mpicc -v
expect 0 'WEIR_CXX' mpicxx --help

# The header suits old and strict compilers, of both languages.
printf '#include <mpi.h>\nint main(void) { return MPI_COMM_WORLD == MPI_COMM_NULL; }\n' >'a b.c'
mpicc -std=c89 -pedantic -Wall -Wextra -Werror -c 'a b.c'
mpicxx -xc++ -std=c++98 -pedantic -Wall -Wextra -Werror -c 'a b.c'
