"""Logins that misbehave. A script takes the place of ssh, so no packet is sent."""

import shlex
import signal
import subprocess
import time
import unittest
from pathlib import Path

from jobs import ACTOR, MPIEXEC, Job, JobTest, mpiexec, run

RUN = 'shift; eval "$*"'  # as sshd does with the words after the host's name


def through(script, *arguments):
    return [
        "--ssh",
        shlex.join(["sh", "-c", script, "-"]),
        "-H",
        "203.0.113.1,203.0.113.2",
        *arguments,
    ]


class Logins(JobTest):
    def test_what_a_login_script_prints_is_skipped(self):
        job = mpiexec(*through(f"seq 50000; printf Welcome; echo banner >&2; {RUN}", "echo", "ok"))
        self.assertEqual((self.lines(job), job.err), (["ok", "ok"], ""))

    def test_the_ranks_variables_do_not_reach_the_login(self):
        flags = ["-x", "PATH=/nowhere", "-x", "OURS=new", "-genv", "THEIRS", "new"]
        script = f'[ "$OURS${{THEIRS-}}" = old ] || exit 9; {RUN}'
        rank = ["/bin/sh", "-c", "echo $PATH $OURS $THEIRS"]
        job = mpiexec(*flags, *through(script, *rank), env={"OURS": "old"})
        self.assertEqual(self.lines(job), ["/nowhere new new"] * 2)

    def test_pwd_follows_wdir(self):
        job = mpiexec(*through(RUN, "-wdir", "bin", "printenv", "PWD"), cwd="/usr")
        self.assertEqual(self.lines(job), ["/usr/bin"] * 2)
        self.assertEqual(self.lines(mpiexec("-wdir", "/usr", "printenv", "PWD")), ["/usr"])

    def test_jobs_that_are_spawned_under_fork_log_in_nowhere(self):
        show = ["--launcher", "fork", *through("exit 9", "sh", "-c", "echo [$WEIR_HOSTS]")]
        self.assertEqual(self.lines(mpiexec(*show)), ["[]"] * 2)

    def test_another_version(self):
        job = mpiexec(*through("echo 'weir-agent 9.9 (protocol 7)'; sleep 100", "true"))
        self.fails(job, 1, r"203.0.113.[12] has Weir 9.9 .*install the same on every host")
        job = mpiexec(*through("echo weir: mpiexec has no flag --agent >&2; exit 1", "true"))
        self.fails(job, 1, "that host has an older Weir")

    def test_nonsense_after_the_greeting(self):
        script = f"({RUN}) </dev/null 2>&- | head -2; yes"
        self.fails(mpiexec(*through(script, "true")), 1, "lost host .*something else wrote")

    def test_a_failure_does_not_wait_for_a_login_that_hangs(self):
        script = f"[ $1 = 203.0.113.2 ] && sleep 100; {RUN}"
        self.fails(mpiexec(*through(script, "false")), 1, "rank 0 on 203.0.113.1 exited")

    def test_stopping_and_continuing_reach_every_host(self):
        script = "trap 'echo went on; exit' CONT; echo; while :; do sleep 0.05; done"
        job = Job(MPIEXEC, *through(RUN, "sh", "-c", script))
        self.assertEqual(job.stdout.read(2), "\n\n")
        job.send_signal(signal.SIGTSTP)
        while " T " not in Path(f"/proc/{job.pid}/stat").read_text():
            time.sleep(0.01)
        job.send_signal(signal.SIGCONT)
        self.assertEqual(self.lines(job.finish()), ["went on"] * 2)

    def test_a_reader_that_leaves_ends_the_job(self):
        self.assertEqual(
            run("sh", "-c", '"$@" | head -1', "-", MPIEXEC, *through(RUN, "yes")).out, "y\n"
        )

    def test_no_ssh(self):
        job = mpiexec("-H", "203.0.113.1", ACTOR, env={"PATH": "/nonexistent"})
        self.fails(job, 1, "cannot run ssh, which starts the job on other hosts: No such file")

    def test_input_for_every_rank(self):
        flags = through(RUN, "-n", 4, "--stdin", "all", "wc", "-c")
        job = Job(MPIEXEC, *flags, stdin=subprocess.PIPE).finish("x" * 300000)
        self.assertEqual(self.lines(job), ["300000"] * 4)


unittest.main()
