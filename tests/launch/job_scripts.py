"""Command lines as they are written for Open MPI, Hydra and Intel MPI."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from jobs import MPIEXEC, WEIR, Job, JobTest, mpiexec, run

CPUS = sorted(os.sched_getaffinity(0))
SHOW_CPUS = ["awk", '/Cpus_allowed_list/ { print ENVIRON["WEIR_RANK"], $2 }', "/proc/self/status"]
TWO_CORES = {"HWLOC_SYNTHETIC": "package:1 core:2 pu:1"}


class Script(JobTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        for name in [name for name in os.environ if name.startswith("WEIR_")]:
            del os.environ[name]

    def start(self, words, *more, **env):
        return mpiexec(*shlex.split(words), *more, env=env, cwd=self.folder)


class Flags(Script):
    def test_what_happens_anyway_is_accepted_in_silence(self):
        for flags in [
            "--oversubscribe --allow-run-as-root -np 2",
            "-np 2 --map-by :OVERSUBSCRIBE --rank-by core",
            "-np 2 --mca btl self,vader",
            "-np 2 -q --mca pml ob1",
            "-ppn 2",
            "--map-by ppr:2:node",
            "-perhost 2 -launcher ssh",
            "-n 2 -bootstrap ssh -genvall -genvlist PATH,UNSET -envlist HOME",
        ]:
            job = self.start(flags, "printenv", "WEIR_RANK")
            self.assertEqual((self.lines(job), job.err), (["0", "1"], ""), flags)

    def test_other_libraries_tuning_gets_one_line(self):
        flags = "-np 2 -mca pml ob1 -mca btl ^openib --prefix /usr true"
        job = self.start(flags, OMPI_MCA_coll="^hcoll", I_MPI_ROOT="/opt")
        self.fails(job, 0, ": --prefix /usr, --mca pml ob1, --mca btl .openib, OMPI_MCA_coll")

    def test_counterparts_are_translated(self):
        for flags, env, expected in [
            ("--mca btl tcp,self", {}, "WEIR_TRANSPORT +tcp"),
            ("--mca btl_tcp_if_include lo", {}, "WEIR_INTERFACE +lo"),
            ("-iface lo", {}, "WEIR_INTERFACE +lo"),
            ("-genv I_MPI_EAGER_THRESHOLD 262144", {}, "WEIR_EAGER_LIMIT +256K"),
            ("", {"HYDRA_IFACE": "lo"}, "WEIR_INTERFACE +lo"),
            ("", {"OMPI_MCA_btl": "tcp,self", "WEIR_TRANSPORT": "shm"}, "WEIR_TRANSPORT +shm"),
        ]:
            job = self.start(flags, WEIR, "info", **env)
            self.assertRegex(job.out, expected)
            self.assertEqual(job.err, "")

    def test_verbose_runs_the_job(self):
        job = self.start("-np 2 -v echo ran")
        self.assertEqual(self.lines(job), ["ran", "ran"])
        self.assertIn("(this host): ranks 0-1", job.err)

    def test_files_of_programs(self):
        (self.folder / "app").write_bytes(
            b"\xef\xbb\xbf# two programs\r\n-genv A a\r\n\r\n"
            b"-np 2 -env B 'b  b' \\\r\n  sh -c 'echo \"$WEIR_RANK $A $B $C\"' # first\r\n"
            b'\t-n 1 sh -c "echo \\"$WEIR_RANK $A $B $C #\\""'
        )
        for flag in ["--app", "-configfile"]:
            job = self.start(f"-env C c {flag} app")
            self.assertEqual(self.lines(job), ["0 a b  b c", "1 a b  b c", "2 a  c #"])

    def test_backslashes_that_continue_no_line(self):
        (self.folder / "app").write_text("echo a # C:\\\necho b\\\\\necho c\\\n d\n")
        self.assertEqual(self.lines(self.start("--app app")), ["a", "b\\", "c d"])

    def test_files_of_programs_that_make_no_sense(self):
        for text, words in [
            ("true\n-n x true", "app, line 2: -n is 'x'"),
            ("echo 'open", "app, line 1: a quote is not closed"),
            ("--app app", "cannot be used inside"),
            ("-n 2", "names no program"),
            ("true\n-n 2", "no program follows"),
            ("true \\", "ends with a backslash"),
        ]:
            (self.folder / "app").write_text(text)
            self.fails(self.start("--app app"), 1, words)

    def test_mistakes(self):
        for flags, words in [
            ("--map-by moon", "--map-by is 'moon'"),
            ("--map-by ppr:0:node", "count in --map-by ppr is '0'"),
            ("--map-by core:PE=x", "PE= in --map-by is 'x'"),
            ("--rank-by moon", "--rank-by is 'moon'"),
            ("--bind-to user:", "needs numbers"),
            ("--bind-to user:8000", "CPU 8000, which the job may not use"),
            ("--cpu-set 8000", "core 8000, but the job has only"),
            ("--stdin 1", "only ranks 0 to 0"),
            ("--timeout soon", "--timeout is 'soon'"),
            ("--launcher moon", "--launcher is 'moon'"),
            ("--rank-file x", "the nearest is --rankfile"),
        ]:
            self.fails(self.start(flags, "true"), 1, words)


@unittest.skipIf(CPUS[:2] != [0, 1], "needs CPUs 0 and 1")
class Binding(Script):
    def cpus(self, flags):
        command = ["taskset", "-c", "0,1", MPIEXEC, *flags.split(), *SHOW_CPUS]
        job = run(*command, env=TWO_CORES, cwd=self.folder)
        return [line.split()[1] for line in self.lines(job)]

    def test_flags(self):
        (self.folder / "ranks").write_text("rank 0=localhost slot=1\nrank 1=localhost slot=0:0")
        for flags, expected in [
            ("--map-by core", ["0", "1"]),
            ("-np 2 --map-by socket --bind-to core", ["0", "1"]),
            ("-np 2 --map-by socket", ["0-1", "0-1"]),
            ("--npersocket 2 --bind-to core:overload-allowed", ["0", "1"]),
            ("--map-by slot:PE=2", ["0-1"]),
            ("-np 2 --cpus-per-proc 2", ["0-1", "0-1"]),
            ("-np 2 -bind-to core:2", ["0-1", "0-1"]),
            ("-np 3 -bind-to user:1,0+1", ["1", "0-1", "1"]),
            ("-np 2 --cpu-set 1", ["1", "1"]),
            ("-np 2 --cpu-list 1,0 --bind-to cpu-list:ordered", ["1", "0"]),
            ("--use-hwthread-cpus", ["0", "1"]),
            ("--rankfile ranks", ["1", "0"]),
            ("-n 2 --mca hwloc_base_binding_policy none", ["0-1", "0-1"]),
            ("-n 2 -genv I_MPI_PIN off", ["0-1", "0-1"]),
        ]:
            self.assertEqual(self.cpus(flags), expected, flags)

    def test_jobs_keep_off_each_others_cores(self):
        """With a /sys of their own, these two jobs see no claims but each other's."""
        private = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c"]
        if run(*private, "mount -t sysfs none /sys").returncode:
            self.skipTest("needs user namespaces")
        show = "grep Cpus_allowed_list /proc/self/status"
        start = f"taskset -c 0,1 {shlex.quote(MPIEXEC)} --bind-to core"
        script = f"""mount -t sysfs none /sys; exec 3<&0
            {start} sh -c '{show}; read x' <&3 | {{ read first; echo $first; {start} {show}; }}
            {start} {show}"""
        job = Job(*private, script, env=TWO_CORES, stdin=subprocess.PIPE)
        together = [job.stdout.readline().split()[1] for _ in range(2)]
        self.assertEqual(together, ["0", "1"])
        self.assertEqual(job.finish("\n").out.split()[1], "0")


unittest.main()
