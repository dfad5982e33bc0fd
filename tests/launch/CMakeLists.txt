weir_unit_test(settings)
weir_unit_test(pmi_wire)
set(planning ${PROJECT_SOURCE_DIR}/tools/mpiexec/plan)
weir_unit_test(binding
  SOURCE binding.c ${planning}/binding.c ${planning}/topology.c ${planning}/reading.c)
weir_unit_test(claims SOURCE claims.c ${planning}/claims.c)
weir_mpi_program(actor)
weir_mpi_program(exchange LIBRARIES weir_archive weir_headers_standard)
weir_mpi_program(deny)
weir_mpi_program(session)
weir_mpi_program(mortal)
weir_unit_test(host_map)
weir_unit_test(start_at_scale SOURCE start_at_scale.c ../support/mock_launcher.c)
add_library(mpiexec_parser STATIC EXCLUDE_FROM_ALL
  ${planning}/../control/message.c
  ${planning}/../control/orders.c)
target_include_directories(mpiexec_parser PUBLIC ${planning}/..)
target_link_libraries(mpiexec_parser PUBLIC weir_board)
weir_unit_test(agent_parser LIBRARIES mpiexec_parser)

foreach(script command_line job_scripts placement output hosts faults pmi_server limits survivors)
  weir_script_test(${script} ${script}.py)
endforeach()
foreach(launcher hydra prterun)
  weir_script_test(${launcher} foreign.py ARGS ${launcher})
endforeach()
weir_script_test(slurm slurm.sh
  ARGS ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/foreign.py pmi2 pmix TIMEOUT 120)
weir_script_test(logins logins.py)
weir_script_test(ssh ../support/ssh_hosts.sh
  ARGS 3 ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/ssh.py TIMEOUT 180)
weir_script_test(allocation slurm.sh
  ARGS ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/allocation.py TIMEOUT 120)
