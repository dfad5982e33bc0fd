"""Writes the Fortran bindings from the API table and mpi.h.

Usage: fortran.py ABI DIRECTORY [HEADER_DIRECTORY]

Writes the procedures, which are C functions; or, given a directory for mpif.h, that and the parts
of the modules.
"""

import sys
from pathlib import Path

import fortran_modules
import fortran_procedures
from table import write_if_changed


def main(abi: str, directory: Path, headers: Path | None) -> None:
    if not headers:
        write_if_changed(directory / "procedures.c", fortran_procedures.source(abi))
    else:
        write_if_changed(headers / "mpif.h", fortran_modules.mpif_h(abi))
        write_if_changed(headers / "mpif-ext.h", fortran_modules.mpif_ext_h(abi))
        for name, lines in fortran_modules.parts(abi).items():
            write_if_changed(directory / f"{name}.inc", lines)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]) if len(sys.argv) > 3 else None)
