"""What programs that were compiled against another MPI's Fortran modules import from them, beside
the procedures: operators, constants, MPI_SIZEOF and the records of derived types."""

import fortran_table as fortran
from table import HANDLES

# The bytes of one element, by the word for its type in the names of MPI_SIZEOF's procedures.
MPICH_SIZES = {
    **{"ch": 1, "l": 4, "i": 4, "r": 4, "d": 8, "cx": 8},  # version 4.0
    **{"ch1": 1, "l4": 4, "i1": 1, "i2": 2, "i4": 4, "i8": 8},
    **{"r4": 4, "r8": 8, "cx8": 8, "cx16": 16},
}
OPENMPI_SIZES = {
    **{"character": 1, "logical": 4},
    **{f"int{bits}": bits // 8 for bits in (8, 16, 32, 64)},
    **{f"real{bits}": bits // 8 for bits in (32, 64, 128)},
    **{f"complex{bits}": bits // 4 for bits in (32, 64, 128)},
}


def procedure(names: list[str], result: str, rest: str) -> list[str]:
    aliases = [f"WEAK_ALIAS({name}, {names[0]});" for name in names[1:]]
    return [f"EXPORTED {result} {names[0]}{rest}", *aliases]


def operators(equal: list[str], unequal: list[str]) -> list[str]:
    """Each name has a place for the kind of handle."""
    lines = []
    for patterns, operator in ((equal, "=="), (unequal, "!=")):
        names = [pattern.format(kind) for kind in HANDLES for pattern in patterns]
        body = f"(const int *a, const int *b) {{ return *a {operator} *b; }}"
        lines += procedure(names, "int", body)
    return lines


def size_of(names: list[str], size: int) -> list[str]:
    body = f"{{ *size = {size}; if (error) *error = MPI_SUCCESS; }}"
    return procedure(names, "void", f"(void *x, int *size, int *error) {body}")


def handle_constants(abi: str, prefixes: list[str]) -> list[str]:
    return [
        f"EXPORTED const int {prefix}{constant.name.lower()} = {constant.value};"
        for constant in fortran.constants(abi)
        for prefix in prefixes
        if constant.handle_type
    ]


def type_record(module: str, name: str, layout: str) -> str:
    """gfortran's description of a type, which a program needs to hold one in a class(*)."""
    digest = 0
    for character in name:
        digest = (digest * 65599 + ord(character)) % 2**32
    return f"TYPE_RECORD({module}, {name}, {digest % 10**8}, {layout});"


def type_records(module: str) -> list[str]:
    lines = [type_record(module, f"{module}_Mpi_{kind}", "handle") for kind in HANDLES]
    return [*lines, type_record(module, f"{module}_Mpi_status", "status")]


def mpich() -> list[str]:
    def comparisons(word: str) -> list[str]:
        forms = (word, f"f08_{word}_f", f"f_{word}_f08")
        return [f"__mpi_constants_MOD_{{}}{word}"] + [f"{types}mpi_{{}}_{form}" for form in forms]

    types = "__mpi_f08_types_MOD_"
    lines = operators(comparisons("eq"), comparisons("neq"))
    lines += handle_constants("mpich", ["__mpi_f08_compile_constants_MOD_"])
    lines += type_records("mpi_constants") + type_records("mpi_f08_types")
    for word, size in MPICH_SIZES.items():
        lines += size_of([f"__mpi_sizeofs_MOD_mpi_sizeof_{word}{v}" for v in ("", "v")], size)
    copies = [
        f"{types}{prefix}mpi_status_{way}"
        for way in ("c2f08", "f082c", "f082f", "f2f08")
        for prefix in ("", "p")
    ]
    body = "{ *to = *from; if (error) *error = MPI_SUCCESS; }"
    lines += procedure(
        copies, "void", f"(const MPI_Status *from, MPI_Status *to, int *error) {body}"
    )
    assignments = [f"{types}mpi_status_c_assign_f08", f"{types}mpi_status_f08_assign_c"]
    body = "(MPI_Status *to, const MPI_Status *from) { *to = *from; }"
    return lines + procedure(assignments, "void", body)


def openmpi() -> list[str]:
    modules = ["mpi_f08_types", "mpi_types"]  # of versions 4.1 and 5.0
    equal, unequal = ([f"__{m}_MOD_ompi_{{}}_op_{word}" for m in modules] for word in ("eq", "ne"))
    lines = operators(equal, unequal)
    lines += handle_constants("openmpi", ["ompi_f08_", "__mpi_f08_types_MOD_"])
    lines += [
        f"WEAK_ALIAS(ompi_f08_mpi_{name}, ompi_f08_mpi_{name}_t);"
        for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
    ]
    lines += [line for module in modules for line in type_records(module)]
    lines += [
        type_record(modules[0], f"__iso_c_binding_C_{p}", "pointer") for p in ("ptr", "funptr")
    ]
    shapes = ["scalar", *(f"r{rank}" for rank in range(1, 16))]
    for word, size in OPENMPI_SIZES.items():
        names = [f"{p}mpi_sizeof_{word}_{shape}_" for shape in shapes for p in ("p", "")]
        lines += size_of(names, size)
    return lines


def source(abi: str) -> list[str]:
    if abi == "standard":
        return []
    return ['#include "type_record.h"', *(mpich() if abi == "mpich" else openmpi())]
