# The library, compiled once for each ABI from the same sources.

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS src/api/*.c)
file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.c)
file(GLOB generator_sources CONFIGURE_DEPENDS abi/generate/*.py abi/api.txt)

if(WEIR_LTO)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT lto)
else()
  set(lto OFF)
endif()

# These are loaded with dlopen, so only their headers are needed, and each may be absent.
add_library(weir_optional INTERFACE)
foreach(package libfabric hwloc libdw pmix)
  pkg_check_modules(optional_${package} QUIET ${package})
  if(optional_${package}_FOUND)
    string(TOUPPER ${package} upper)
    target_compile_definitions(weir_optional INTERFACE HAVE_${upper}=1)
    target_include_directories(weir_optional SYSTEM INTERFACE ${optional_${package}_INCLUDE_DIRS})
  endif()
endforeach()

# Where gcc knows a bound on a copy's size, it uses string instructions, which are slow to start.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND release)
  set(copying -mstringop-strategy=libcall)
endif()

function(weir_add_directories)
  foreach(list_file ${ARGN})
    cmake_path(GET list_file PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()

# Defines the targets `weir_headers_ABI` (the private headers), `weir_objects_ABI` and `name`, the
# shared library. `place` is where it goes below lib/ and include/.
function(weir_library abi name version place)
  set(headers ${WEIR_PREFIX}/include/${place})
  set(generated ${PROJECT_BINARY_DIR}/generated/${abi})
  file(GLOB abi_sources CONFIGURE_DEPENDS abi/${abi}/*.c)
  if(NOT abi STREQUAL standard)
    list(APPEND abi_sources ${PROJECT_SOURCE_DIR}/abi/shared_extras.c)
  endif()
  file(MAKE_DIRECTORY ${headers})
  file(GLOB public_headers abi/${abi}/mpi*.h abi/mpi*.h)
  foreach(header ${public_headers})
    configure_file(${header} ${headers}/ COPYONLY)
  endforeach()
  add_custom_command(OUTPUT ${generated}/stamp
    BYPRODUCTS ${headers}/mpi_calls.h ${generated}/api_calls.h ${generated}/entry_points.c
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/abi/generate/entry_points.py
            ${abi} ${headers} ${generated}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${generator_sources} ${api_sources} ${abi_sources}
    COMMENT "Generating the entry points of the ${abi} ABI")
  add_custom_target(generate_${abi} DEPENDS ${generated}/stamp)

  add_library(weir_headers_${abi} INTERFACE)
  target_include_directories(weir_headers_${abi} INTERFACE ${headers} ${generated} src abi/${abi} abi)
  add_dependencies(weir_headers_${abi} generate_${abi})

  add_library(weir_objects_${abi} OBJECT ${library_sources} ${abi_sources} ${generated}/entry_points.c)
  target_link_libraries(weir_objects_${abi}
    PUBLIC weir_headers_${abi} weir_optional Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(weir_objects_${abi} PRIVATE
    -fPIC ${copying} -fno-semantic-interposition $<$<BOOL:${release}>:-fno-plt>)
  set_target_properties(weir_objects_${abi} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${lto})
  # An unsupported call looks at none of its parameters.
  set_source_files_properties(${generated}/entry_points.c PROPERTIES
    COMPILE_OPTIONS -Wno-unused-parameter)

  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE weir_objects_${abi})
  target_include_directories(${name} INTERFACE ${headers})
  add_dependencies(${name} generate_${abi})
  # The helper thread and exit handlers must outlive a dlclose.
  target_link_options(${name} PRIVATE -Wl,-z,nodelete $<$<BOOL:${release}>:-Wl,--no-undefined>)
  # The unwinder must be there when a rank crashes, and loading it would slow every start.
  target_link_options(${name} PRIVATE -static-libgcc)
  set_target_properties(${name} PROPERTIES
    SOVERSION ${version} INTERPROCEDURAL_OPTIMIZATION ${lto}
    LIBRARY_OUTPUT_DIRECTORY ${WEIR_PREFIX}/lib/${place})
endfunction()

# Libraries with no code, whose names stand for `target` in programs that were built with another
# MPI. They get its version and its folder.
function(weir_alias_libraries target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty.c CONTENT "typedef int nothing;\n")
  get_target_property(version ${target} SOVERSION)
  get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
  foreach(name ${ARGN})
    add_library(${name} SHARED ${PROJECT_BINARY_DIR}/generated/empty.c)
    target_link_libraries(${name} PRIVATE -Wl,--no-as-needed ${target})
    set_target_properties(${name} PROPERTIES SOVERSION ${version} BUILD_RPATH_USE_ORIGIN ON
      LIBRARY_OUTPUT_DIRECTORY ${folder})
  endforeach()
endfunction()

# src/base, for the tools.
add_library(weir_support STATIC ${base_sources})
target_link_libraries(weir_support PUBLIC weir_headers_standard Threads::Threads)

# The board, for the tools that make or read one.
add_library(weir_board STATIC src/boot/board.c src/boot/cpu_quota.c src/boot/host_map.c)
target_link_libraries(weir_board PUBLIC weir_support)
