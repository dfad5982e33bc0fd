"""The API table and the constants of mpi.h, as Fortran sees them."""

import re
from dataclasses import dataclass
from pathlib import Path

from table import HANDLES, Function, Parameter, read_table


def functions(abi: str) -> list[Function]:
    return [
        function
        for function in read_table(abi)
        if "c" not in function.properties
        and not function.stem.startswith("T_")
        and not function.is_conversion
    ]


def visible(function: Function) -> list[Parameter]:
    """Fortran has no argc and argv to give."""
    hidden = ("argc", "argv") if function.has("argc") else ()
    return [parameter for parameter in function.parameters if parameter.name not in hidden]


def has_error_code(function: Function) -> bool:
    return not function.result and function.stem != "Pcontrol"


def has_kind(function: Function, *kinds: str) -> bool:
    return any(parameter.kind in kinds for parameter in function.parameters)


def in_old_bindings(function: Function) -> bool:
    return not function.name.endswith("_c")


def f08_variants(function: Function) -> list[Function]:
    """A _c twin exists only if a generic interface can tell it from the plain call."""
    if function.stem.startswith(("Attr_", "Keyval_")):
        return []
    differs = any(p.twin_kinds[:1] == ("int",) for p in function.parameters)
    return function.twins() if differs else [function]


def keeps_buffer(function: Function) -> bool:
    """Whether our mpi_f08 makes the call bind(C), so as to get the very section that was given.
    The others are not, since gfortran 12 then crashes on a polymorphic buffer."""
    kept = any(p.kind == "buffer" and "async" in p.modifiers for p in function.parameters)
    return kept and function.stem not in ("Get_address", "Free_mem", "Win_detach")


def f08_specific_name(function: Function) -> str:
    return function.name + ("_f08ts" if has_kind(function, "buffer") else "_f08")


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    handle_type: str | None = None
    wide: bool = False


def extension_constants(abi: str) -> list[Constant]:
    """What mpi-ext.h gives C programs."""
    header = (Path(__file__).parent.parent / abi / "mpi.h").read_text()
    found = [Constant("OMPI_HAVE_MPI_EXT", 1), Constant("OMPI_HAVE_MPI_EXT_FTMPI", 1)]
    for stem, value in re.findall(r"^#define MPIX_(ERR_\w+|FT) (\d+)$", header, re.MULTILINE):
        found += [Constant(f"{prefix}_{stem}", int(value)) for prefix in ("MPI", "MPIX")]
    return found


def constants(abi: str) -> list[Constant]:
    """Every number and handle. Addresses and callbacks are symbols in Fortran."""
    header = "".join(
        path.read_text() for path in (Path(__file__).parent.parent / abi).glob("mpi*.h")
    )
    objects: dict[str, str] = dict(re.findall(r"WEIR_OBJECT\(\w+, (\w+), (\d+)\)", header))
    definitions: dict[str, str] = dict(
        re.findall(r"^#define (MPI_(?!T_)\w+) (.+)", header, re.MULTILINE)
    )
    found = []
    for name, text in definitions.items():
        text = re.sub(r"&(\w+)", lambda match: objects[match[1]], definitions.get(text, text))
        match = re.fullmatch(r"\(?(?:\((\w+)\))?(-?\d\w*)\)?", text)
        if not match:
            continue
        cast, value = match[1], int(match[2], 0)
        if name.startswith("MPI_MAX_"):
            value -= 1  # no room is needed for a null character
        if name.startswith("MPI_F_"):
            name, value = "MPI_" + name[6:], value + (name != "MPI_F_STATUS_SIZE")
        if abi == "mpich" and value >> 26 == 0x19:
            value += 1  # a predefined attribute key
        if value >= 1 << 31:
            value -= 1 << 32
        handle_type = cast if cast in HANDLES.values() else None
        found.append(Constant(name, value, handle_type, wide=cast == "MPI_Offset"))
    # Removed in MPI-3.0 and never returned, but old programs that decode datatypes name them.
    for number, kind in enumerate(("HVECTOR", "HINDEXED", "STRUCT"), start=1):
        if (name := f"MPI_COMBINER_{kind}_INTEGER") not in definitions:
            found.append(Constant(name, -number))
    kinds = {"INTEGER": 4, "ADDRESS": 8, "OFFSET": 8, "COUNT": 8}
    return [Constant(f"MPI_{name}_KIND", size) for name, size in kinds.items()] + found
