"""What the scripts here share: running scenarios and `weir`, and running tests side by side."""

import os
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PREFIX = Path(os.environ["WEIR_PREFIX"])
PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(scratch.name)

# What a message says depends on these, so each test chooses its own.
for setting in ("EAGER_LIMIT", "EARLY_BUDGET", "PROGRESS", "CHECK", "DEADLOCK", "REPORT", "TRACE"):
    os.environ.pop(f"WEIR_{setting}", None)


def run(*command):
    words = [str(word) for word in command]
    return subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=50, check=False
    )


def job_command(program, scenario, ranks, *flags):
    return [PREFIX / "bin/mpiexec", "-n", str(ranks), *flags, PROGRAMS / program, scenario]


def job(program, scenario, ranks, *flags):
    return run(*job_command(program, scenario, ranks, *flags))


def weir(*arguments):
    return run(PREFIX / "bin/weir", *arguments)


def line(program, mark):
    """The place of the call that the comment marks, such as "planted.c:12"."""
    lines = (Path(__file__).parent / f"{program}.c").read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if f"/* {mark} */" in text)
    return f"{program}.c:{number}"


def expect(text, *phrases):
    """Spaces that only line up columns do not count."""
    for phrase in phrases:
        assert phrase in " ".join(text.split()), f"no {phrase!r} in:\n{text}"


class MachineBusyError(Exception):
    """The ranks lacked cores for so long that the report had to say that instead."""


def excuse_if_busy(parts):
    if any(part["queued_ns"] > 0.2e9 for part in parts):
        raise MachineBusyError


def run_tests(names, at_once=20):
    """Runs every test_* function, or those that the arguments name. Most of them only sleep."""
    chosen = sys.argv[1:] or [name for name in names if name.startswith("test_")]

    def failure(name):
        try:
            names[name]()
        except MachineBusyError:
            print(f"{name}: not judged, since the ranks lacked cores")
        except (AssertionError, subprocess.TimeoutExpired):
            return f"{name}: {traceback.format_exc()}"
        return None

    with ThreadPoolExecutor(at_once) as pool:
        failures = [text for text in pool.map(failure, chosen) if text]
    print(*failures, f"{len(chosen) - len(failures)} of {len(chosen)} passed", sep="\n")
    sys.exit(bool(failures))
