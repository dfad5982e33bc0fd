set(auto WEIR_PROGRESS=auto)
weir_mpi_test(away RANKS 2 ENV ${auto} LABELS threads)
weir_mpi_test(away_pipelined SOURCE away.c RANKS 2 ENV ${auto} WEIR_BULK=pipelined)
weir_mpi_test(away_held SOURCE away.c RANKS 2 ENV ${auto} WEIR_EARLY_BUDGET=0)
foreach(mode start wait)
  weir_mpi_test(${mode}_mode SOURCE where_work_happens.c RANKS 2 ARGS ${mode}
    ENV WEIR_PROGRESS=${mode} WEIR_EAGER_LIMIT=2MB WEIR_EARLY_BUDGET=64M)
endforeach()
weir_mpi_test(invisible RANKS 1 2 ENV ${auto})
weir_mpi_test(threads RANKS 1 2 3 LABELS threads)
weir_mpi_test(sleepers RANKS 2 ENV ${auto} LABELS threads)

# These are linked with the library's objects, to reach its hooks.
function(hooked_test name)
  weir_test_arguments(${ARGN}
    ENV ${auto} WEIR_TRANSPORT=shm WEIR_EAGER_LIMIT=64K WEIR_EARLY_BUDGET=64M)
  set(program test_progress_${name})
  weir_test_executable(${program} ${name} weir_archive weir_headers_standard weir_optional)
  weir_test_label_target(${program})
  weir_test_register(progress.${name} unit ${WEIR_PREFIX}/bin/mpiexec -n 2 $<TARGET_FILE:${program}>)
endfunction()
hooked_test(races LABELS threads)
hooked_test(slow_waking)
# Other tests on the same cores would make it sleep for their own reasons.
set_tests_properties(progress.slow_waking PROPERTIES RUN_SERIAL TRUE)
