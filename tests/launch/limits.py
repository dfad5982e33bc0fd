"""Where something is scarce or refused, a job either runs or says what it lacks."""

import shutil
import unittest

from jobs import ACTOR, DENY, EXCHANGE, MPIEXEC, SANITIZED, JobTest, run

JOB = [MPIEXEC, "-n", 4, ACTOR, "work"]


def after(commands, *job):
    return run("bash", "-c", f'{commands} && exec "$@"', "-", *job)


class Limits(JobTest):
    def works_or_names(self, job, lack):
        if job.returncode:
            self.assertRegex(job.err, f"weir: .*{lack}")
        else:
            self.works(job, 4)

    def test_denied_system_calls(self):
        if run(DENY, "membarrier", "true").returncode == 77:
            self.skipTest("needs seccomp")
        calls = ["process_vm_readv", "process_vm_writev", "membarrier", "sched_setaffinity"]
        for denied in [*calls, ",".join(calls)]:
            with self.subTest(denied):
                self.works(run(DENY, denied, *JOB), 4)
        self.fails(run(DENY, "memfd_create", *JOB), 1, "memfd_create: Operation not permitted")

    def test_no_room_in_dev_shm_or_tmp(self):
        if run("unshare", "-rm", "true").returncode:
            self.skipTest("needs namespaces")
        script = 'mount -t tmpfs -o size=4k,ro tmpfs /dev/shm && TMPDIR=/dev/shm exec "$@"'
        self.works(run("unshare", "-rm", "sh", "-c", script, "-", *JOB), 4)

    def test_a_cpu_quota_counts(self):
        if run("unshare", "-rm", "true").returncode:
            self.skipTest("needs namespaces")
        script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs && mkdir cgroup/cpu &&
            echo 100000 100000 | tee cgroup/cpu.max cgroup/cpu/cpu.cfs_{quota,period}_us >&2 &&
            exec "$@"
        """
        job = [MPIEXEC, "-n", 2, EXCHANGE, "oversubscribed"]
        self.assertEqual(len(self.lines(run("unshare", "-rm", "bash", "-c", script, "-", *job))), 2)

    def test_few_descriptors(self):
        self.works(after("ulimit -Sn 24", *JOB), 4)
        self.fails(after("ulimit -n 16", *JOB), 1, "4 ranks need 28 open files.*the limit is 16")
        for limit in 28, 32:
            self.works_or_names(after(f"ulimit -n {limit}", *JOB), "ulimit -n")

    def test_an_address_that_is_too_large(self):
        self.fails(run(EXCHANGE, "huge"), 1, "40000 bytes, but a rank can publish 4088 in all")

    def test_ranks_keep_the_limit_that_the_user_set(self):
        job = after("ulimit -Sn 30", MPIEXEC, "-n", 20, "sh", "-c", "ulimit -n")
        self.assertEqual(self.lines(job), ["30"] * 20)

    @unittest.skipIf(SANITIZED, "sanitizers reserve terabytes")
    def test_little_address_space(self):
        self.works(after("ulimit -v 1000000", *JOB), 4)
        for kib in 30000, 100000:
            job = after(f"ulimit -v {kib}", *JOB)
            if "the actor is out of memory" not in job.err:  # the last page may go to either
                self.works_or_names(job, "(ulimit -v|allocate memory)")

    def test_a_limit_on_the_size_of_files(self):
        for kib in 1, 100, 100000:
            self.works_or_names(after(f"ulimit -f {kib}", *JOB), "ulimit -f")

    @unittest.skipIf(SANITIZED or not shutil.which("valgrind"), "needs Valgrind")
    def test_valgrind_has_nothing_to_say(self):
        valgrind = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full"]
        job = run(MPIEXEC, "-n", 2, "--transport", "shm", *valgrind, ACTOR, "work")
        self.works(job, 2)
        self.assertEqual(job.err, "")


unittest.main()
