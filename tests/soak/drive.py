#!/usr/bin/env python3
"""Run the soak program job after job, stopping and continuing its ranks at random.

Each job's seed chooses its ranks, threads, transport, budget, eager limit and progress mode,
and whether ranks die.
A failure prints the command that repeats the job; timing is the one thing it cannot repeat.
"""

import argparse
import contextlib
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HANG_SECONDS = 40


def choose_settings(chance: random.Random, transports: list[str]) -> dict[str, str]:
    return {
        "WEIR_EARLY_BUDGET": chance.choice(["64M", "64M", "1M", "16K", "0"]),
        "WEIR_EAGER_LIMIT": chance.choice(["64K", "64K", "2M", "100", "0"]),
        "WEIR_PROGRESS": chance.choice(["auto", "auto", "start", "wait"]),
        "WEIR_BULK": chance.choice(["auto", "auto", "direct", "pipelined"]),
        "WEIR_TRANSPORT": transports[int(chance.random() * len(transports))],
        "WEIR_FAULT_TOLERANCE": chance.choice(["on", "off"]),
    }


def pause(pid: int, parent: int, seconds: float) -> None:
    """Stop a rank for a while. The descriptor keeps its pid from naming another process."""
    with (
        contextlib.suppress(ProcessLookupError, FileNotFoundError),
        contextlib.ExitStack() as stack,
    ):
        handle = os.pidfd_open(pid)
        stack.callback(os.close, handle)
        if f"PPid:\t{parent}\n" not in Path(f"/proc/{pid}/status").read_text():
            return
        signal.pidfd_send_signal(handle, signal.SIGSTOP)
        stack.callback(signal.pidfd_send_signal, handle, signal.SIGCONT)
        time.sleep(seconds)


def disturb(job: subprocess.Popen[bytes], log: Path, chance: random.Random, seconds: float) -> bool:
    """Pause ranks until the job ends. Returns False if it hangs."""
    deadline = time.monotonic() + seconds + HANG_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            job.wait(chance.uniform(0, 0.15))
            return True
        if pids := re.findall(r"^pid (\d+)\n", log.read_text(), re.MULTILINE):
            # A rare pause outlasts the time in which a deadlock would be reported.
            longest = min(5, seconds / 2) if chance.random() < 0.01 else 0.02
            pause(int(chance.choice(pids)), job.pid, chance.uniform(0, longest))
    return False


def run_job(seed: int, options: argparse.Namespace) -> bool:
    chance = random.Random(seed)
    settings = choose_settings(chance, options.transports.split(","))
    ranks, threads = chance.choice([2, 2, 3, 4, 5, 10]), chance.choice([0, 0, 1, 3])
    summary = f"seed {seed}: {ranks} ranks, {threads} threads, {' '.join(settings.values())}"
    command = [options.prefix / "bin/mpiexec", "-n", ranks, options.program]
    command += [seed, options.job_seconds, threads]
    environment = os.environ | settings | {"WEIR_INTERFACE": "lo"}
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        with subprocess.Popen(
            list(map(str, command)),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as job:
            try:
                if not disturb(job, log, chance, options.job_seconds):
                    print(f"{summary}: hung", flush=True)
                    subprocess.run(
                        [options.prefix / "bin/weir", "status", str(job.pid)],
                        check=False,
                    )
            finally:
                job.kill()
        said = re.sub(r"^pid \d+\n", "", log.read_text(), flags=re.MULTILINE).strip()
    print(f"{summary}: {said}", flush=True)
    # Under fault tolerance a crash is one more death to mpiexec.
    clean = (
        job.returncode == 0 and " rounds; " in said and not re.search("SIG(SEGV|ABRT|BUS)", said)
    )
    if not clean:
        print(
            f"FAILED. Repeat it with: {sys.argv[0]} --prefix {options.prefix} --seed {seed} "
            f"--seconds 0 --job-seconds {options.job_seconds} --transports {options.transports}",
            flush=True,
        )
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600, help="in all; 0 runs one job")
    parser.add_argument("--job-seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first job's")
    parser.add_argument("--transports", default="shm,tcp", help="some of shm, tcp and ofi")
    parser.add_argument(
        "--prefix",
        type=Path,
        default=os.environ.get("WEIR_PREFIX", "build"),
        help="the build tree",
    )
    options = parser.parse_args()
    options.program = options.prefix / "tests/soak/soak"
    if not options.program.exists():
        parser.error(f"{options.program} is missing: build the target tests_soak")
    start = time.monotonic()
    jobs = 0
    while jobs == 0 or time.monotonic() - start < options.seconds:
        if not run_job(options.seed + jobs, options):
            return 1
        jobs += 1
    print(f"{jobs} jobs ran clean in {time.monotonic() - start:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
