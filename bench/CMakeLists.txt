# compare.py builds these itself, once for each library. Here they are only kept compiling.
foreach(name speed wide threads sweep promises hello rma io spawn fault)
  add_library(bench_${name} OBJECT ${name}.c)
  target_link_libraries(bench_${name} PRIVATE mpi_abi)
endforeach()
add_library(bench_floor OBJECT floor.c)
add_library(bench_noise OBJECT noise.c)
