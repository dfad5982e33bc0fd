"""Host lists, and the command that each launcher is handed. The launchers here only echo."""

import tempfile
import unittest
from pathlib import Path

from jobs import ACTOR, JobTest, mpiexec


class Hosts(JobTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def hand_over(self, launcher, *arguments):
        script = self.folder / launcher
        script.write_text('#!/bin/sh\necho "$@" "$WEIR_BULK"\n')
        script.chmod(0o755)
        job = mpiexec("--launcher", launcher, *arguments, env={"PATH": str(self.folder)})
        script.unlink()
        return job

    def test_each_launcher_gets_the_same_placement_and_settings(self):
        arguments = [
            "--hosts",
            "203.0.113.1:2,203.0.113.2",
            "-n",
            5,
            "--bulk",
            "direct",
            "-env",
            "K",
            "v",
            "app",
            "-n",
        ]
        for launcher, expected in [
            ("mpiexec.hydra", "-hosts 203.0.113.1:4,203.0.113.2:1 "),
            ("prterun", "--host 203.0.113.1:4,203.0.113.2:1 .* -x WEIR_BULK "),
            ("srun", "--nodelist (203.0.113.1,){4}203.0.113.2 "),
        ]:
            out = self.hand_over(launcher, *arguments).out
            self.assertRegex(out, expected + ".*-n 5 env K=v app -n direct")

    def test_srun_does_not_overcommit_outside_an_allocation(self):
        self.assertNotIn("--overcommit", self.hand_over("srun", "-n", 2, "app").out)

    def test_a_launcher_that_is_not_installed(self):
        job = mpiexec("--launcher", "hydra", "app", env={"PATH": str(self.folder)})
        self.fails(job, 1, "mpiexec.hydra is not on PATH")

    def test_this_host_needs_no_launcher(self):
        job = mpiexec("--hosts", "localhost:3", ACTOR, "work", env={"PATH": str(self.folder)})
        self.works(job, 3)


unittest.main()
