"""Jobs that meet, under each kind of launcher, and what happens when one of them dies."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "launch"))
from jobs import MPIEXEC, Job, JobTest  # noqa: E402

PARTY = str(Path(os.environ["TEST_PROGRAMS"]) / "party")
TRANSPORTS = [{}, {"WEIR_TRANSPORT": "tcp"}]
TWO = [MPIEXEC, "-n", 2]


class Meetings(JobTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        os.environ["WEIR_NAMES"] = str(self.folder / "names")

    def start(self, launcher, steps, **more):
        return Job(*launcher, PARTY, *steps.split(), cwd=self.folder, **more)

    def serve(self, launcher, steps, **more):
        server = self.start(launcher, "publish " + steps, **more)
        server.port = server.stdout.readline().strip()
        return server

    def each_transport(self, launcher, steps):
        jobs = [self.start(launcher, steps, env=env) for env in TRANSPORTS]
        return [job.finish() for job in jobs]

    def test_spawning_needs_nothing_of_the_launcher(self):
        launchers = [[], ["mpiexec.hydra", "-n", 2], ["prterun", "--allow-run-as-root", "-n", 1]]
        for launcher in launchers:
            if not launcher or shutil.which(launcher[0]):
                job = self.start(launcher, "spawn work disconnect -- work disconnect").finish()
                self.assertEqual(self.lines(job), ["worked", "worked"])

    def test_the_universe_counts_slots_or_cpus(self):
        cpus = len(os.sched_getaffinity(0))
        for launcher, size in [([], cpus), ([MPIEXEC, "-H", "localhost:5", "-n", 1], 5)]:
            job = self.start(launcher, "spawn universe -- universe").finish()
            self.assertEqual(self.lines(job), sorted(map(str, [size] + [max(size, 3)] * 2)))

    def test_clients_come_and_go(self):
        visit = "connect work disconnect "
        server = self.serve(TWO, "accept work disconnect " * 6)
        for launcher, steps, env in [
            ([], visit * 2, {}),
            (TWO, visit * 2, {"WEIR_TRANSPORT": "tcp"}),
            ([*TWO, "sh", "-c", '"$@" && "$@"', "-"], visit, {}),
        ]:
            client = self.start(launcher, steps, env=env).finish()
            self.assertEqual(self.lines(client), ["worked"] * 2)
        self.assertEqual(self.lines(server.finish()), ["worked"] * 6)
        self.assertEqual(list((self.folder / "names").iterdir()), [])

    def test_a_tolerant_server_outlives_its_clients(self):
        env = {"WEIR_FAULT_TOLERANCE": "on"}
        server = self.serve(TWO, "accept disconnect accept work disconnect " * 2, env=env)
        for launcher in [], TWO:
            self.start(launcher, "connect nap die disconnect", env=env).finish()
            client = self.start(launcher, "connect work disconnect", env=env).finish()
            self.assertEqual(self.lines(client), ["worked"])
        self.assertEqual(self.lines(server.finish()), ["worked"] * 2)

    def test_jobs_must_agree_on_fault_tolerance(self):
        server = self.serve([], "accept", env={"WEIR_FAULT_TOLERANCE": "on"})
        for job in self.start([], "connect").finish(), server.finish():
            self.assertIn("jobs that connect must agree on it", job.err)

    def test_nobody_needs_to_disconnect(self):
        for job in self.each_transport([], "spawn last -- last done"):
            self.assertEqual(self.lines(job), ["done"])

    def test_a_job_lasts_until_its_children_end(self):
        jobs = [self.start(launcher, "spawn nap done --") for launcher in [[], TWO]]
        for job in jobs:
            job.wait()
            self.assertEqual((job.processes(), self.lines(job.finish())), ([], ["done"]))

    def test_a_childs_death_ends_its_parents(self):
        stories = ["spawn die receive -- receive", "spawn abort -- compute"]
        jobs = [self.start(TWO, steps, env=env) for steps in stories for env in TRANSPORTS]
        for job in jobs:
            self.assertEqual(job.finish().returncode, 1, job.err)
            self.assertRegex(job.err, "rank 1 on .* was killed by signal 9|error code 7")
            self.assertRegex(job.err, "weir: rank .: .*of party")

    def test_a_childs_failure_shows_even_if_its_parent_has_finalized(self):
        for job in self.each_transport([], "spawn nap abort -- done"):
            self.assertEqual((job.returncode, job.out), (7, "done\n"), job.err)

    def test_a_parents_death_ends_its_children(self):
        for job in self.each_transport([], "spawn compute -- die"):
            self.assertRegex(job.err, "weir: rank .: .*of party")

    def test_a_death_after_disconnecting_concerns_nobody(self):
        steps = "spawn work disconnect die -- work disconnect nap done"
        for job in self.each_transport(TWO, steps):
            self.assertIn("done", self.lines(job))

    def test_a_clients_death_ends_the_server(self):
        server = self.serve(TWO, "accept receive")
        self.start([], "connect die").finish()
        self.assertRegex(server.finish().err, "of party .* has died while connected")

    def test_each_run_finds_its_own_name_and_a_dead_ones_is_gone(self):
        first = self.serve([], "line lookup die", stdin=subprocess.PIPE)
        second = self.serve([], "line die", stdin=subprocess.PIPE)
        self.assertIn(self.start([], "lookup").finish().out.strip(), [first.port, second.port])
        self.assertEqual(first.finish("\n").out.strip(), first.port)
        self.assertEqual(self.start([], "lookup").finish().out.strip(), second.port)
        second.finish("\n")
        self.assertIn("no job of this user has published", self.start([], "lookup").finish().out)

    def test_names_are_closed_to_other_users(self):
        server = self.serve([], "line", stdin=subprocess.PIPE, umask=0)
        names = self.folder / "names"
        for path in [names, *names.iterdir()]:
            self.assertEqual(path.stat().st_mode & 0o077, 0)
        server.finish("\n")
        names.chmod(0o755)
        self.assertRegex(self.start([], "publish").finish().err, "closed to others")


unittest.main()
