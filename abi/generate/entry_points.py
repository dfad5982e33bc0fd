"""Writes the C side of the API table: the public prototypes, the prototypes of the hand-written
api_* functions, and the MPI_* entry points that wrap them.

Usage: entry_points.py ABI HEADER_DIRECTORY SOURCE_DIRECTORY
"""

import re
import sys
from pathlib import Path

from table import Function, Parameter, read_table, write_if_changed

NOTICE = "/* Generated from abi/api.txt. */"

# The handles that reach api_* as objects. Errors are raised on all but a group.
OBJECTS = {"comm": "comm", "win": "window", "file": "file", "session": "session", "group": "group"}


def implementation(function: Function) -> str:
    return "api_" + function.stem.lower().removesuffix("_x")


def is_object(function: Function, parameter: Parameter) -> bool:
    return (
        parameter.kind in OBJECTS
        and not (parameter.written or parameter.array or function.result)
        and "raw" not in parameter.modifiers
    )


def implementation_prototype(function: Function) -> str:
    words = []
    for parameter in function.twins()[-1].parameters:
        if is_object(function, parameter):
            words.append(f"struct {OBJECTS[parameter.kind]} *{parameter.name}")
        elif parameter.twin_kinds and parameter.array:
            words.append(f"struct numbers {parameter.name}")
        else:
            words.append(parameter.declaration())
    return f"{function.c_result} {implementation(function)}({', '.join(words) or 'void'});"


def pointer_check(parameter: Parameter) -> str | None:
    check = f'pointer_argument({parameter.name}, "{parameter.name}")'
    if parameter.array:
        return check if str(parameter.length).startswith("MPI_") else None
    if "optional" in parameter.modifiers or parameter.kind in ("buffer", "arguments"):
        return None
    if parameter.kind == "status" and not parameter.read:
        return f"{parameter.name} == MPI_STATUS_IGNORE ? MPI_SUCCESS : {check}"
    return check if parameter.written or parameter.kind == "status" else None


class Wrapper:
    """The body of an entry point that returns an error code."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.variables: list[str] = []
        self.steps: list[str] = []  # each gives an error class, and runs if the last gave none
        self.afterwards: list[str] = []
        self.tool = function.stem.startswith("T_")
        if not self.tool and "anytime" not in function.properties:
            self.steps.append("call_require_active()")
        if "starts" in function.properties:
            self.steps.append("foreign_mpi_refuse()")

    def add_call(self) -> None:
        parameters = self.function.parameters
        for parameter in parameters:
            if is_object(self.function, parameter):
                name = parameter.name
                self.variables.append(f"struct {OBJECTS[parameter.kind]} *{name}_ = NULL;")
                kind = "HANDLE_" + parameter.kind.upper()
                self.steps.append(f'HANDLE_ARGUMENT({kind}, {name}, "{name}", &{name}_)')
        if not self.tool:
            self.steps += filter(None, map(pointer_check, parameters))
        arguments = ", ".join(self.argument(parameter) for parameter in parameters)
        self.steps.append(f"{implementation(self.function)}({arguments})")

    def argument(self, parameter: Parameter) -> str:
        name = parameter.name
        if is_object(self.function, parameter):
            return name + "_"
        if parameter.twin_kinds and parameter.array:
            return f"(struct numbers){{{name}, {str(parameter.kind != 'int').lower()}}}"
        if not (parameter.written and parameter.twin_kinds[:1] == (parameter.kind,)):
            return name
        first = f"{name} ? *{name} : 0" if parameter.read else "0"
        self.variables.append(f"MPI_{parameter.twin_kinds[1].capitalize()} {name}_ = {first};")
        narrow = f"{name}_ > INT_MAX ? MPI_UNDEFINED : (int)" if parameter.kind == "int" else ""
        self.afterwards.append(f"*{name} = {narrow}{name}_;")
        return f"&{name}_"

    def target(self) -> str:
        """Looked up afresh, since a callback or another thread may have freed the object."""
        for parameter in self.function.parameters:
            if is_object(self.function, parameter) and parameter.kind != "group":
                found = f"HANDLE_{parameter.kind.upper()}, HANDLE_VALUE({parameter.name})"
                return f"likely(!code) ? NULL : target_find({found})"
        return "NULL"

    def lines(self) -> list[str]:
        enter, leave = "enter", "leave"
        if "hot" in self.function.properties:
            enter, leave = "call_enter", "call_leave"
        lines = [f'{enter}("{self.function.name}", CALL_SITE);', *self.variables]
        lines.append(f"int code = {self.steps[0]};")
        lines += [f"if (likely(!code)) code = {step};" for step in self.steps[1:]]
        lines += [f"if (!code) {statement}" for statement in self.afterwards]
        if self.tool:
            return [*lines, f"{leave}(MPI_SUCCESS, NULL);", "return code;"]
        return [*lines, f"return {leave}(code, {self.target()});"]


def entry_point(function: Function, supported: bool) -> list[str]:
    names = ", ".join(parameter.name for parameter in function.parameters)
    if function.is_conversion and function.result == "int":
        body = [f"return abi_handle_to_fortran(HANDLE_VALUE({names}));"]
    elif function.is_conversion:
        value = f"abi_handle_from_fortran(HANDLE_{str(function.result).upper()}, {names})"
        body = [f"return HANDLE_AS({function.c_result}, {value});"]
    elif function.result and supported:
        body = [f"return {implementation(function)}({names});"]
    elif function.result:
        body = ['fatal("%s is not supported", __func__);']
    else:
        wrapper = Wrapper(function)
        if supported:
            wrapper.add_call()
        else:
            wrapper.steps.append("refuse_unsupported()")
        body = wrapper.lines()
    return [
        f"EXPORTED {function.prototype('P')}",
        "{",
        *("    " + line for line in body),
        "}",
        f"WEAK_ALIAS({function.name}, P{function.name});",
        "",
    ]


def implemented(abi: str) -> set[str]:
    root = Path(__file__).parent.parent.parent
    sources = [*(root / "src/api").rglob("*.c"), *(root / "abi" / abi).glob("*.c")]
    sources += [root / "abi/shared_extras.c"] * (abi != "standard")
    pattern = re.compile(r"^(?!static)\w[\w ]* (api_\w+)\(", re.MULTILINE)
    return {name for source in sources for name in pattern.findall(source.read_text())}


def main(abi: str, headers: Path, sources: Path) -> None:
    table = read_table(abi)
    everything = [twin for function in table for twin in function.twins()]
    public = [f"{f.prototype(prefix)};" for prefix in ("", "P") for f in everything]
    write_if_changed(headers / "mpi_calls.h", [NOTICE, *public])

    written = [f for f in table if not f.is_conversion]
    private = [implementation_prototype(f) for f in written if not f.stem.endswith("_x")]
    head = ["#pragma once", '#include "base/numbers.h"', "#include <mpi.h>"]
    head += [f"struct {name};" for name in OBJECTS.values()]
    write_if_changed(sources / "api_calls.h", [NOTICE, *head, *private])

    found = implemented(abi)
    lines = [NOTICE, '#include "entry_point.h"', '#include "api_calls.h"', ""]
    for function in everything:
        lines += entry_point(function, implementation(function) in found)
        for name in function.other_names(abi):
            lines += [f"WEAK_ALIAS({prefix}{name}, P{function.name});" for prefix in ("", "P")]
    write_if_changed(sources / "entry_points.c", lines)
    missing = sorted(f.name for f in written if implementation(f) not in found)
    write_if_changed(sources / "unsupported.txt", missing)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
