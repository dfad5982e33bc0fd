"""Our header agrees with Open MPI's on every constant, layout and prototype, in C and in Fortran;
our libraries have its symbols; and C++ and Fortran programs that are built with it run.

Usage: against_openmpi.py conda|debian, for 5.0 in $OPENMPI_PREFIX or 4.1 in $DEBIAN_PACKAGES.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import reference
from reference import OURS, TESTS

VERSIONS = "MPI_(SUB)?VERSION"
# No standard has these.
NOT_NEEDED = "ineighbor.*init|mpiext|_f90|mpi_conversion_fn_null_f$"


def symbols_named(header):
    """For each constant that is an address, the symbol."""
    macros = reference.preprocessed(header, "-dM")
    return dict(re.findall(r"^#define (MPI_\w+) .*\b(ompi_[mr]\w+|OMPI_C_\w+)\)*$", macros, re.M))


def compare_header(ours, theirs):
    addresses = symbols_named(theirs)
    reference.assert_same("addresses", symbols_named(ours) | aliases(ours), addresses, 100)
    macros = reference.preprocessed(theirs, "-dM")
    names = re.findall(r"^#define (MPI_[A-Z_0-9]+) (?!\"|THIS_|_Static|MPI_)", macros, re.M)
    for members in re.findall(r"enum\s*{(.*?)}", reference.preprocessed(theirs, "-P"), re.S):
        names += re.findall(r"\b(?:MPI|OMPI_COMM)_\w+", members)
    skipped = f"{VERSIONS}|MPI_ATTR_PREDEFINED_KEY_MAX"
    names = {name for name in names if name not in addresses and not re.fullmatch(skipped, name)}
    reference.compare_c_values(ours, theirs, names, ["_cancelled", "_ucount"], 250)
    return set(addresses.values())


def aliases(header):
    symbols = symbols_named(header)
    pairs = re.findall(r"^#define (MPI_\w+) (MPI_\w+)$", header.read_text(), re.M)
    return {name: symbols[other] for name, other in pairs if other in symbols}


def compare_extensions(theirs):
    """Version 5 has the fault-tolerance calls, and the Fortran program that uses them runs."""
    header = OURS / "include/openmpi/mpi-ext.h"
    names = re.findall(r"\bOMPI_HAVE_[A-Z_]+", header.read_text())
    names += ["MPIX_FT", "MPIX_ERR_PROC_FAILED", "MPIX_ERR_PROC_FAILED_PENDING", "MPIX_ERR_REVOKED"]
    with tempfile.NamedTemporaryFile("w", suffix=".h") as both:
        both.write("#include <mpi.h>\n#include <mpi-ext.h>\n")
        both.flush()
        values = reference.c_values(Path(both.name), names, [f"-I{theirs.include}"])
    reference.assert_same("mpi-ext.h", reference.c_values(header, names), values, 8)
    reference.run_fortran("openmpi", theirs, [("recovery.f90",)], deaths=True)


def run_cxx(theirs):
    """Version 4.1's header brings the MPI:: classes even to programs that do not use them."""
    libraries = [theirs.lib / "libmpi_cxx.so.40", *reference.link_flags("openmpi", theirs)]
    with tempfile.TemporaryDirectory() as folder:
        run = [OURS / "bin/mpiexec", "-n", "2", f"{folder}/a.out"]
        build = ["c++", "-w", f"-I{theirs.include}", "-xc++", "-", "-xnone", *libraries]
        reference.output(*build, text=(TESTS / "abi/version.c").read_text(), cwd=folder)
        assert reference.output(*run).count("sum 1 on Weir") == 2
        classes = "#include <mpi.h>\nint main() { MPI::Init(); return MPI::COMM_WORLD.Get_rank(); }"
        reference.output(*build, text=classes, cwd=folder)
        result = subprocess.run(run, capture_output=True, text=True, check=False)
        assert result.returncode != 0 and "uses the MPI:: classes" in result.stderr, result


if sys.argv[1] == "conda":
    theirs = reference.installation("OPENMPI_PREFIX")
    compare_extensions(theirs)
else:
    theirs = reference.installation(
        "DEBIAN_PACKAGES", "lib/*/openmpi/include", "lib/*/fortran/gfortran-mod-*/openmpi"
    )
    run_cxx(theirs)

objects = compare_header(OURS / "include/openmpi/mpi.h", theirs.include / "mpi.h")
reference.compare_prototypes("openmpi", theirs, skipped=["MPI_Pready_list"])  # lacks a const
calls = r"P?MPIX?_\w+|mpi_\w+|"
reference.compare_symbols(
    "openmpi", theirs.lib / "libmpi.so.40", calls + "|".join(objects), NOT_NEEDED, 900
)
for name, least in (("mpifh", 3000), ("usempi_ignore_tkr", 300), ("usempif08", 1000)):
    library = theirs.lib / f"libmpi_{name}.so.40"
    pattern = r"(p?mpi|__mpi|ompi_f08)\w+|P?MPIX?_[A-Z_0-9]+"
    reference.compare_symbols("openmpi", library, pattern, NOT_NEEDED, least)
reference.compare_fortran_values("openmpi", theirs, VERSIONS + "|MPI_T_.*")
programs = ["include_file.f", "module.f90", "modules.f90", "callbacks.f90"]
reference.run_fortran("openmpi", theirs, [(program,) for program in programs])
