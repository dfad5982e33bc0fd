pkg_check_modules(WEIR_TOOL IMPORTED_TARGET jansson libdw)
if(NOT WEIR_TOOL_FOUND AND CMAKE_CROSSCOMPILING)
  message(WARNING "Leaving out the weir command: the target has no Jansson or no libdw")
  return()
elseif(NOT WEIR_TOOL_FOUND)
  message(FATAL_ERROR "The weir command needs Jansson and libdw: install libjansson-dev and libdw-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(weir ${sources} ../mpiexec/replace_mpi.c)
target_link_libraries(weir PRIVATE weir_board PkgConfig::WEIR_TOOL m)
# `weir info` chooses a network with the library's own code.
foreach(part network/adapter network/choice network/interface ofi/fabric ofi/library ofi/offers
             ofi/sweeper)
  target_sources(weir PRIVATE ${PROJECT_SOURCE_DIR}/src/transport/${part}.c)
endforeach()
target_link_libraries(weir PRIVATE weir_optional ${CMAKE_DL_LIBS})
