"""Runs clang-tidy, and with it clang's warnings, once on each C file that the build compiles.

Usage: tidy.py BUILD_DIRECTORY [FILE...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r" -(flto\S*|fno-fat-lto-objects|mstringop-strategy=\w+)")


def main(build: Path, chosen: list[Path]) -> int:
    # The build compiles most files once for each ABI, and clang-tidy would check them as often.
    entries = {}
    for entry in reversed(json.loads((build / "compile_commands.json").read_text())):
        source = Path(entry["file"])
        if source.suffix == ".c" and build not in source.parents:
            entries[source] = {**entry, "command": GCC_ONLY.sub("", entry["command"])}

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(entries.values())))

        def check(source: Path) -> bool:
            command = ["clang-tidy", "--quiet", "-p", folder, str(source)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return not all(list(pool.map(check, chosen or entries)))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
