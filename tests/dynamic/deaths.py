"""Deaths in jobs that have spawned each other, under --with-ft."""

import os
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "launch"))
from jobs import JobTest, mpiexec, run  # noqa: E402

RESPAWN, MIDWAY = (Path(os.environ["TEST_PROGRAMS"]) / name for name in ("respawn", "midway"))
WAYS = ["--with-ft", "ulfm"], ["--with-ft", "ulfm", "--transport", "tcp"]


class Deaths(JobTest):
    def test_the_lost_are_replaced_until_no_first_rank_is_left(self):
        for flags in *WAYS, ["--with-ft", "ulfm", "--progress", "wait"]:
            job = mpiexec(*flags, "-n", 3, RESPAWN, "1", "2", "0", "1,2", "0", "0", "0,1")
            self.assertEqual(len(self.lines(job)), 3)
            self.assertEqual(job.err.count("was killed by signal 9"), 9, job.err)

    def test_no_call_hangs(self):
        survivors = {"accept": 2, "connect": 2, "early": 3, "disconnect": 3, "launcher": 3}
        for flags in WAYS:
            for part, count in (survivors | {"orphans": 2, "absent": 2}).items():
                with self.subTest(part=part, flags=flags):
                    job = mpiexec(*flags, "-n", 3, MIDWAY, part)
                    self.assertEqual(self.lines(job), ["survived"] * count)

    def test_a_parent_dies_at_any_moment_of_a_spawn(self):
        for seed in range(10):
            job = mpiexec(*WAYS[seed % 2], "-n", 3, MIDWAY, "parent", env={"TEST_SEED": str(seed)})
            self.assertEqual(self.lines(job), ["survived"] * 2)

    def test_a_childs_abort_ends_its_parents(self):
        job = mpiexec(*WAYS[0], "-n", 2, MIDWAY, "abort")
        self.assertIn("has been aborted while connected", job.err)
        self.assertEqual((job.returncode, job.out), (1, ""))

    def test_a_parent_without_a_launcher(self):
        env = {"WEIR_FAULT_TOLERANCE": "on"}
        self.assertEqual(self.lines(run(MIDWAY, "launcher", env=env)), ["survived"])
        self.assertEqual(run(MIDWAY, "orphans", env=env).out, "survived\n" * 2)


unittest.main()
