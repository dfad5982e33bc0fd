"""Jobs on several hosts, through a real sshd on each. Run it under support/ssh_hosts.sh 3."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from jobs import ACTOR, EXCHANGE, MPIEXEC, SESSION, Job, JobTest, mpiexec, run

HOSTS = ["--hosts", "host1:2,host2"]


def started(*flags):
    job = Job(MPIEXEC, *HOSTS, *flags, ACTOR, "stay")
    job.stdout.readline()
    return job


def command_lines():
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            yield int(folder.name), (folder / "cmdline").read_text().split("\0")[:-1]
        except OSError:
            pass


def agents():
    return [pid for pid, words in command_lines() if words[1:] == ["--agent"]]


class AcrossHosts(JobTest):
    def tearDown(self):
        for _ in range(1500):
            if not agents():
                return
            time.sleep(0.01)
        self.fail("an agent was left behind")

    def test_a_job_on_this_host_and_others(self):
        self.works(mpiexec("--hosts", "host1:2,front:2,host2", ACTOR, "work"), 5)

    def test_addresses_and_a_placement_that_is_not_in_blocks(self):
        job = mpiexec("--hosts", "host1,host2", "--map-by", "node", "-n", 3, EXCHANGE)
        expected = ["0/3 app 0 host 0/2 local 0/2", "1/3 app 0 host 1/2 local 0/1"]
        expected.append("2/3 app 0 host 0/2 local 1/2")
        self.assertEqual(self.lines(job), ["rank " + line for line in expected])

    def test_each_program_has_its_host_and_each_rank_its_variables(self):
        script = ["sh", "-c", "echo $(hostname) $WEIR_RANK $MPI_LOCALRANKID $MPI_LOCALNRANKS"]
        job = mpiexec("-host", "host2", *script, ":", "-host", "weir@host1", "-n", 2, *script)
        self.assertEqual(self.lines(job), ["host1 1 0 2", "host1 2 1 2", "host2 0 0 1"])

    def test_text_arrives_unchanged(self):
        text = "a  b'c\"d $HOME `id` \\ * ;\n\u00e9"
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve() / "it's a $folder"
            (folder / "bin").mkdir(parents=True)
            show = "import json, os, sys; e = os.environ; "
            show += "print(json.dumps([sys.argv[1:], e['A'], e['B'], os.getcwd()]))"
            flags = ["--keep-mpi", "-host", "host1", "-x", f"B={text}"]
            command = [shutil.copy(MPIEXEC, folder / "bin"), *flags, sys.executable, "-Sc", show]
            job = run(*command, text, "", env={"A": text}, cwd=folder)
            self.assertEqual(json.loads(self.lines(job)[0]), [[text, ""], text, text, str(folder)])

    def test_input_and_whole_lines(self):
        script = "wc -c; seq -f $WEIR_RANK-%g 30000 | dd bs=1001 status=none"
        job = Job(MPIEXEC, *HOSTS, "sh", "-c", script, stdin=subprocess.PIPE).finish("x" * 999999)
        expected = [f"{rank}-{n}" for rank in range(3) for n in range(1, 30001)]
        self.assertTrue(self.lines(job) == sorted([*expected, "999999", "0", "0"]))

    def test_bindings_and_a_report(self):
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--report-bindings", "--report", "report.json"]
            job = mpiexec(*HOSTS, *flags, ACTOR, "work", cwd=folder)
            self.works(job, 3)
            self.assertRegex(job.err, r"rank 2 on host2 runs on CPUs \d")
            self.assertIn('"host2"', (Path(folder) / "report.json").read_text())

    def test_a_death_is_named(self):
        job = mpiexec(*HOSTS, ACTOR, "signal", signal.SIGKILL.value)
        self.assertRegex(job.err, r"rank 2 on host2 was killed by signal 9 \(Killed\)\n\Z")
        self.assertEqual((job.returncode, job.out), (137, "last line of rank 2\n"))
        job = mpiexec("-host", "host1", ACTOR, "work", ":", "-host", "host2", "true")
        self.fails(job, 1, "rank 1 on host2 exited without calling MPI_Init")

    def test_a_signal_reaches_ranks_whose_output_nobody_reads(self):
        job = Job(MPIEXEC, *HOSTS, "yes")
        job.stdout.readline()
        job.terminate()
        for _ in range(1500):
            if not any(words == ["yes"] for _, words in command_lines()):
                break
            time.sleep(0.01)
        else:
            self.fail("the ranks still run")
        self.assertEqual(job.finish().returncode, 143)

    def test_killing_the_front(self):
        job = started()
        job.kill()
        job.finish()

    def test_killing_an_agent(self):
        job = started()
        os.kill(agents()[0], signal.SIGKILL)
        self.assertRegex(job.finish().err, r"weir: lost host host[12]: ssh ended with status \d+")
        self.assertEqual(job.returncode, 1)

    def test_a_cut_link(self):
        job = Job(MPIEXEC, "-host", "host3", "--link-timeout=2s", "sh", "-c", "echo; sleep 100")
        job.stdout.readline()
        run("ip", "link", "set", "port3", "nomaster")
        self.fails(job.finish(), 1, "lost host host3: nothing came from it for 5 s")

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs Hydra")
    def test_what_may_follow_finalize_under_hydra(self):
        for part in "exit", "again":
            flags = ["-hosts", "host1:3,host2:3", "-n", 6]
            self.works(run("mpiexec.hydra", *flags, SESSION, part, "/run/home/opened"), 6)

    def test_hosts_that_cannot_take_part(self):
        for host, words in [
            ("203.0.113.1", "Network is unreachable.*check that 'ssh 203.0.113.1 true' works"),
            ("stranger@host2", "Permission denied.*ssh-copy-id stranger@host2"),
            ("198.18.0.2", "Host key verification failed.*run 'ssh 198.18.0.2 true' once"),
        ]:
            job = mpiexec("--hosts", f"host1,{host}", "sleep", 100)
            self.fails(job, 1, f"cannot start the job on .*{words}")

    def test_hosts_that_lack_something(self):
        Path("/run/local/bin").mkdir()
        copy, program = (shutil.copy(file, "/run/local/bin") for file in (MPIEXEC, "/bin/true"))
        self.fails(run(copy, *HOSTS, "true"), 1, "not found.*Weir must be at the same path")
        self.fails(mpiexec(*HOSTS, program), 127, "cannot run /run/local/bin/true on host[12]: No")
        job = mpiexec(*HOSTS, "true", cwd="/run/local/bin")
        self.fails(job, 1, "cannot enter the directory /run/local/bin on host[12]")


unittest.main()
