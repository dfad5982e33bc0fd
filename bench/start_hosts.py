#!/usr/bin/env python3
"""Times starting and ending a job of one rank a host, through a real sshd on each, beside Hydra.

    bench/start_hosts.py --weir build --mpich PREFIX [--hosts 64] [--runs 5]

The hosts are network namespaces on this machine. The launchers take turns.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


def seconds(command: list[str]) -> float:
    began = time.monotonic()
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def build_hello(prefix: Path, name: str) -> str:
    program = f"/run/home/{name}"
    command = [str(prefix / "bin/mpicc"), "-O2", str(HERE / "hello.c"), "-o", program]
    command.append(f"-Wl,-rpath,{prefix}/lib")
    subprocess.run(command, env=os.environ | {"MPICH_CC": "cc"}, check=True)
    return program


def measure(weir: Path, mpich: Path, count: int, runs: int) -> None:
    hosts = ["-hosts", ",".join(f"host{n + 1}" for n in range(count)), "-n", str(count)]
    ours = [str(weir / "bin/mpiexec"), *hosts]
    hydra = [str(mpich / "bin/mpiexec.hydra"), "-launcher", "ssh", *hosts]
    hello = build_hello(weir, "hello")
    # The hosts share a kernel, so MPICH must be told that they share no memory.
    sockets = ["-genv", "MPIR_CVAR_CH4_NETMOD", "ofi", "-genv", "FI_PROVIDER", "tcp"]
    rows = {
        "true, Weir's mpiexec": [*ours, "true"],
        "true, Hydra": [*hydra, "true"],
        "hello.c on Weir, Weir's mpiexec": [*ours, hello],
        "hello.c on Weir, Hydra": [*hydra, hello],
        "hello.c on MPICH, Hydra": [*hydra, *sockets, build_hello(mpich, "hello.mpich")],
    }
    times: dict[str, list[float]] = {name: [] for name in rows}
    for _ in range(runs):
        for name, command in rows.items():
            times[name].append(seconds(command))
    print(f"{count} hosts, seconds: median (least to most) of {runs} runs")
    for name, taken in times.items():
        print(f"{name:34}{statistics.median(taken):7.2f} ({min(taken):.2f} to {max(taken):.2f})")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--weir", type=Path, default=Path("build"), help="its build or prefix")
    parser.add_argument("--mpich", type=Path, required=True, help="the prefix of MPICH 5")
    parser.add_argument("--hosts", type=int, default=64)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not given.inside:
        fixture = [str(HERE.parent / "tests/support/ssh_hosts.sh"), str(given.hosts)]
        return subprocess.call([*fixture, sys.executable, *sys.argv, "--inside"])
    measure(given.weir.resolve(), given.mpich.resolve(), given.hosts, given.runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
