"""Jobs under --with-ft that lose ranks, hosts and links. Run it under ssh_hosts.sh 2."""

import os
import signal
import subprocess
import sys
import unittest
from contextlib import suppress
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "launch"))
from jobs import MPIEXEC, Job, JobTest, mpiexec  # noqa: E402

PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
RESPAWN, MIDWAY, MORTAL = (PROGRAMS / name for name in ("respawn", "midway", "mortal"))
FLAGS = ["--with-ft", "ulfm", "--link-timeout", "2s", "--hosts", "front,host1:2,host2"]


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def idling(*victims):
    """A job that has started, and the pids of those ranks."""
    job = Job(MPIEXEC, *FLAGS, MORTAL, "idle", *victims)
    return job, [int(job.stdout.readline()) for _ in victims]


class LostHosts(JobTest):
    def outlives(self, job, dead):
        self.assertEqual(self.lines(job), [f"survived {r}" for r in range(4) if r not in dead])
        for rank in dead:
            self.assertEqual(job.err.count(f"weir: rank {rank} on "), 1, job.err)

    def test_ranks_die(self):
        for way in "early", "signal", "finalize", "session":
            for dead in [0], [1, 2]:
                with self.subTest(way=way, dead=dead):
                    self.outlives(mpiexec(*FLAGS, MORTAL, way, *dead), dead)

    def test_an_agent_is_killed(self):
        for dead in [0], [3]:
            job = mpiexec(*FLAGS, MORTAL, "agent", *dead)
            self.outlives(job, dead)
            self.assertRegex(job.err, "lost host .*: its agent has ended")

    def test_a_cable_is_pulled(self):
        job, victims = idling(1, 2)
        ip("link set port1 down")
        try:
            for _ in range(2):
                self.assertRegex(job.stdout.readline(), "survived [03]")
            for pid in victims:
                self.assertFalse(Path(f"/proc/{pid}").exists(), "it was called dead too soon")
        finally:
            ip("link set port1 up")
        self.assertEqual(job.finish().returncode, 0)
        self.assertIn("lost host host1: nothing came from it", job.err)

    def test_ssh_is_killed(self):
        job, _ = idling(3)
        for pid in job.processes():
            with suppress(FileNotFoundError, ProcessLookupError):  # the kill ends others too
                words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                if words[0] == "ssh" and "host2" in words:
                    os.kill(pid, signal.SIGKILL)
        self.outlives(job.finish(), [3])

    def test_one_of_two_that_cannot_reach_each_other_is_killed(self):
        ip("-netns host1 route add blackhole 198.18.0.2")
        try:
            job = mpiexec(*FLAGS[:-1], "host1,host2", MORTAL, "apart")
        finally:
            ip("-netns host1 route del blackhole 198.18.0.2")
        self.assertEqual(len(self.lines(job)), 1)
        self.assertRegex(job.err, r"\Aweir: rank . on .* because rank . could not reach it\n\Z")

    def test_children_take_the_slots_of_the_dead(self):
        job = mpiexec(*FLAGS, RESPAWN, "3")
        self.assertEqual(self.lines(job), ["front", "host1", "host1", "host2"])

    def test_the_lost_are_replaced_again_and_again(self):
        job = mpiexec(*FLAGS, RESPAWN, "1,2", "0", "3", "0", "0,1")
        self.assertEqual(len(self.lines(job)), 4)

    def test_no_child_goes_to_a_lost_host(self):
        job = mpiexec(*FLAGS, RESPAWN, "3h", "1")
        self.assertEqual(len(self.lines(job)), 4)
        self.assertNotIn("host2", job.out)

    def test_a_whole_child_job_dies_on_another_host(self):
        job = mpiexec(*FLAGS[:-1], "host1:2,host2:2", "-n", 2, MIDWAY, "launcher")
        self.assertEqual(self.lines(job), ["survived"] * 2)


unittest.main()
