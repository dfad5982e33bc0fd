weir_unit_test(settings)
weir_unit_test(pmi_wire)
set(planning ${PROJECT_SOURCE_DIR}/tools/mpiexec/plan)
weir_unit_test(binding
  SOURCE binding.c ${planning}/binding.c ${planning}/topology.c ${planning}/reading.c)
weir_mpi_program(actor)
weir_mpi_program(exchange LIBRARIES weir_archive weir_headers_standard)
weir_mpi_program(deny)

foreach(script command_line job_scripts placement output hosts faults pmi_server limits)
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
