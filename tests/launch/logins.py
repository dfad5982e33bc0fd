"""Logins that misbehave. A script takes the place of ssh, so no packet is sent."""

import shlex
import subprocess
import unittest

from jobs import ACTOR, MPIEXEC, Job, JobTest, mpiexec

RUN = 'shift; eval "$*"'  # as sshd does with the words after the host's name


def through(script, *arguments):
    return ["--ssh", shlex.join(["sh", "-c", script, "-"]), "-H", "192.0.2.1,192.0.2.2", *arguments]


class Logins(JobTest):
    def test_what_a_login_script_prints_is_skipped(self):
        job = mpiexec(*through(f"seq 50000; printf Welcome; echo banner >&2; {RUN}", "echo", "ok"))
        self.assertEqual((self.lines(job), job.err), (["ok", "ok"], ""))

    def test_another_version(self):
        job = mpiexec(*through("echo 'weir-agent 9.9 (protocol 7)'; sleep 100", "true"))
        self.fails(job, 1, r"192.0.2.[12] has Weir 9.9 .*install the same on every host")
        job = mpiexec(*through("echo weir: mpiexec has no flag --agent >&2; exit 1", "true"))
        self.fails(job, 1, "that host has an older Weir")

    def test_nonsense_after_the_greeting(self):
        script = f"({RUN}) </dev/null 2>&- | head -2; yes"
        self.fails(mpiexec(*through(script, "true")), 1, "lost host .*something else wrote")

    def test_a_failure_does_not_wait_for_a_login_that_hangs(self):
        script = f"[ $1 = 192.0.2.2 ] && sleep 100; {RUN}"
        self.fails(mpiexec(*through(script, "false")), 1, "rank 0 on 192.0.2.1 exited")

    def test_no_ssh(self):
        job = mpiexec("-H", "192.0.2.1", ACTOR, env={"PATH": "/nonexistent"})
        self.fails(job, 1, "cannot run ssh, which starts the job on other hosts: No such file")

    def test_input_for_every_rank(self):
        flags = through(RUN, "-n", 4, "--stdin", "all", "wc", "-c")
        job = Job(MPIEXEC, *flags, stdin=subprocess.PIPE).finish("x" * 300000)
        self.assertEqual(self.lines(job), ["300000"] * 4)


unittest.main()
