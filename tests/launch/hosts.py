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
        job = mpiexec(*arguments, env={"PATH": str(self.folder)})
        script.unlink()
        return job

    def test_each_launcher_gets_the_same_placement_and_settings(self):
        arguments = [
            "--hosts",
            "192.0.2.1:2,192.0.2.2",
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
            ("mpiexec.hydra", "-hosts 192.0.2.1:4,192.0.2.2:1 "),
            ("prterun", "--host 192.0.2.1:4,192.0.2.2:1 .* -x WEIR_BULK "),
            ("srun", "--nodelist (192.0.2.1,){4}192.0.2.2 "),
        ]:
            out = self.hand_over(launcher, *arguments).out
            self.assertRegex(out, expected + ".*-n 5 env K=v app -n direct")

    def test_with_no_launcher_it_says_which_to_install(self):
        self.fails(self.hand_over("other", "-H", "192.0.2.1", "app"), 1, "install mpiexec.hydra")

    def test_this_host_needs_no_launcher(self):
        self.works(self.hand_over("other", "--hosts", "localhost:3", ACTOR, "work"), 3)


unittest.main()
