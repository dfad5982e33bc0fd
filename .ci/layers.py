"""Checks the shape of the source: see docs/architecture.md."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent

# From the bottom. Folders on one level do not include each other.
LEVELS = [
    ["base"],
    ["boot"],
    ["process"],
    ["datatype"],
    ["observe"],
    ["endpoint"],
    ["transport"],
    ["engine"],
    ["p2p"],
    ["comm"],
    ["coll"],
    ["derive"],
    ["diagnose", "dynamic", "io", "partitioned", "rma"],
    ["api"],
]
LEVEL = {folder: height for height, folders in enumerate(LEVELS) for folder in folders}

# A global pointer to a function lets a layer call one above it. Each must have a reason why a
# plain call cannot take its place.
HOOKS = {
    "job_ender": "the tools use fatal() too, and have no job to end",
    "last_words": "the launcher's watcher ends a job whose report is still to be saved",
    "errhandler_before_abort": "a fatal error saves the report, which needs communicators",
    "race_hook": "only tests set it",
    "on_long_wait": "deadlock detection sends frames through the engine that runs it",
    "tool_event": "MPI_T's callbacks are the program's",
    "tool_deliver": "MPI_T's callbacks are the program's",
}

POINTER = r"\(\*(?:_Atomic |volatile )?(\w+)\)\("


def code_of(path: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def sources(*folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]"))


def includes_point_down(folder: str, code: str) -> Iterator[str]:
    for other in re.findall(r'^#include "([\w.]+)/', code, re.MULTILINE):
        if other != folder and LEVEL.get(other, len(LEVELS)) >= LEVEL[folder]:
            yield f"includes {other}/, which is not below {folder}/"


def no_transport_is_named(folder: str, code: str) -> Iterator[str]:
    if folder in ("transport", "base"):  # the settings list the choices
        return
    names = r"\b(?:(?:shm|tcp|ofi)(?:_\w+)?|transport/self|TRANSPORT_(?:SHM|TCP|OFI))\b"
    for name in sorted(
        set(re.findall(names, re.sub(r'(?<!#include )"[^"\n]*"|<[\w/.]+>', "", code)))
    ):
        yield f"names a transport ({name}): ask its table what it can do"


def hooks_have_reasons(code: str) -> Iterator[str]:
    alone = re.findall(rf"^(?:extern |static )[\w *]+{POINTER}", code, re.MULTILINE)
    in_globals = [
        name
        for body in re.findall(
            r"^extern struct \w+ \{(.*?)^\} \w+;", code, re.MULTILINE | re.DOTALL
        )
        for name in re.findall(POINTER, body)
    ]
    for name in sorted({*alone, *in_globals} - HOOKS.keys()):
        yield f"{name} is a hook: call the function itself, or give a reason in .ci/layers.py"


def faults() -> Iterator[str]:
    for path in sources("src"):
        folder, code = path.relative_to(ROOT).parts[1], code_of(path)
        if folder not in LEVEL:
            found = [f"give {folder} a level in .ci/layers.py"]
        else:
            found = [*includes_point_down(folder, code), *no_transport_is_named(folder, code)]
            found += hooks_have_reasons(code)
        yield from (f"{path.relative_to(ROOT)}: {fault}" for fault in found)

    defined = defaultdict(list)
    for path in sources("src", "tools", "abi"):
        code, name = code_of(path), path.relative_to(ROOT)
        if "pthread_create(" in code and path.name != "thread.c":
            yield f"{name}: start threads with thread_start()"
        for tag in set(re.findall(r"\bstruct (\w+) \{", code)):
            if not tag.startswith(("MPI", "ompi")):  # each ABI has its own
                defined[tag].append(str(name))
    for tag, places in defined.items():
        if len(places) > 1:
            yield f"struct {tag} has more than one meaning: {', '.join(places)}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
