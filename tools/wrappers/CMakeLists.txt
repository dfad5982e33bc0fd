# The compiler wrappers, and the files through which pkg-config finds Weir.

set(executable OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

function(weir_wrapper name language compiler flags libraries)
  configure_file(wrapper.sh.in ${WEIR_PREFIX}/bin/${name} @ONLY FILE_PERMISSIONS ${executable})
  foreach(alias ${ARGN})
    file(CREATE_LINK ${name} ${WEIR_PREFIX}/bin/${alias} SYMBOLIC)
  endforeach()
endfunction()

function(weir_pkg_config name libraries)
  configure_file(weir.pc.in ${WEIR_PREFIX}/lib/pkgconfig/${name}.pc @ONLY)
endfunction()

weir_wrapper(mpicc CC cc "" -lmpi_abi)
# Meson tries all three names and takes the highest version, which may be another MPI's.
weir_wrapper(mpicxx CXX c++ "" -lmpi_abi mpic++ mpiCC)
foreach(name weir mpi mpi-c mpi-cxx)
  weir_pkg_config(${name} -lmpi_abi)
endforeach()

if(TARGET weir_fortran)
  # Modules suit only the compiler that made them. Programs that include mpif.h give one procedure
  # buffers of many types, which gfortran refuses unless it is told.
  weir_wrapper(mpifort FC ${CMAKE_Fortran_COMPILER} -fallow-argument-mismatch
    "-lweir_fortran -lmpi_abi" mpif77 mpif90)
  configure_file(gfortran_check.sh ${WEIR_PREFIX}/lib/weir_gfortran_check COPYONLY
    FILE_PERMISSIONS ${executable})
  weir_pkg_config(mpi-fort "-lweir_fortran -lmpi_abi")
endif()
