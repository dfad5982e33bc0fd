# Ports listen only on loopback, and names are published in the build directory.
set(private WEIR_INTERFACE=lo WEIR_NAMES=${CMAKE_CURRENT_BINARY_DIR}/names)

weir_unit_test(fuzz)
weir_mpi_test(spawn RANKS 1 3 ENV ${private})
weir_mpi_test(second_hand RANKS 1 2 ENV ${private})
weir_mpi_test(freed_receive RANKS 2 ENV ${private})
weir_mpi_test(ports RANKS 2 3 ENV ${private})
# What malloc keeps in its cache for each thread would count as in use.
weir_mpi_test(rounds RANKS 1 ENV ${private} GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
weir_mpi_test(spawn_threads RANKS 1 ENV ${private} LABELS threads)
foreach(name spawn second_hand rounds)
  weir_mpi_test(${name}_tcp SOURCE ${name}.c RANKS 2 ENV ${private} WEIR_TRANSPORT=tcp)
endforeach()
weir_mpi_program(party)
weir_script_test(separate_jobs separate_jobs.py ENV ${private} TIMEOUT 300)
weir_script_test(across_hosts ../support/ssh_hosts.sh
  ARGS 2 ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/across_hosts.py TIMEOUT 120)
weir_mpi_test(replacements RANKS 2 ENV ${private} WEIR_FAULT_TOLERANCE=on)
weir_mpi_program(respawn)
weir_mpi_program(midway)
weir_script_test(deaths deaths.py ENV ${private} TIMEOUT 120)
weir_mpi_program(mortal SOURCE ../launch/mortal.c)
weir_script_test(lost_hosts ../support/ssh_hosts.sh
  ARGS 2 ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/lost_hosts.py TIMEOUT 240)
