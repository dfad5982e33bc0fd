"""A job under --with-ft outlives its ranks, and mpiexec names each death."""

import os
import unittest
from pathlib import Path

from jobs import ACTOR, JobTest, mpiexec, run

MORTAL = str(Path(os.environ["TEST_PROGRAMS"]) / "mortal")
TOLERANT = ["--with-ft", "ulfm", "-n", 4]
os.environ["WEIR_INTERFACE"] = "lo"


class Survivors(JobTest):
    def outlives(self, job, dead, words):
        self.assertEqual(self.lines(job), [f"survived {r}" for r in range(4) if r not in dead])
        for rank in dead:
            self.assertRegex(job.err, rf"(?m)^weir: rank {rank} on \S+ {words}")
        self.assertEqual(job.err.count(" on "), len(dead), job.err)

    def test_each_way_to_die(self):
        ways = {
            "signal": "was killed by signal 9",
            "early": "was killed by signal 9",
            "finalize": "was killed by signal 14",
            "exit": "exited with status 3 without calling MPI_Finalize",
            "abort_self": "exited with status 4",
            "session": "exited with status 0",
        }
        for flags in [], ["--transport", "tcp"], ["--progress", "wait"]:
            for way, words in ways.items():
                with self.subTest(way=way, flags=flags):
                    self.outlives(mpiexec(*TOLERANT, *flags, MORTAL, way, 0, 2), [0, 2], words)

    def test_other_spellings(self):
        for flags in ["--with-ft", "mpi"], ["--mca", "mpi_ft_enable", "1"], ["--fault-tolerance"]:
            self.outlives(mpiexec(*flags, "-n", 4, MORTAL, "signal", 3), [3], "was killed")
        job = mpiexec("--with-ft", "no", "-n", 2, ACTOR, "signal", 9)
        self.fails(job, 137, "rank 1 .* was killed")
        self.assertIn("must be ulfm", mpiexec("--with-ft", "maybe", "true").err)

    def test_behind_a_script(self):
        job = mpiexec(*TOLERANT, "sh", "-c", f"{MORTAL} exit 1; sleep 0.1")
        self.outlives(job, [1], "(.pid \\d+. died|exited with status 0) without calling")

    def test_a_scripts_next_program_lacks_the_dead(self):
        job = mpiexec(*TOLERANT, "sh", "-c", f"{MORTAL} exit 0 >/dev/null; {MORTAL} exit 0")
        self.outlives(job, [0], ".*without calling MPI_Finalize")

    def test_a_rank_that_never_starts_mpi(self):
        job = mpiexec(*TOLERANT, "sh", "-c", f"test $WEIR_RANK = 2 || exec {MORTAL} signal 2")
        self.outlives(job, [2], "exited without calling MPI_Init")

    def test_programs_without_mpi_are_no_deaths(self):
        job = mpiexec(*TOLERANT, "true")
        self.assertEqual((job.returncode, job.err), (0, ""))

    def test_the_status_when_all_die(self):
        self.assertEqual(mpiexec(*TOLERANT, MORTAL, "exit", 0, 1, 2, 3).returncode, 3)

    def test_the_status_of_a_survivor(self):
        job = mpiexec(*TOLERANT, "sh", "-c", f"{MORTAL} signal 1; exit 7")
        self.assertEqual(job.returncode, 7)

    def test_an_abort_ends_the_job(self):
        job = mpiexec(*TOLERANT, MORTAL, "abort", 1)
        self.assertEqual((job.returncode, job.out), (5, ""))

    def test_a_launcher_that_would_end_the_job_is_refused(self):
        job = mpiexec("-n", 2, "env", "WEIR_FAULT_TOLERANCE=on", MORTAL, "signal")
        self.assertIn("give it --with-ft ulfm", job.err)
        self.assertEqual(job.returncode, 1)

    def test_a_program_without_a_launcher(self):
        job = run(MORTAL, "signal", env={"WEIR_FAULT_TOLERANCE": "on"})
        self.assertEqual(self.lines(job), ["survived 0"])


unittest.main()
