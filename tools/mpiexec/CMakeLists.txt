file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(mpiexec ${sources})
target_include_directories(mpiexec PRIVATE .)
target_link_libraries(mpiexec PRIVATE weir_board weir_optional Threads::Threads ${CMAKE_DL_LIBS})
add_custom_command(TARGET mpiexec POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink mpiexec ${WEIR_PREFIX}/bin/mpirun)
