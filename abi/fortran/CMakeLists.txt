# The Fortran bindings. The procedures are C, so programs that were built with another MPI get theirs
# even where there is no Fortran compiler.

function(weir_fortran_library abi name core version place)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  add_custom_command(OUTPUT ${generated}/stamp
    BYPRODUCTS ${generated}/procedures.c
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/abi/generate/fortran.py ${abi} ${generated}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${generator_sources} ../${abi}/mpi.h
    COMMENT "Generating the Fortran procedures of the ${abi} ABI")
  add_library(${name} SHARED arguments.c callbacks.c extras.c sections.c sentinels.c
    ${generated}/procedures.c ${generated}/stamp)
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE weir_headers_${abi} Threads::Threads PUBLIC ${core})
  # There is nothing in these procedures for -O2 to gain, but it takes twice as long.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:C>:-O1 -g1 -Wno-unused-parameter>)
  set_target_properties(${name} PROPERTIES SOVERSION ${version} BUILD_RPATH_USE_ORIGIN ON
    LIBRARY_OUTPUT_DIRECTORY ${WEIR_PREFIX}/lib/${place})
endfunction()

if(WEIR_MPICH_ABI)
  weir_fortran_library(mpich mpifort mpi_mpich 12 mpich)
  weir_alias_libraries(mpifort mpichfort)
endif()
if(WEIR_OPENMPI_ABI)
  weir_fortran_library(openmpi mpi_mpifh mpi_openmpi 40 openmpi)
  weir_alias_libraries(mpi_mpifh mpi_usempi_ignore_tkr mpi_usempif08
    mpi_mpifh-gfortran mpi_usempi_ignore_tkr-gfortran mpi_usempif08-gfortran)
endif()

if(CMAKE_Fortran_COMPILER_LOADED)
  weir_fortran_library(standard weir_fortran mpi_abi 1 .)
  # CMake scans Fortran sources for what they include before it builds anything.
  execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/abi/generate/fortran.py standard
            ${CMAKE_CURRENT_BINARY_DIR}/parts ${WEIR_PREFIX}/include)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_sources})
  target_sources(weir_fortran PRIVATE modules.f90)
  target_include_directories(weir_fortran PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/parts)
  target_compile_options(weir_fortran PRIVATE $<$<COMPILE_LANGUAGE:Fortran>:-ffree-line-length-none>)
  set_target_properties(weir_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${WEIR_PREFIX}/include)
endif()
