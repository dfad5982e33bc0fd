"""What the launch tests share: running a job, and finding every process that it made."""

import os
import signal
import subprocess
import time
import unittest
import uuid
from pathlib import Path

BIN = Path(os.environ["WEIR_PREFIX"]) / "bin"
MPIEXEC, WEIR = str(BIN / "mpiexec"), str(BIN / "weir")
ACTOR, EXCHANGE, DENY, SESSION = (
    str(Path(os.environ["TEST_PROGRAMS"]) / name)
    for name in ("actor", "exchange", "deny", "session")
)
SANITIZED = any(mark in Path(MPIEXEC).read_bytes() for mark in (b"san.so", b"__asan"))


class Job(subprocess.Popen):
    """A command whose descendants all carry a mark in their environment."""

    def __init__(self, *command, env=None, **more):
        mark = uuid.uuid4().hex
        self.mark = f"JOB_MARK={mark}".encode()
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        super().__init__(
            [str(word) for word in command],
            env=os.environ | {"JOB_MARK": mark} | (env or {}),
            text=True,
            errors="replace",
            **(streams | more),
        )
        self.out = self.err = ""

    def processes(self):
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if self.mark in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
            except OSError:
                pass
        return found

    def finish(self, text=None):
        """Waits for the end, and fails if any process outlives it for long."""
        try:
            self.out, self.err = self.communicate(text, timeout=30)
            deadline = time.monotonic() + 10
            while left := self.processes():
                assert time.monotonic() < deadline, f"{self.args} left {left}"
                time.sleep(0.01)
        except (subprocess.TimeoutExpired, AssertionError):
            for pid in self.processes():
                os.kill(pid, signal.SIGKILL)
            raise
        return self


def run(*command, **more):
    return Job(*command, **more).finish()


def mpiexec(*arguments, **more):
    return run(MPIEXEC, *arguments, **more)


class JobTest(unittest.TestCase):
    def lines(self, job):
        """The sorted output of a job that must have succeeded."""
        self.assertEqual(job.returncode, 0, job.err)
        return sorted(job.out.splitlines())

    def fails(self, job, status, pattern):
        """The job ended with this status, and mpiexec or a rank said one line."""
        self.assertRegex(job.err, rf"\Aweir: .*{pattern}.*\n\Z")
        self.assertEqual(job.returncode, status)

    def works(self, job, ranks):
        self.assertEqual(self.lines(job), sorted(f"done {r}/{ranks}" for r in range(ranks)))
