# The dynamic linker loads this apart from the program, so it can use no sanitizer's runtime.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE)

add_library(weir_audit MODULE audit.c bare.c static_tls.c)
target_include_directories(weir_audit PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(weir_audit PRIVATE -nostartfiles -Wl,--as-needed -Wl,-z,noseparate-code)
set_target_properties(weir_audit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WEIR_PREFIX}/lib)
configure_file(valgrind.supp ${WEIR_PREFIX}/lib/weir_audit.supp COPYONLY)
