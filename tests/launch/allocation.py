"""mpiexec inside a real Slurm allocation of two nodes. Run it under slurm.sh."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from jobs import ACTOR, MPIEXEC, SESSION, Job, JobTest, run

ALLOCATE = ["salloc", "--quiet", "--partition=two", "--nodes=2", "--ntasks-per-node=2"]
WHERE = ["sh", "-c", "echo $WEIR_RANK $(hostname) $SLURMD_NODENAME $SLURM_CPUS_PER_TASK"]


class Allocation(JobTest):
    def test_a_batch_script_uses_every_slot(self):
        with tempfile.TemporaryDirectory() as folder:
            script, output = Path(folder) / "script", Path(folder) / "output"
            script.write_text('#!/bin/sh\n"$@"\n')
            batch = ["sbatch", *ALLOCATE[1:], "--cpus-per-task=2", "--output", output]
            run(*batch, script, MPIEXEC, *WHERE)
            while run("squeue", "--noheader").out:
                run("sleep", 0.1)
            expected = [
                f"{r} {node} {node} 2" for r, node in enumerate(["node1"] * 2 + ["node2"] * 2)
            ]
            self.assertEqual(sorted(output.read_text().splitlines()), expected)

    def test_work(self):
        self.works(run(*ALLOCATE, MPIEXEC, "-n", 3, ACTOR, "work"), 3)

    def test_any_bytes_pass_through_srun(self):
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as got:
            data = bytes(range(256)) * 1000 + b"x" * 70000
            given.write(data)
            given.seek(0)
            job = Job(*ALLOCATE, MPIEXEC, "-host", "node2", "-n", 1, "cat", stdin=given, stdout=got)
            self.assertEqual(job.finish().returncode, 0, job.err)
            got.seek(0)
            self.assertTrue(got.read() == data)

    def test_a_death_is_named(self):
        job = run(*ALLOCATE, MPIEXEC, ACTOR, "signal", 9, stdout=subprocess.DEVNULL)
        self.assertIn("weir: rank 3 on node2 was killed by signal 9", job.err)
        self.assertEqual(job.returncode, 137)

    def test_srun_across_nodes(self):
        for protocol in "pmi2", "pmix":
            flags = ["--overcommit", f"--mpi={protocol}", "--distribution=cyclic", "-n", 12]
            self.works(run("srun", "--quiet", "-p", "two", "-N", 2, *flags, ACTOR, "work"), 12)

    def test_a_session_after_finalize_finds_new_peers(self):
        for protocol in "pmi2", "pmix":
            flags = ["--quiet", "-p", "two", "-N", 2, "-n", 6, f"--mpi={protocol}"]
            self.works(run("srun", *flags, SESSION, "again", "/run/opened"), 6)


unittest.main()
