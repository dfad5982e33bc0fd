#!/usr/bin/env python3
"""Run the program `survive` job after job, while its ranks are killed at random instants.

Each job's seed chooses its ranks, settings, victims and their moments. A job fails if it hangs, if
a check in the program fails, if a rank dies that should not, or if the survivors disagree.
With --hosts, run this under tests/support/ssh_hosts.sh; some jobs then lose a whole host.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HANG_SECONDS = 30


@dataclass
class Plan:
    ranks: int
    placing: list[str]
    settings: dict[str, str]
    fates: dict[int, str]
    lost_host: range  # its ranks
    host_delay: float


def choose_fate(chance: random.Random, moment: str, seconds: float) -> str:
    longest = {"init": 5000, "work": seconds * 1e6}.get(moment, 2 ** chance.uniform(3, 11))
    return f"{moment}:{int(chance.uniform(0, longest))}"


def choose_plan(seed: int, options: argparse.Namespace) -> Plan:
    chance = random.Random(seed)
    transport = chance.choice(options.transports.split(","))
    settings = {
        "WEIR_EARLY_BUDGET": chance.choice(["64M", "64M", "1M", "16K", "0"]),
        "WEIR_EAGER_LIMIT": chance.choice(["64K", "64K", "2M", "100", "0"]),
        "WEIR_PROGRESS": chance.choice(["auto", "auto", "start", "wait"]),
        "WEIR_BULK": chance.choice(["auto", "auto", "direct", "pipelined"]),
    }
    lost_host, placing = range(0), []
    if options.hosts:
        each = chance.choice([1, 2, 2, 3])
        ranks = each * options.hosts
        placing = ["--hosts", ",".join(f"host{i + 1}:{each}" for i in range(options.hosts))]
        settings |= {"WEIR_TRANSPORT": "auto", "WEIR_INTERFACE": "auto"}
        settings["WEIR_NETWORK"] = "tcp" if transport == "shm" else transport
        if chance.random() < 0.3:
            first = each * chance.randrange(options.hosts)
            lost_host = range(first, first + each)
    else:
        ranks = chance.choice([2, 2, 3, 4, 5, 6, 9])
        settings |= {"WEIR_TRANSPORT": transport, "WEIR_INTERFACE": "lo"}

    others = [rank for rank in range(ranks) if rank not in lost_host]
    chance.shuffle(others)
    if 0 in others and chance.random() < 0.3:
        others.sort(key=bool)
    victims = others[: min(chance.choice([1, 1, 2, 3, 8]), len(others) - 1)]
    fates = dict.fromkeys(lost_host, "outside:0")
    for rank in victims:
        moments = ["init", "finalize"] + ["work"] * 8 + ["recovery"] * 10 * bool(fates)
        fates[rank] = choose_fate(chance, chance.choice(moments), options.job_seconds)
    return Plan(ranks, placing, settings, fates, lost_host, chance.uniform(0, options.job_seconds))


def kill_host(plan: Plan, job: subprocess.Popen[bytes], log: Path) -> None:
    """Kill a host's agent and ranks, once they have all started."""
    deadline = time.monotonic() + HANG_SECONDS
    while job.poll() is None and time.monotonic() < deadline:
        lines = re.findall(r"^rank (\d+) is process (\d+) of (\d+)\n", log.read_text(), re.M)
        found = [line for line in lines if int(line[0]) in plan.lost_host]
        if len(found) == len(plan.lost_host):
            with contextlib.suppress(ProcessLookupError), contextlib.ExitStack() as stack:
                handles = []  # which keep the numbers from naming other processes
                for pid in [found[0][2], *(line[1] for line in found)]:
                    handles.append(os.pidfd_open(int(pid)))
                    stack.callback(os.close, handles[-1])
                time.sleep(plan.host_delay)
                for handle in handles:
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
            return
        time.sleep(0.002)


def judge(plan: Plan, status: int, said: str) -> str | None:
    """What is wrong with a job that has ended."""
    endings = {int(rank): text for rank, text in re.findall(r"^rank (\d+) ends (.*)", said, re.M)}
    if status != 0:
        return f"mpiexec exited with {status}"
    if missing := set(range(plan.ranks)) - set(plan.fates) - set(endings):
        return f"ranks {sorted(missing)} did not reach the end"
    if re.search(r"SIG(SEGV|ABRT|BUS|ILL|FPE|PIPE)|Segmentation|Sanitizer|should be", said):
        return "a rank has crashed"
    if len({text for rank, text in endings.items() if rank not in plan.fates}) > 1:
        return "the survivors disagree"
    return None


def run_job(seed: int, options: argparse.Namespace) -> int | None:
    """Returns how many ranks died, or None if the job failed."""
    plan = choose_plan(seed, options)
    command = [f"{options.prefix}/bin/mpiexec", "--with-ft", "ulfm", *plan.placing]
    command += ["-n", str(plan.ranks), f"{options.prefix}/tests/fault/survive"]
    command += [str(seed), str(options.job_seconds)]
    command += [f"{rank}:{fate}" for rank, fate in plan.fates.items()]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        with subprocess.Popen(
            command,
            env=os.environ | plan.settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as job:
            try:
                if plan.lost_host:
                    kill_host(plan, job, log)
                fault = judge(plan, job.wait(HANG_SECONDS), log.read_text())
            except subprocess.TimeoutExpired:
                fault = "it hung"
                status = [f"{options.prefix}/bin/weir", "status", str(job.pid)]
                subprocess.run(status, stdout=output, stderr=output, check=False)
            finally:
                job.kill()
        said = log.read_text()
    if not fault:
        return plan.ranks - len(re.findall(r"^rank \d+ ends", said, re.M))
    settings = [f"{name}={value}" for name, value in plan.settings.items()]
    print(f"FAILED, seed {seed}: {fault}\n{' '.join(settings + command)}\n{said}", flush=True)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--at-once", type=int, default=1, help="how many jobs run side by side")
    parser.add_argument("--job-seconds", type=float, default=0.04)
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first job's")
    parser.add_argument("--transports", default="shm,tcp", help="some of shm, tcp and ofi")
    parser.add_argument("--hosts", type=int, default=0, help="how many ssh_hosts.sh has made")
    parser.add_argument(
        "--prefix", type=Path, default=os.environ.get("WEIR_PREFIX", "build"), help="the build tree"
    )
    options = parser.parse_args()
    options.prefix = options.prefix.resolve()
    if not (options.prefix / "tests/fault/survive").exists():
        parser.error("the program is missing: build the target tests_fault")
    seeds = range(options.seed, options.seed + options.jobs)
    with ThreadPoolExecutor(options.at_once) as pool:
        deaths = list(pool.map(lambda seed: run_job(seed, options), seeds))
    print(f"{len(seeds)} jobs, {sum(filter(None, deaths))} deaths, {deaths.count(None)} failures")
    return int(None in deaths)


if __name__ == "__main__":
    sys.exit(main())
