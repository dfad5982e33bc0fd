"""However a job ends, it ends as a whole, says why, and leaves no process.

KILLED_JOBS sets how many jobs are killed at random moments, and TEST_SEED when and where.
"""

import contextlib
import os
import random
import signal
import sys
import tempfile
import time
import unittest

from jobs import ACTOR, EXCHANGE, MPIEXEC, SESSION, Job, JobTest, mpiexec, run

CLOSE_DESCRIPTORS = [sys.executable, "-Sc", "import subprocess, sys; subprocess.run(sys.argv[1:])"]


def started(*command):
    job = Job(MPIEXEC, "-n", 3, *command)
    job.stdout.readline()
    return job


class Ranks(JobTest):
    def test_a_crash(self):
        job = mpiexec("-n", 3, ACTOR, "signal", signal.SIGKILL.value)
        self.fails(job, 137, r"rank 2 on \S+ was killed by signal 9")
        self.assertEqual(job.out, "last line of rank 2\n")

    def test_an_abort(self):
        for code, status in [(7, 7), (256, 1), (-1, 255), (0, 1)]:
            job = mpiexec("-n", 3, ACTOR, "abort", code)
            self.assertRegex(job.err, r"rank 2 on \S+ aborted the job")
            self.assertEqual(job.returncode, status)

    def test_leaving_without_finalize(self):
        for code, status in [(0, 1), (5, 5)]:
            self.fails(mpiexec("-n", 3, ACTOR, "exit", code), status, "rank 2 .* MPI_Finalize")

    def test_leaving_without_init(self):
        self.fails(mpiexec(ACTOR, "work", ":", "true"), 1, "rank 1 .* without calling MPI_Init")
        self.fails(mpiexec(ACTOR, "work", ":", "false"), 1, "rank 1 .* exited with status 1")

    def test_a_status_after_finalize_lets_the_others_finish(self):
        job = mpiexec("-n", 3, ACTOR, "late", 4)
        self.assertEqual((job.returncode, job.out, job.err), (4, "finished\n" * 2, ""))

    def test_a_death_behind_a_script_that_goes_on(self):
        job = mpiexec("-n", 3, "sh", "-c", '"$@"; sleep 100', "-", ACTOR, "exit", 0)
        self.fails(job, 1, "rank 2 .* died without calling MPI_Finalize")

    def test_opening_a_session_waits_for_nobody(self):
        with tempfile.TemporaryDirectory() as folder:
            self.works(mpiexec("-n", 3, "--transport", "tcp", SESSION, "local", f"{folder}/a"), 3)

    def test_one_of_many_never_runs_alone(self):
        for name, value in ("OMPI_COMM_WORLD_SIZE", "4"), ("PMI_SIZE", "2"), ("ALPS_APP_PE", "1"):
            self.fails(run(ACTOR, "work", env={name: value}), 1, f"{name} is {value}, so this")
            self.works(mpiexec("-n", 1, ACTOR, "work", env={name: value}), 1)
        self.works(run(ACTOR, "work", env={"PMI_SIZE": "1", "PMI_RANK": "0"}), 1)

    def test_a_time_limit(self):
        self.fails(mpiexec("sleep", 100, env={"MPIEXEC_TIMEOUT": "0.1"}), 124, "MPIEXEC_TIMEOUT")

    def test_a_failure_while_nobody_reads_the_output(self):
        job = Job(MPIEXEC, "yes", ":", "sh", "-c", "sleep 0.1; exit 3")
        for _ in range(1000):
            time.sleep(0.01)
            if job.processes() == [job.pid]:
                break
        self.assertEqual(job.processes(), [job.pid])
        self.fails(job.finish(), 3, "rank 1")


class Wrappers(JobTest):
    def test_one_that_closes_descriptors(self):
        self.works(mpiexec("-n", 2, *CLOSE_DESCRIPTORS, ACTOR, "work"), 2)

    def test_a_script_runs_programs_in_turn(self):
        job = mpiexec("-n", 3, "sh", "-c", f"{ACTOR} work && {EXCHANGE} && {ACTOR} work")
        self.assertEqual(len(self.lines(job)), 9)

    def test_a_rank_may_fork_and_run_an_mpi_program(self):
        self.assertEqual(self.lines(mpiexec("-n", 2, ACTOR, "parent")), ["done 0/1"] * 2)

    def test_what_a_failed_job_started_goes_with_it(self):
        job = mpiexec("sh", "-c", "setsid sh -c 'sleep 100 & sleep 100' & sleep 0.05; exit 3")
        self.fails(job, 3, "rank 0")


class Signals(JobTest):
    def test_forwarded(self):
        for number in signal.SIGUSR1, signal.SIGTERM:
            script = f"trap 'echo got; exit' {number.value}; echo >&2; while :; do :; done"
            job = Job(MPIEXEC, "-n", 2, "sh", "-c", script)
            self.assertEqual(job.stderr.read(2), "\n\n")
            job.send_signal(number)
            self.assertEqual(self.lines(job.finish()), ["got", "got"])

    def test_termination(self):
        job = started(ACTOR, "stay")
        job.terminate()
        self.fails(job.finish(), 143, "ended by signal 15")

    def test_asking_again_kills_ranks_that_ignore_it(self):
        job = started("sh", "-c", "trap '' TERM; echo; sleep 100")
        while job.poll() is None:
            job.terminate()
            time.sleep(0.1)
        self.assertEqual(job.finish().returncode, 143)

    def test_killing_mpiexec_kills_all(self):
        for wrapper in [], ["sh", "-c", 'sleep 100 & "$@"; :', "-"], ["timeout", 100]:
            job = started(*wrapper, ACTOR, "stay")
            job.kill()
            job.finish()

    def test_kills_at_random_moments(self):
        choose = random.Random(os.environ.get("TEST_SEED", "0"))
        for _ in range(int(os.environ.get("KILLED_JOBS", "15"))):
            flags = ["-n", choose.randint(1, 8), "--transport", choose.choice(["shm", "tcp"])]
            job = Job(MPIEXEC, *flags, ACTOR, "forever")
            time.sleep(choose.random() ** 3 / 20)
            victim = choose.choice([job.pid, choose.choice([job.pid, *job.processes()])])
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, choose.choice([signal.SIGKILL, signal.SIGTERM]))
            self.assertNotEqual(job.finish().returncode, 0)


unittest.main()
