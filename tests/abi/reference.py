"""Compares our headers and libraries with those of an installed MPI."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).parent.parent
sys.path.append(str(TESTS.parent / "abi/generate"))
import fortran_table  # noqa: E402

OURS = Path(os.environ["WEIR_PREFIX"])
STATUS_FIELDS = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"]


@dataclass
class Installation:
    include: Path
    modules: Path
    lib: Path
    gfortran: str  # one that can read the modules


def needed(variable):
    if variable not in os.environ:
        print(f"skipped: {variable} is not set")
        sys.exit(77)
    return os.environ[variable]


def installation(variable, debian_include=None, debian_modules=None):
    """The MPI under a conda prefix, or among Debian's unpacked packages. Skips without one."""
    root = Path(needed(variable))
    if not debian_include:
        return Installation(
            root / "include", root / "include", root / "lib", needed("CONDA_GFORTRAN")
        )
    include, modules = (next(root.glob(f"usr/{part}")) for part in (debian_include, debian_modules))
    return Installation(include, modules, next(root.glob("usr/lib/*-linux-gnu")), "gfortran")


def output(*command, text=None, cwd=None):
    run = subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, cwd=cwd, check=True
    )
    return run.stdout


def preprocessed(header, *flags):
    return output("cc", f"-I{header.parent}", "-E", *flags, header)


def c_values(header, expressions, flags=()):
    lines = [f'printf("%lld\\n", (long long)({expression}));' for expression in expressions]
    source = f'#include <stddef.h>\n#include <stdio.h>\n#include "{header}"\n'
    source += "int main(void) {" + "\n".join(lines) + "}"
    with tempfile.TemporaryDirectory() as folder:
        output("cc", "-w", *flags, f"-I{header.parent}", "-xc", "-", text=source, cwd=folder)
        return dict(zip(expressions, output(f"{folder}/a.out").split(), strict=True))


def assert_same(what, mine, reference, least):
    differences = {
        name: (mine.get(name), value)
        for name, value in reference.items()
        if mine.get(name) != value
    }
    assert len(reference) >= least and not differences, (what, len(reference), differences)
    print(f"{what}: {len(reference)} agree")


def compare_c_values(our_header, their_header, names, fields, least, flags=()):
    expressions = sorted(names)
    types = re.findall(r"^(?:typedef .*|\} )\b(MPI_\w+);", our_header.read_text(), re.M)
    theirs = preprocessed(their_header)
    types = [name for name in types if re.search(rf"\b{name}\b", theirs)]
    expressions += [f"{measure}({name})" for name in types for measure in ("sizeof", "_Alignof")]
    expressions += [f"offsetof(MPI_Status, {field})" for field in STATUS_FIELDS + fields]
    reference = c_values(their_header, expressions, flags)
    assert_same(their_header, c_values(our_header, expressions), reference, least)


def compare_prototypes(abi, theirs, start="", skipped=()):
    """C refuses a second declaration that differs from the first."""
    declared = set(re.findall(r"\w+(?= ?\()", preprocessed(theirs.include / "mpi.h")))
    calls = [
        line.replace("MPI_Status *f08", "MPI_F08_status *f08")
        for line in (OURS / f"include/{abi}/mpi_calls.h").read_text().splitlines()
        if (match := re.search(r"P?(MPI\w+)\(", line)) and match[1] in declared - set(skipped)
    ]
    assert len(calls) > 700
    source = "\n".join([start, "#include <mpi.h>", *calls])
    output("cc", f"-I{theirs.include}", "-fsyntax-only", "-xc", "-", text=source)
    print(f"{len(calls)} prototypes agree")


def compare_fortran_values(abi, theirs, skipped):
    """Every number in their mpif.h, as that and each module gives it."""
    text = "".join(path.read_text() for path in theirs.include.glob("mpif*.h"))
    names = re.findall(r"parameter \((MPI_\w+) *= *-?\d", text, re.I)
    names = sorted(name for name in set(names) if not re.fullmatch(skipped, name))
    constants = fortran_table.constants(abi)
    mine = {constant.name: str(constant.value) for constant in constants}
    handles = {constant.name for constant in constants if constant.handle_type}
    for opening in ("include 'mpif.h'", "use mpi", "use mpi_f08"):
        # A name that a module lacks would be an undeclared variable.
        known = gzip_words(theirs.modules / f"{opening[4:]}.mod") if "use" in opening else None
        asked = [name for name in names if known is None or name.lower() in known]
        member = "%MPI_VAL" if "f08" in opening else ""
        lines = [f"print *, {name}{member * (name in handles)}" for name in asked]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "values.f90").write_text("\n".join([opening, *lines, "end"]))
            flags = [f"-I{theirs.include}", f"-I{theirs.modules}", "-O1"]
            output(theirs.gfortran, *flags, "values.f90", *link_flags(abi, theirs), cwd=folder)
            values = output(OURS / "bin/weir", "run", f"{folder}/a.out").split()
        assert_same(opening, mine, dict(zip(asked, values, strict=True)), 200)


def gzip_words(path):
    return set(re.findall(r"'(\w+)'", output("gzip", "-dc", path)))


def symbols(library):
    """Each function, and the size of each variable."""
    rows = [line.split() for line in output("nm", "-DS", "--defined-only", library).splitlines()]
    return {
        row[3]: "function" if row[2] in "TW" else int(row[1], 16) for row in rows if len(row) == 4
    }


def compare_symbols(abi, library, pattern, skipped, least):
    """The dynamic linker warns if a variable is larger than a program's copy of it."""
    mine = {}
    for path in (OURS / "lib" / abi).glob("*.so"):
        mine |= symbols(path)
    wanted = {
        name: size
        for name, size in symbols(library).items()
        if re.fullmatch(pattern, name) and not re.search(skipped, name, re.I)
    }
    for name in ("mpi_fortran_status_ignore_", "mpi_fortran_statuses_ignore_"):
        if name in wanted:  # of 8 bytes in Open MPI 4.1, and of 24 in 5.0
            wanted[name] = min(wanted[name], 8)
    assert_same(library.name, mine, wanted, least)


def link_flags(abi, theirs):
    names = ["mpifort", "mpi", "mpichfort", "mpich"]
    if abi == "openmpi":
        names = ["mpi_usempif08", "mpi_usempi_ignore_tkr", "mpi_mpifh", "mpi"]
    version = 40 if abi == "openmpi" else 12
    paths = [theirs.lib / f"lib{name}.so.{version}" for name in names]
    if abi == "mpich":
        paths = paths[:2] if paths[0].exists() else paths[2:]
    flags = ["-Wl,--allow-shlib-undefined", f"-Wl,--disable-new-dtags,-rpath,{theirs.lib}"]
    return [*paths, *flags]


def run_fortran(abi, theirs, programs, deaths=False):
    """Our tests, built with their modules and libraries, and run by plain mpiexec."""
    for program, *flags in programs:
        with tempfile.TemporaryDirectory() as folder:
            sources = [TESTS / "fortran" / name for name in (program, "check.f90")]
            flags += [f"-I{theirs.include}", f"-I{theirs.modules}", "-fallow-argument-mismatch"]
            output(
                theirs.gfortran, "-w", "-O1", *flags, *sources, *link_flags(abi, theirs), cwd=folder
            )
            options = ["--with-ft", "ulfm", "-n", "3"] if deaths else ["-n", "2"]
            run = [OURS / "bin/mpiexec", *options, f"{folder}/a.out"]
            result = subprocess.run(run, capture_output=True, text=True, check=False)
            assert result.returncode == 0 and (deaths or not result.stderr), (program, result)
        print(f"{program} passes")
