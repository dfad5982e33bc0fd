# rattler-build build --recipe packaging/conda -c conda-forge
#
# Weir goes under opt/weir, and activating the environment puts it first on PATH. So it can share an
# environment with the MPICH or Open MPI that other packages depend on, and run their programs.
package:
  name: weir
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -B conda-build -G Ninja ${CMAKE_ARGS} -DCMAKE_BUILD_TYPE=
    - cmake --build conda-build -j "${CPU_COUNT}"
    - cmake --install conda-build --prefix "${PREFIX}/opt/weir"
    - sed -i "s|${BUILD_PREFIX}/bin/||" "${PREFIX}/opt/weir/bin/mpifort"
    - install -D -m 644 packaging/conda/activate.sh "${PREFIX}/etc/conda/activate.d/weir.sh"
    - install -D -m 644 packaging/conda/deactivate.sh "${PREFIX}/etc/conda/deactivate.d/weir.sh"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('fortran') }}
    - ${{ stdlib('c') }}
    - cmake >=3.22
    - ninja
    - pkg-config
    - python >=3.10
  host:
    - elfutils
    - jansson
    - libfabric
    - libhwloc
    - xz # these three are named by the pkg-config file of elfutils
    - zlib
    - zstd
  # libfabric is opened only where there is a fabric, and the cluster's own should then be used.
  ignore_run_exports:
    from_package:
      - libfabric

tests:
  - script:
      - mpicc "${PREFIX}/opt/weir/share/doc/weir/examples/heat.c" -lm -o heat
      - mpiexec -n 4 ./heat
    requirements:
      run:
        - c-compiler

about:
  summary: MPI-5.0 library with bounded memory and progress by default
  license: MIT
  license_file: LICENSE
