"""Reads abi/api.txt, whose head explains its format, and spells its functions in C."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

ABIS = {"standard", "mpich", "openmpi"}

HANDLES = {
    kind: "MPI_" + kind.capitalize()
    for kind in "comm datatype errhandler file group info message op request session win".split()
}

# Any other kind is a C type without its MPI_: a callback's, or one of the tool interface.
C_TYPES = {
    "int": "int",
    "bool": "int",  # LOGICAL in Fortran
    "index": "int",  # counts from 1 in Fortran
    "weight": "int",  # may be MPI_UNWEIGHTED or MPI_WEIGHTS_EMPTY
    "aint": "MPI_Aint",
    "count": "MPI_Count",
    "offset": "MPI_Offset",
    "double": "double",
    "status": "MPI_Status *",
    "string": "char *",
    "strings": "char **",
    "argvs": "char ***",
    "arguments": "char ***",  # the address of main's argv
    "buffer": "void *",  # of any type and rank in Fortran
    "address": "void *",  # where to store a pointer
    "pointer": "void *",
    "logical": "void *",  # a LOGICAL of any size
    "attribute": "void *",  # an address-sized INTEGER in Fortran
    "state": "void *",
    "attribute1": "void *",  # a default INTEGER, as in MPI-1
    "state1": "void *",
    **HANDLES,
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    twin_kinds: tuple[str, ...]  # in the call and in its _c twin, if they differ
    modifiers: frozenset[str]
    length: str | None  # None for a scalar
    columns: str | None

    @property
    def written(self) -> bool:
        return bool(self.modifiers & {"out", "inout"})

    @property
    def read(self) -> bool:
        return "out" not in self.modifiers

    @property
    def array(self) -> bool:
        return self.length is not None

    @property
    def callback(self) -> bool:
        return "_function" in self.kind

    @property
    def c_type(self) -> str:
        return C_TYPES.get(self.kind, f"MPI_{self.kind} *" if self.callback else f"MPI_{self.kind}")

    def declaration(self) -> str:
        constant = "const" in self.modifiers or (
            not self.written
            and "mutable" not in self.modifiers
            and (self.array or self.kind in ("buffer", "string", "status"))
        )
        start = ("const " if constant else "") + self.c_type
        if start.endswith("*"):
            return start + self.name
        if self.kind == "weight":  # gcc warns when an array parameter gets MPI_UNWEIGHTED
            return f"{start} *{self.name}"
        if self.array:
            return f"{start} {self.name}[]" + (f"[{self.columns}]" if self.columns else "")
        return f"{start} {'*' if self.written else ''}{self.name}"


@dataclass(frozen=True)
class Function:
    name: str  # in full, such as MPI_Send_c
    stem: str  # as in the table, without MPI_ or MPIX_
    parameters: tuple[Parameter, ...]
    variadic: bool
    result: str | None  # a kind, unless it returns an error code
    properties: frozenset[str]

    @property
    def c_result(self) -> str:
        return C_TYPES[self.result or "int"]

    @property
    def is_conversion(self) -> bool:
        return bool(self.result and re.search(r"_(toint|fromint|c2f|f2c)$", self.name))

    def other_names(self, abi: str) -> list[str]:
        """Open MPI 4.1 has the persistent collectives as an extension."""
        persistent_collective = (
            self.stem.endswith("_init") and self.has("comm") and self.has("info")
        )
        if abi != "openmpi" or not persistent_collective or self.has("partitions"):
            return []
        return [] if self.name.endswith("_c") else ["MPIX_" + self.stem]

    def has(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)

    def prototype(self, prefix: str = "") -> str:
        words = [parameter.declaration() for parameter in self.parameters]
        words += ["..."] * self.variadic
        return f"{self.c_result} {prefix}{self.name}({', '.join(words) or 'void'})"

    def twins(self) -> list["Function"]:
        """The function itself, then its _c twin if it has one."""
        if not any(parameter.twin_kinds for parameter in self.parameters):
            return [self]
        wide = [replace(p, kind=p.twin_kinds[1]) if p.twin_kinds else p for p in self.parameters]
        return [self, replace(self, name=self.name + "_c", parameters=tuple(wide))]


def parse_parameter(text: str) -> Parameter:
    match = re.fullmatch(r"((?:\w+ )*)([\w|]+) (\w+)(?:\[(\w*)\](?:\[(\d+)\])?)?", text)
    if not match:
        raise ValueError(f"api.txt: cannot read the parameter '{text}'")
    modifiers, kind, name, length, columns = match.groups()
    kinds = tuple(kind.split("|"))
    twin_kinds = kinds if len(kinds) > 1 else ()
    return Parameter(name, kinds[0], twin_kinds, frozenset(modifiers.split()), length, columns)


def parse_function(line: str) -> Function:
    match = re.fullmatch(r"(\w+)\((.*)\)(?: -> (\w+))?(.*)", line)
    if not match:
        raise ValueError(f"api.txt: cannot read the line '{line}'")
    name, inside, result, properties = match.groups()
    texts = inside.split(", ") if inside else []
    return Function(
        name=name if name.startswith("MPIX_") else "MPI_" + name,
        stem=name.removeprefix("MPIX_"),
        parameters=tuple(parse_parameter(text) for text in texts if text != "..."),
        variadic="..." in texts,
        result=result,
        properties=frozenset(properties.split()),
    )


def read_table(abi: str) -> list[Function]:
    """The functions of one of the ABIS."""
    lines = (Path(__file__).parent.parent / "api.txt").read_text().splitlines()
    functions = [parse_function(line) for line in lines if line and not line.startswith("#")]
    return [f for f in functions if abi in f.properties or not ABIS & f.properties]


def write_if_changed(path: Path, lines: list[str]) -> None:
    """Leaves an unchanged file alone, so that nothing is recompiled for it."""
    text = "\n".join(lines) + "\n"
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
