"""Spawning and connecting across hosts, through real logins. Run it under ssh_hosts.sh 2."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "launch"))
from jobs import MPIEXEC, Job, JobTest, mpiexec  # noqa: E402

PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
PARTY = PROGRAMS / "party"
ONE_OF_FOUR = ["--hosts", "host1:2,host2:2", "-n", 1]


class AcrossHosts(JobTest):
    def test_children_go_to_the_free_slots(self):
        steps = "spawn host work disconnect -- universe work disconnect"
        job = mpiexec(*ONE_OF_FOUR, PARTY, *steps.split())
        expected = ["4", "guest 0 on host1", "guest 1 on host2", "worked", "worked"]
        self.assertEqual(self.lines(job), expected)

    def test_jobs_meet_at_second_hand(self):
        self.lines(mpiexec("--hosts", "host1,host2:2", "-n", 2, PROGRAMS / "second_hand"))

    def test_a_remote_childs_death_ends_its_parent(self):
        steps = "spawn die receive -- compute"
        job = mpiexec("--hosts", "host1,host2:2", "-n", 1, PARTY, *steps.split())
        self.assertEqual(job.returncode, 1)
        self.assertRegex(job.err, "party.*rank 1 on host2 was killed by signal 9")
        self.assertIn("lost rank 0 of party on host2", job.err)

    def test_a_client_on_another_host(self):
        with tempfile.TemporaryDirectory() as folder:
            env = {"WEIR_NAMES": folder}
            steps = "publish" + " accept work disconnect" * 2
            server = Job(MPIEXEC, "-H", "host1:2", PARTY, *steps.split(), env=env)
            server.stdout.readline()
            steps = "connect work disconnect " * 2
            client = Job(MPIEXEC, "-H", "host2,host1", PARTY, *steps.split(), env=env)
            for job in [client, server]:
                self.assertEqual(self.lines(job.finish()), ["worked"] * 2)


unittest.main()
