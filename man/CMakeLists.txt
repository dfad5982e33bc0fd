# Copies a page into the tree, under its own name and each of the others.
function(weir_manual name section)
  set(folder ${WEIR_PREFIX}/share/man/man${section})
  configure_file(${name}.${section} ${folder}/${name}.${section} @ONLY)
  foreach(alias ${ARGN})
    file(CREATE_LINK ${name}.${section} ${folder}/${alias}.${section} SYMBOLIC)
  endforeach()
endfunction()

# mpiexec writes the part about its flags itself, from the table that it parses them with.
set(page ${WEIR_PREFIX}/share/man/man1/mpiexec.1)
configure_file(mpiexec.1 mpiexec.1 @ONLY)
add_custom_command(OUTPUT ${page}
  COMMAND mpiexec --help=man > flags.roff
  COMMAND sed -e "/ FLAGS: /r flags.roff" -e "/ FLAGS: /d" mpiexec.1 > ${page}
  COMMAND ${CMAKE_COMMAND} -E create_symlink mpiexec.1 ${WEIR_PREFIX}/share/man/man1/mpirun.1
  DEPENDS mpiexec ${CMAKE_CURRENT_BINARY_DIR}/mpiexec.1 VERBATIM)
add_custom_target(mpiexec_manual ALL DEPENDS ${page})

weir_manual(mpicc 1 mpicxx mpic++ mpiCC mpifort mpif77 mpif90)
weir_manual(weir 1)
weir_manual(MPIX_Early_buffer_attach 3 MPIX_Early_buffer_detach)
weir_manual(weir-settings 7)
