"""Standard input and output of a job."""

import os
import pty
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from jobs import MPIEXEC, SANITIZED, Job, JobTest, mpiexec, run

RANKS = [MPIEXEC, "-n", 3]


class Streams(JobTest):
    def test_rank_0_gets_all_input(self):
        job = Job(*RANKS, "--tag-output", "wc", "-c", stdin=subprocess.PIPE).finish("x" * 3000000)
        self.assertEqual(self.lines(job), ["[0] 3000000", "[1] 0", "[2] 0"])

    def test_input_from_a_terminal(self):
        ours, theirs = pty.openpty()
        job = Job("setsid", "--ctty", *RANKS, "cat", stdin=theirs)
        os.write(ours, b"typed\n\x04")
        self.assertEqual(self.lines(job.finish()), ["typed"])

    def test_lines_are_whole_however_they_are_written(self):
        writer = """if True:
            import os, random
            rank = int(os.environ["WEIR_RANK"])
            random.seed(rank)
            text = b"".join(b"%d" % rank * n + b"\\n" for n in [*range(1, 900), 300000, 7])
            while text:
                text = text[os.write(1 + rank % 2, text[: random.randrange(1, 9000)]) :]
        """
        for flags in [], ["--tag-output"]:
            job = run(*RANKS, *flags, sys.executable, "-Sc", writer, stderr=subprocess.STDOUT)
            for rank in range(3):
                tag = f"[{rank}] " if flags else ""
                lines = [line for line in job.out.splitlines() if line.endswith(str(rank))]
                expected = [tag + str(rank) * n for n in [*range(1, 900), 300000, 7]]
                self.assertTrue(lines == expected, f"rank {rank}, {flags}")

    def test_a_prompt_shows_and_its_line_stays_whole(self):
        ask = "printf 'n? '; read n; echo $n"
        job = Job(
            MPIEXEC,
            "sh",
            "-c",
            ask,
            ":",
            "sh",
            "-c",
            "sleep 0.2; echo other",
            stdin=subprocess.PIPE,
        )
        shown = ""
        while not shown.endswith("n? "):
            shown += os.read(job.stdout.fileno(), 1).decode()
        run("sleep", 0.2)
        job.finish("5\n")
        self.assertEqual(sorted((shown + job.out).splitlines()), ["n? 5", "other"])

    def test_unfinished_last_lines(self):
        self.assertEqual(run(*RANKS, "printf", "end").out, "end\nend\nend")

    def test_output_of_a_filter_that_outlives_its_rank(self):
        job = mpiexec("bash", "-c", "exec > >(sleep 0.1; cat); echo kept")
        self.assertEqual(self.lines(job), ["kept"])

    def test_a_background_child_may_finish_writing(self):
        with tempfile.TemporaryDirectory() as folder:
            script = "for i in $(seq 15); do echo $i; sleep 0.1; done"
            job = mpiexec("sh", "-c", f"({script}) & ({script}) >file 2>&1 &", cwd=folder)
            self.assertEqual((len(self.lines(job)), job.err), (15, ""))
            self.assertEqual((Path(folder) / "file").read_text(), job.out)

    def test_a_background_child_is_never_killed_in_silence(self):
        self.fails(mpiexec("sh", "-c", "sleep 100 >&- 2>&- &"), 0, r"left \w+ .*idle.*killed")
        job = mpiexec("--timeout", 0.5, "sh", "-c", "while echo; do sleep 0.05; done &")
        self.fails(job, 124, "--timeout")

    @unittest.skipIf(SANITIZED, "sanitizers keep freed memory")
    def test_memory_when_ranks_flood_behind_an_unfinished_line(self):
        script = """cd "$0"
            case $WEIR_RANK in
            0) printf prompt; until [ $(ls | wc -l) = 8 ]; do sleep 0.05; done
               grep VmHWM /proc/$PPID/status >&2;;
            *) sleep 0.4; yes a line of output | head -c 20000000; touch $WEIR_RANK;;
            esac"""
        with tempfile.TemporaryDirectory() as folder:
            job = mpiexec("-n", 9, "-l", "sh", "-c", script, folder, stdout=subprocess.DEVNULL)
        self.assertLess(int(job.err.split()[2]), 64 * 1024, job.err)

    def test_files_prefixes_and_statuses(self):
        script = ["sh", "-c", "echo out; echo err >&2"]
        with tempfile.TemporaryDirectory() as folder:
            flags = ["-outfile-pattern", "logs/o.%r", "-errfile-pattern", "all", "-l"]
            self.assertEqual(self.lines(run(*RANKS, *flags, *script, cwd=folder)), [])
            self.assertEqual((Path(folder) / "logs/o.2").read_text(), "[2] out\n")
            lines = sorted((Path(folder) / "all").read_text().splitlines())
            self.assertEqual(lines, ["[0] err", "[1] err", "[2] err"])
        self.fails(mpiexec("-outfile-pattern", "/dev/null/o", *script), 1, "Not a directory")
        job = mpiexec("--timestamp-output", "--merge-stderr-to-stdout", *script)
        self.assertRegex(job.out, r"\A[\d:.]{12} out\n[\d:.]{12} err\n\Z")
        job = mpiexec("-print-all-exitcodes", "true")
        self.fails(job, 0, r"rank 0 on \S+ ended with status 0")

    def test_input_for_another_rank_or_none(self):
        for reader, counts in (2, [0, 0, 5]), ("none", [0, 0, 0]), ("all", [5, 5, 5]):
            job = Job(*RANKS, "--stdin", reader, "-l", "wc", "-c", stdin=subprocess.PIPE)
            expected = [f"[{rank}] {count}" for rank, count in enumerate(counts)]
            self.assertEqual(self.lines(job.finish("12345")), expected)

    def test_a_reader_that_leaves_ends_the_job(self):
        job = run("sh", "-c", '"$@" | head -1', "-", *RANKS, "yes")
        self.assertEqual(job.out, "y\n")

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            self.fails(mpiexec("echo", "lost", stdout=full), 1, "No space left")

    def test_closed_streams(self):
        self.assertEqual(run("sh", "-c", '"$@" <&- >&-', "-", *RANKS, "echo").returncode, 0)


unittest.main()
