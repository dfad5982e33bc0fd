# 18 ranks are more than talk straight to each other, and no power of two.
weir_mpi_test(random SOURCE random.c trial.c RANKS 1 2 3 8 18)
weir_mpi_test(random_checked SOURCE random.c trial.c RANKS 3 ENV WEIR_CHECK=1 TEST_SEED=1)
weir_mpi_test(threads SOURCE threads.c trial.c RANKS 1 3 LABELS threads)
weir_mpi_test(early_reuse SOURCE early_reuse.c trial.c RANKS 2 5 ENV WEIR_CHECK=0)
weir_script_test(early_reuse_checked early_reuse.sh)
weir_mpi_test(bits RANKS 2 3 11)
weir_mpi_test(barrier RANKS 2 3 10)
weir_mpi_test(forms RANKS 2 3 10 ENV WEIR_CHECK=0)
weir_mpi_test(neighbours)
weir_mpi_test(errors RANKS 2 3 ENV WEIR_CHECK=0)
weir_mpi_test(mismatch RANKS 2 5 ENV WEIR_CHECK=1)
weir_mpi_test(progress RANKS 2 3 ENV WEIR_PROGRESS=auto)
weir_mpi_test(large RANKS 2 TIMEOUT 180)

# These reach into the library, so they link the objects.
function(coll_inside_program name)
  weir_test_arguments(${ARGN})
  weir_test_executable(test_coll_${name} ${name} weir_archive weir_headers_standard)
endfunction()

function(coll_inside_test name)
  weir_test_arguments(${ARGN})
  coll_inside_program(${name} ${ARGN})
  weir_test_register(coll.${name} mpi
    ${CMAKE_CROSSCOMPILING_EMULATOR} ${WEIR_PREFIX}/bin/mpiexec -n ${test_RANKS}
    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:test_coll_${name}> ${test_ARGS})
endfunction()
coll_inside_test(hosts SOURCE hosts.c trial.c RANKS 11 TIMEOUT 180)
# More ranks, and more hosts, than a window or one level of a tree holds.
coll_inside_test(hosts_wide SOURCE hosts.c trial.c RANKS 38 ARGS 30 TIMEOUT 180)
coll_inside_test(scale RANKS 1 ENV WEIR_CHECK=0)
coll_inside_test(split_windows SOURCE split_windows.c trial.c RANKS 10)
coll_inside_test(arenas SOURCE arenas.c trial.c RANKS 11 TIMEOUT 180)
coll_inside_test(arena_counts RANKS 128 TIMEOUT 180 LABELS large)
coll_inside_program(domains SOURCE domains.c trial.c)

weir_mpi_program(absent)
weir_script_test(absent absent.sh)
