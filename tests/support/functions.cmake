# How a directory of tests declares them; docs/testing.md shows how to choose and run them.
#
# A test is named AREA.NAME[.RANKS], after its directory, with `mpich.` or `openmpi.` in front for
# those ABIs.
# The target `tests` builds every test, and `tests_AREA` those of one directory.

add_custom_target(tests)
add_custom_target(tests_labelled_threads)

# Link tests against an archive, so that each gets only the objects it needs.
add_library(weir_archive STATIC EXCLUDE_FROM_ALL)
if(lto)
  # The library's own objects would be compiled again at the link of every test.
  get_target_property(sources weir_objects_standard SOURCES)
  target_sources(weir_archive PRIVATE ${sources})
  target_compile_options(weir_archive PRIVATE -O1 -g1)
  target_link_libraries(weir_archive
    PRIVATE weir_headers_standard weir_optional Threads::Threads ${CMAKE_DL_LIBS})
else()
  target_link_libraries(weir_archive PRIVATE weir_objects_standard)
endif()
pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)

macro(weir_test_arguments)
  cmake_parse_arguments(test "NEEDS_BUFFERING" "TIMEOUT" "RANKS;ENV;SOURCE;LIBRARIES;LABELS;ARGS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME area)
  if(NOT test_SOURCE)
    set(test_SOURCE ${name}.c)
  endif()
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 60)
  endif()
  if(test_NEEDS_BUFFERING)
    list(APPEND test_LABELS needs_buffering)
  endif()
  if(NOT TARGET tests_${area})
    add_custom_target(tests_${area})
    add_dependencies(tests tests_${area})
    foreach(tool mpi_abi mpiexec weir weir_audit)
      if(TARGET ${tool})
        add_dependencies(tests_${area} ${tool})
      endif()
    endforeach()
  endif()
endmacro()

function(weir_test_executable target file)
  add_executable(${target} EXCLUDE_FROM_ALL ${test_SOURCE})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
  target_link_libraries(${target} PRIVATE ${ARGN} ${test_LIBRARIES} Threads::Threads m)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file})
  add_dependencies(tests_${area} ${target})
endfunction()

# So that the ThreadSanitizer build need not make every test.
function(weir_test_label_target target)
  if(threads IN_LIST test_LABELS)
    add_dependencies(tests_labelled_threads ${target})
  endif()
endfunction()

function(weir_test_register test labels)
  add_test(NAME ${test} COMMAND ${ARGN})
  set(environment WEIR_PREFIX=${WEIR_PREFIX} TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR}
    PYTHONDONTWRITEBYTECODE=1 ${test_ENV})
  set_tests_properties(${test} PROPERTIES TIMEOUT ${test_TIMEOUT} SKIP_RETURN_CODE 77
    LABELS "${area};${labels};${test_LABELS}" ENVIRONMENT "${environment}")
endfunction()

# weir_mpi_program(NAME [SOURCE file.c ...] [LIBRARIES ...]) only builds.
function(weir_mpi_program name)
  weir_test_arguments(${ARGN})
  weir_test_executable(test_${area}_${name} ${name} mpi_abi)
endfunction()

# weir_mpi_test(NAME [RANKS 1 2 3 8] [ENV A=b ...] [SOURCE file.c ...] [ARGS ...] [TIMEOUT seconds]
#               [LIBRARIES ...] [LABELS ...] [NEEDS_BUFFERING])
function(weir_mpi_test name)
  weir_test_arguments(${ARGN})
  if(NOT test_RANKS)
    set(test_RANKS 1 2 3 8)
  endif()
  foreach(abi ${WEIR_ABIS})
    if(abi STREQUAL standard)
      set(file ${name})
      set(test ${area}.${name})
      set(library mpi_abi)
    else()
      set(file ${name}.${abi})
      set(test ${abi}.${area}.${name})
      set(library mpi_${abi})
    endif()
    # Tests that differ only in their settings share one program.
    string(MAKE_C_IDENTIFIER "program_${abi}_${test_SOURCE}_${test_LIBRARIES}" key)
    get_directory_property(program ${key})
    if(NOT program)
      set(program test_${area}_${file})
      set_directory_properties(PROPERTIES ${key} ${program})
      weir_test_executable(${program} ${file} ${library})
    endif()
    weir_test_label_target(${program})
    foreach(ranks ${test_RANKS})
      weir_test_register(${test}.${ranks} "mpi;${abi}_abi"
        ${CMAKE_CROSSCOMPILING_EMULATOR} ${WEIR_PREFIX}/bin/mpiexec -n ${ranks}
        ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}> ${test_ARGS})
    endforeach()
  endforeach()
endfunction()

# weir_script_test(NAME script.sh|script.py [ARGS ...] [ENV ...] [TIMEOUT seconds] [LABELS ...])
# The script finds $WEIR_PREFIX and $TEST_PROGRAMS set, and exits with 77 to be skipped.
function(weir_script_test name script)
  weir_test_arguments(${ARGN})
  set(interpreter bash)
  if(script MATCHES "\\.py$")
    set(interpreter ${Python3_EXECUTABLE})
  endif()
  cmake_path(ABSOLUTE_PATH script)
  weir_test_label_target(tests_${area})
  weir_test_register(${area}.${name} script ${interpreter} ${script} ${test_ARGS})
endfunction()

# weir_unit_test(NAME [SOURCE file.c ...] [LIBRARIES ...]) links cmocka and the library's objects.
function(weir_unit_test name)
  weir_test_arguments(${ARGN})
  if(NOT cmocka_FOUND)
    weir_test_register(${area}.${name} unit sh -c "echo 'cmocka is not installed' && false")
    return()
  endif()
  set(program test_${area}_${name})
  weir_test_executable(${program} ${name} weir_archive weir_headers_standard weir_optional PkgConfig::cmocka)
  weir_test_label_target(${program})
  weir_test_register(${area}.${name} unit ${program} ${test_ARGS})
endfunction()
