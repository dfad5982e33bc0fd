#!/bin/bash
# mpiexec and `weir run` replace a program's MPI however the program finds it, and refuse what they
# cannot run.
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/support/check.sh
. "$here/../support/check.sh"
PATH=$WEIR_PREFIX/bin:$PWD:$PATH

# build NAME ABI SONAME: a program and a plug-in, bound by an RPATH to an MPI that only ever fails.
build() {
    {
        printf 'int %s(void) { __builtin_exit(9); }\n' {P,}MPI_{Init,Get_library_version} \
            MPI_{Comm_rank,Allreduce,Finalize}
        echo 'char ompi_mpi_comm_world[512], ompi_mpi_int[512], ompi_mpi_op_sum[2048];'
    } | cc -shared -fPIC -xc - -Wl,-soname,"$3" -o "$3"
    local flags=(-I"$WEIR_PREFIX/include/$2" "$here/version.c" "$3" "-Wl,--disable-new-dtags,-rpath,$PWD")
    cc "${flags[@]}" -o "$1"
    cc -shared -fPIC "${flags[@]}" -o "$1.so"
}
build conda mpich libmpi.so.12
build debian mpich libmpich.so.12
build openmpi openmpi libmpi.so.40
build standard . libmpi_abi.so.1
build ancient openmpi libmpi.so.20
cc "$here/load.c" -ldl -o load

for program in conda debian openmpi standard; do
    expect 9 '' mpiexec -n 2 --keep-mpi $program
    expect 0 'sum 3 on Weir' mpiexec -n 3 $program
    expect 0 'sum 1 on Weir' mpiexec -n 2 sh -c "load ./$program.so"
    expect 0 'sum 1 on Weir' mpiexec -n 2 --keep-mpi weir run $program
done
expect 0 'sum 0 on Weir' weir run --abi standard -- load ./standard.so
expect 0 'sum 3 on Weir' mpiexec -n 1 conda : -n 1 openmpi : -n 1 standard

# An interpreter may open the library first, by its path or by the link that has no version.
ln -s libmpi.so.40 libmpi.so
expect 0 'sum 1 on Weir' mpiexec -n 2 load "$PWD/libmpi.so.40" ./openmpi.so
LD_LIBRARY_PATH=$PWD expect 0 'sum 1 on Weir' mpiexec -n 2 load libmpi.so ./openmpi.so

# A profiler stays in front, whether it is preloaded or linked.
cc -shared -fPIC -xc - -o libprofiler.so <<'END'
int puts(const char *), PMPI_Init(int *, char ***);
int MPI_Init(int *count, char ***words) { return puts("profiled"), PMPI_Init(count, words); }
END
cc -I"$WEIR_PREFIX/include/openmpi" "$here/version.c" ./libprofiler.so libmpi.so.40 -o profiled
expect 0 '^profiled$' mpiexec -n 2 profiled
expect 0 '^profiled$' mpiexec -n 2 -genv LD_PRELOAD "$PWD/libprofiler.so" openmpi

expect 1 'needs .*libmpi.so.20, .* no library of that ABI' mpiexec -n 2 ancient
expect 1 "parts for MPICH's ABI and parts for Open MPI's" weir run load ./conda.so ./openmpi.so
expect 127 'cannot run absent: No such file' weir run absent
expect 2 'must be mpich, openmpi or standard' weir run --abi lam conda
expect 2 'go before' weir run -n 2 conda
expect 2 Usage weir run
