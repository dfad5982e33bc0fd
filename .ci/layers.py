"""Checks that includes under src/ point down only."""

import re
import sys
from pathlib import Path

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


def main() -> int:
    level = {folder: height for height, folders in enumerate(LEVELS) for folder in folders}
    root = Path(__file__).parent.parent / "src"
    faults = []
    for path in sorted(root.rglob("*.[ch]")):
        source = path.relative_to(root)
        folder = source.parts[0]
        if folder not in level:
            faults.append(f"src/{source}: give {folder} a level in .ci/layers.py")
            continue
        for other in re.findall(r'^#include "([\w.]+)/', path.read_text(), re.MULTILINE):
            if other != folder and level.get(other, len(LEVELS)) >= level[folder]:
                faults.append(f"src/{source}: includes {other}/, which is not below {folder}/")
    print(*faults, sep="\n", end="\n" * bool(faults))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
