weir_mpi_test(layouts RANKS 1 3)
weir_mpi_test(atomics RANKS 1 3 8)
weir_mpi_test(epochs RANKS 1 2 3 8)
weir_mpi_test(locks RANKS 3 8)
weir_mpi_test(shared RANKS 1 3)
weir_mpi_test(errors RANKS 1 2)
weir_mpi_test(busy_target RANKS 2 ENV WEIR_PROGRESS=auto)
weir_mpi_test(bounded RANKS 3)
weir_mpi_test(threads RANKS 2 LABELS threads)
weir_mpi_test(memory RANKS 1)
weir_mpi_test(many RANKS 3)
weir_mpi_test(left RANKS 3 ENV WEIR_TRANSPORT=shm)
weir_mpi_test(jobs RANKS 2 ENV WEIR_INTERFACE=lo)
weir_mpi_test(deaths RANKS 9 ENV WEIR_FAULT_TOLERANCE=on)
# With fault tolerance, locks and the memory of windows are kept in other ways.
weir_mpi_test(tolerant_locks SOURCE locks.c RANKS 3 ENV WEIR_FAULT_TOLERANCE=on)
weir_mpi_test(tolerant_many SOURCE many.c RANKS 3 ENV WEIR_FAULT_TOLERANCE=on)
weir_unit_test(wire)

# This one looks inside a window, so it is linked with the library's objects.
function(rma_inside_test name)
  weir_test_arguments(${ARGN})
  weir_test_executable(test_rma_${name} ${name} weir_archive weir_headers_standard weir_optional)
  weir_test_register(rma.${name} mpi
    ${CMAKE_CROSSCOMPILING_EMULATOR} ${WEIR_PREFIX}/bin/mpiexec -n ${test_RANKS}
    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:test_rma_${name}>)
endfunction()
rma_inside_test(fairness RANKS 5)
