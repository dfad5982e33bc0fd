file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(mpiexec ${sources} ${PROJECT_SOURCE_DIR}/src/boot/board.c)
target_link_libraries(mpiexec PRIVATE weir_support weir_optional Threads::Threads ${CMAKE_DL_LIBS})
add_custom_command(TARGET mpiexec POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink mpiexec ${WEIR_PREFIX}/bin/mpirun)
