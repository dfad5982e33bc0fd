# `make package`: a Debian package and a tarball of the installed tree. conda/ has a recipe.

configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${WEIR_PREFIX}/share/doc/weir/copyright COPYONLY)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION share/doc/weir)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
  DESTINATION share/doc/weir PATTERN CMakeLists.txt EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/prefix.cmake)
set(CPACK_PACKAGE_NAME weir)
set(CPACK_PACKAGE_FILE_NAME weir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Weir authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MPI-5.0 library with bounded memory and progress by default")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The library, its headers, the compiler wrappers, mpiexec and weir.\nAdd /opt/weir/bin to PATH to use them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${WEIR_PREFIX}/lib ${WEIR_PREFIX}/lib/mpich
  ${WEIR_PREFIX}/lib/openmpi)
# What is opened with dlopen or run as a command, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libhwloc15)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, gfortran, libfabric1, libpmix2")
include(CPack)
