"""The first finding names the rank and the place of a delay that is planted in a random program.

With no arguments it tries a few small programs, and asserts only what holds on a loaded machine.
`blame.py SEEDS [FIRST]` tries that many of 4 to 64 ranks, and also runs each without its delay to
judge the gain that was predicted. That needs a quiet machine.
"""

import json
import random
import re
import sys
from functools import partial

from jobs import SCRATCH, excuse_if_busy, job_command, run, run_tests, weir

SHAPES = ["halo", "pipeline", "master_and_workers", "collectives", "fences"]
MANNERS = ["blocking", "spinning", "napping"]
UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
LEAST_RIGHT, GAIN_TOLERANCE = 0.98, 0.15


class Program:
    def __init__(self, seed, most_ranks, delays):
        choose = random.Random(seed)
        self.seed, self.shape = seed, SHAPES[seed % len(SHAPES)]
        self.ranks = round(4 * (most_ranks / 4) ** choose.random())
        polling = self.shape != "fences" and choose.random() < 0.5
        self.manner = 0 if not polling else 1 if self.ranks <= 6 else 2
        self.rank = choose.randrange(self.ranks)
        if self.shape == "master_and_workers" and choose.random() < 0.3:
            self.rank = 0
        self.place, self.delay = choose.randrange(2), choose.randint(*delays)
        self.variety = choose.randrange(10**6)

    def __str__(self):
        return (
            f"seed {self.seed}: {self.shape}, {MANNERS[self.manner]}, {self.ranks} ranks, "
            f"{self.delay} ms in rank {self.rank}"
        )

    def path(self, delay):
        return SCRATCH / f"{self.seed}-{delay}.json"

    def run(self, delay):
        """The report's path, the run's seconds and the line that follows the delay."""
        path = self.path(delay)
        command = job_command("one_delay", self.shape, self.ranks, "--report", path)
        result = run(*command, self.manner, self.rank, self.place, delay, self.variety)
        assert result.returncode == 0, result
        parts = json.loads(path.read_text())["ranks"]
        return path, max(part["elapsed_ns"] for part in parts) / 1e9, int(result.stdout)

    def first_finding(self):
        """Whether it is right, its text, and the run's seconds."""
        path, seconds, line = self.run(self.delay)
        text = weir("report", path).stdout
        first = "".join(re.findall(r"^  1\. (.*)", text, re.MULTILINE))
        right = re.match(rf"rank {self.rank} computes .* before \w+ at one_delay.c:{line}\b", first)
        return bool(right), first or text, seconds


def names_the_delay(seed):
    program = Program(seed, most_ranks=8, delays=(200, 300))
    right, finding, _ = program.first_finding()
    if not right and "a core" in finding:
        excuse_if_busy(json.loads(program.path(program.delay).read_text())["ranks"])
    assert right, f"{program}: {finding}"
    # Load can only lengthen a sleep. All five steps count, the first too.
    each = re.search(r"computes ([\d.]+) (\w+) a step", finding)
    assert float(each[1]) * UNITS[each[2]] > 0.85e-3 * program.delay, f"{program}: {finding}"


def prove(seeds):
    named = close = 0
    for seed in seeds:
        program = Program(seed, most_ranks=64, delays=(80, 120))
        right, finding, seconds = program.first_finding()
        measured = seconds - program.run(0)[1]
        gain = re.search(r"would end ([\d.]+) (\w+) sooner", finding)
        error = float(gain[1]) * UNITS[gain[2]] / measured - 1 if gain else -1
        named += right
        close += right and abs(error) <= GAIN_TOLERANCE
        print(f"{program}: {f'gain off by {error:+.0%}' if right else 'WRONG: ' + finding}")
    print(f"{named} of {len(seeds)} named rightly; {close} also with a gain within 15%")
    sys.exit(close < LEAST_RIGHT * len(seeds))


if sys.argv[1:] and sys.argv[1].isdigit():
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    prove(range(first, first + int(sys.argv[1])))
run_tests({f"test_{seed}": partial(names_the_delay, seed) for seed in range(10)}, at_once=3)
