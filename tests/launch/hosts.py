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
        script.write_text('#!/bin/sh\necho "$@" "$WEIR_BULK" "$LD_AUDIT" "$MPIEXEC_TIMEOUT"\n')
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

    def test_other_mpis_programs_run_on_weir_under_each_launcher(self):
        for launcher in "mpiexec.hydra", "prterun", "srun":
            self.assertIn("/libweir_audit.so", self.hand_over(launcher, "app").out)
            self.assertNotIn("audit", self.hand_over(launcher, "--keep-mpi", "app").out)
        self.assertIn(" -x LD_AUDIT ", self.hand_over("prterun", "app").out)

    def test_no_flag_is_dropped_in_silence(self):
        for launcher, expected in [
            ("mpiexec.hydra", "audit.so 120"),
            ("prterun", " --timeout 120 "),
            ("srun", " --time 0:120 "),
        ]:
            self.assertIn(expected, self.hand_over(launcher, "--timeout", "2min", "app").out)
        by_node = ["-H", "203.0.113.1:2,203.0.113.2", "--map-by", "node", "app"]
        out = self.hand_over("srun", *by_node).out
        self.assertIn(" 203.0.113.1,203.0.113.2,203.0.113.1 ", out)
        self.fails(self.hand_over("prterun", *by_node), 0, "order of ranks .*not handed over")
        self.fails(self.hand_over("srun", "--stdin", "none", "app"), 0, "--stdin is not handed")

    def test_srun_does_not_overcommit_outside_an_allocation(self):
        self.assertNotIn("--overcommit", self.hand_over("srun", "-n", 2, "app").out)

    def test_a_launcher_that_is_not_installed(self):
        job = mpiexec("--launcher", "hydra", "app", env={"PATH": str(self.folder)})
        self.fails(job, 1, "mpiexec.hydra is not on PATH")

    def test_this_host_needs_no_launcher(self):
        job = mpiexec("--hosts", "localhost:3", ACTOR, "work", env={"PATH": str(self.folder)})
        self.works(job, 3)


unittest.main()
