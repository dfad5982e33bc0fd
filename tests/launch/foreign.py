"""The same programs under a real launcher: hydra, prterun, or srun with pmi2 or pmix."""

import os
import shutil
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from jobs import ACTOR, EXCHANGE, MPIEXEC, SANITIZED, SESSION, Job, JobTest, mpiexec, run

LAUNCHERS = {
    "hydra": ["mpiexec.hydra"],
    "prterun": ["prterun", "--allow-run-as-root", "--map-by", ":oversubscribe"],
    "pmi2": ["srun", "--overcommit", "--mpi=pmi2"],
    "pmix": ["srun", "--overcommit", "--mpi=pmix"],
}


class Foreign(JobTest):
    name = ""

    def start(self, *command):
        leaks = {"ASAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {}  # libpmix has some
        return Job(*LAUNCHERS[self.name], "-n", 3, *command, env=leaks)

    def test_exchange(self):
        expected = [f"rank {r}/3 app 0 host 0/1 local {r}/3" for r in range(3)]
        self.assertEqual(self.lines(self.start(EXCHANGE).finish()), expected)

    def test_work(self):
        self.works(self.start(ACTOR, "work").finish(), 3)

    def test_fault_tolerance_is_refused(self):
        job = self.start("env", "WEIR_FAULT_TOLERANCE=on", ACTOR, "work").finish()
        self.assertIn("cannot outlive a rank", job.err)
        self.assertNotEqual(job.returncode, 0)

    def test_sessions_and_endings(self):
        for part in "local", "exit", "again":
            with self.subTest(part), tempfile.TemporaryDirectory() as folder:
                self.works(self.start(SESSION, part, f"{folder}/opened").finish(), 3)

    def test_the_launchers_map_is_checked(self):
        if self.name != "hydra" or run("unshare", "-n", "true").returncode:
            self.skipTest("needs Hydra and namespaces")
        script = '[ "$PMI_RANK" = $1 ] && exec unshare -n "$0"; exec "$0"'
        for apart, last in ("none", "host 0/1 local 11/12"), (4, "host 0/2 local 10/11"):
            job = run("mpiexec.hydra", "-n", 12, "sh", "-c", script, EXCHANGE, apart)
            self.assertIn(f"rank 11/12 app 0 {last}", self.lines(job))

    def test_the_launchers_own_libpmix_is_found(self):
        if self.name != "prterun" or SANITIZED or run("unshare", "-m", "true").returncode:
            self.skipTest("needs prterun and namespaces")
        script = """grep -q ' /usr/lib/.*libpmix' /proc/$PPID/maps && exec "$@"
            for file in $(/sbin/ldconfig -p | sed -n 's/.*libpmix.so.2 .*=> //p'); do
                mount --bind /dev/null $file
            done
            exec "$@"
        """
        self.works(self.start("unshare", "-m", "sh", "-c", script, "-", ACTOR, "work").finish(), 3)

    def test_mpiexec_inside_a_rank_starts_a_job_of_its_own(self):
        job = run(*LAUNCHERS[self.name], "-n", 1, MPIEXEC, "-n", 2, ACTOR, "work")
        self.assertEqual(sorted(job.out.splitlines()), ["done 0/2", "done 1/2"])

    def test_another_network_namespace_is_another_host(self):
        if self.name not in ("hydra", "pmi2") or run("unshare", "-n", "true").returncode:
            self.skipTest("needs namespaces, and PMIx reaches its server over loopback")
        script = '[ "$PMI_RANK" = 1 ] && exec unshare -n "$0"; exec "$0"'
        self.assertEqual(
            self.lines(self.start("sh", "-c", script, EXCHANGE).finish()),
            [
                "rank 0/3 app 0 host 0/2 local 0/2",
                "rank 1/3 app 0 host 1/2 local 0/1",
                "rank 2/3 app 0 host 0/2 local 1/2",
            ],
        )

    def test_a_failed_rank_ends_the_job(self):
        for part, words in [
            (["abort", 7], "MPI_Abort"),
            (["exit", 0], "rank 2.*without calling MPI_Finalize"),
            (["signal", signal.SIGKILL.value], "rank 2|(?i:killed)"),
        ]:
            with self.subTest(part):
                job = self.start(ACTOR, *part).finish()
                self.assertNotEqual(job.returncode, 0)
                self.assertRegex(job.out + job.err, words)

    def test_a_killed_launcher_ends_the_job(self):
        job = self.start(ACTOR, "stay")
        job.stdout.readline()
        if self.name == "hydra":  # its proxy, which would otherwise clear up
            for pid in job.processes():
                if "proxy" in Path(f"/proc/{pid}/comm").read_text():
                    os.kill(pid, signal.SIGKILL)
        job.kill()
        job.finish()

    def test_srun_without_a_protocol(self):
        if self.name == "pmi2":
            job = run("srun", "--mpi=none", "-n", 2, ACTOR, "work")
            self.assertEqual((job.returncode, job.out), (1, ""))
            self.assertIn("add --mpi=pmi2", job.err)

    def test_mpiexec_hands_over(self):
        if self.name != "pmix":
            flags = [
                "--launcher",
                LAUNCHERS[self.name][0],
                "--hosts",
                f"{os.uname().nodename}:3",
                "--bulk=direct",
            ]
            flags += ["--bind-to", "core", "-wdir", "/", "-x", "A=a", "-env", "B", "b"]
            job = mpiexec(*flags, "sh", "-c", "echo $A $B $WEIR_BULK $PWD")
            self.assertEqual(self.lines(job), ["a b direct /"] * 3)


def main():
    suite = unittest.TestSuite()
    for name in sys.argv[1:]:
        if not shutil.which(LAUNCHERS[name][0]):
            print(f"{LAUNCHERS[name][0]} is not on PATH")
            return 77
        suite.addTest(
            unittest.TestLoader().loadTestsFromTestCase(type(name, (Foreign,), {"name": name}))
        )
    return not unittest.TextTestRunner().run(suite).wasSuccessful()


sys.exit(main())
