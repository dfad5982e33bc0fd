foreach(program deadlocks live planted one_delay faulty misuse crashes survivors)
  weir_mpi_program(${program})
  # A call in tail position would be blamed on the caller's line.
  target_compile_options(test_observe_${program} PRIVATE -fno-optimize-sibling-calls)
endforeach()
weir_mpi_program(planted_with_tool
  SOURCE planted.c ${PROJECT_SOURCE_DIR}/examples/wait_split/wait_split.c)
weir_mpi_program(cost)
add_dependencies(tests_observe weir_measure)

foreach(script blame deadlocks live checker misuse crashes report timeline reader tools survivors)
  weir_script_test(${script} ${script}.py TIMEOUT 120)
endforeach()
weir_mpi_test(tool_variables RANKS 1 2 ENV WEIR_CHECK=off)
weir_mpi_test(tool_events RANKS 2 ENV WEIR_CHECK=off)
# These judge who waited for whom, which other tests on the same cores would change.
set_tests_properties(observe.blame observe.report PROPERTIES RUN_SERIAL TRUE)
