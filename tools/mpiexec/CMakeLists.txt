file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# What the herald needs of the library.
set(network ${PROJECT_SOURCE_DIR}/src/transport/network)
add_executable(mpiexec ${sources} ${PROJECT_SOURCE_DIR}/src/boot/discovery.c
  ${network}/adapter.c ${network}/herald.c ${network}/interface.c ${network}/proof.c)
target_include_directories(mpiexec PRIVATE .)
target_link_libraries(mpiexec PRIVATE weir_board weir_optional Threads::Threads ${CMAKE_DL_LIBS})
add_custom_command(TARGET mpiexec POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink mpiexec ${WEIR_PREFIX}/bin/mpirun)
