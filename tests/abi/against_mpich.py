"""Our headers agree with MPICH's on every constant, layout and prototype, in C and in Fortran; our
libraries have its symbols; and Fortran programs that are built with it run.

Usage: against_mpich.py conda|debian, for MPICH 5 in $MPICH_PREFIX or 4.0 in $DEBIAN_PACKAGES.
"""

import re
import sys

import reference
from reference import OURS

# These are addresses that the linker chooses.
NOT_NUMBERS = {"MPI_DUP_FN", "MPI_COMM_DUP_FN", "MPI_TYPE_DUP_FN", "MPI_WIN_DUP_FN"}
ONLY_STANDARD = {"MPIX_TYPECLASS_LOGICAL"}
# MPICH has no key for fault tolerance, and its header for the standard ABI has no classes for it.
FAULT_KEY = {"MPIX_FT"}
FAULT_CLASSES = {"MPIX_ERR_PROC_FAILED", "MPIX_ERR_PROC_FAILED_PENDING", "MPIX_ERR_REVOKED"}
# Its extensions, and what only its own library uses.
NOT_NEEDED = (
    "mpix|stream|delete_error|mpir(init|_[cf]_)|^mpi_f_(arg|err)|c_interface|MOD.*_(c2f|f2c)$"
)


def compare_header(ours, theirs, skipped, fields):
    text = ours.read_text()
    names = re.findall(r"^#define (MPIX?_\w+) ", text, re.M) + re.findall(r"(MPI_\w+) = ", text)
    reference.compare_c_values(ours, theirs, set(names) - skipped, fields, 350)


if sys.argv[1] == "conda":
    theirs = reference.installation("MPICH_PREFIX")
    c_library, fortran_library = theirs.lib / "libmpi.so.12", theirs.lib / "libmpifort.so.12"
    compare_header(
        OURS / "include/mpi.h",
        theirs.include / "mpi_abi.h",
        FAULT_KEY | FAULT_CLASSES,
        ["MPI_internal"],
    )
    compare_header(
        OURS / "include/mpich/mpi.h",
        theirs.include / "mpi.h",
        NOT_NUMBERS | ONLY_STANDARD | FAULT_KEY,
        ["count_lo", "count_hi_and_cancelled"],
    )
    reference.compare_prototypes("mpich", theirs, "#define MPICHCONF_H_INCLUDED")
else:
    theirs = reference.installation("DEBIAN_PACKAGES", "include/*/mpich", "include/*/mpich")
    c_library, fortran_library = theirs.lib / "libmpich.so.12", theirs.lib / "libmpichfort.so.12"

reference.compare_symbols("mpich", c_library, r"P?MPI_\w+", "^$", 1000)
reference.compare_symbols("mpich", fortran_library, r"(?i)(p?mpi|__mpi)\w+", NOT_NEEDED, 3000)
fault_calls = r"(?i)p?mpixr?_comm_(agree|failure_|get_failed|revoke|shrink)\w*"
reference.compare_symbols("mpich", c_library, fault_calls, "^$", 10)
reference.compare_symbols("mpich", fortran_library, fault_calls, "^$", 30)
# In version 4.0, mpi_f08 allows strings one more character than mpif.h does.
skipped = "MPI_(SUB)?VERSION" + "|MPI_MAX_.*" * (sys.argv[1] == "debian")
reference.compare_fortran_values("mpich", theirs, skipped)
reference.run_fortran(
    "mpich",
    theirs,
    [
        ("include_file.f",),
        ("module.f90",),
        ("modules.f90",),
        ("callbacks.f90",),
        ("sections.f90",),
    ],
)
