"""Which rank goes to which host, for host lists, allocations and rank files.

Nothing is started. The test runs in namespaces of its own, with made-up names and no network.
"""

import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from jobs import JobTest, mpiexec

NAMES = (
    "127.0.0.1 localhost\n127.0.1.1 node7.lab.test node7\n203.0.113.7 node7-ib\n203.0.113.8 b-ib\n"
)
SLURM = {"SLURM_JOB_NODELIST": "n[08-10]", "SLURM_TASKS_PER_NODE": "2(x2),1"}


class Planning(JobTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def file(self, text):
        path = self.folder / "file"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    def plan(self, words, **env):
        return mpiexec("--do-not-launch", *words.split(), env=env)

    def places(self, words, expected, **env):
        job = self.plan(words, **env)
        self.assertEqual(job.returncode, 0, job.err)
        text = job.err.replace("weir: ", "").replace(" (ssh)", "")
        text = text.replace(": ranks", "").replace(": rank", "")
        self.assertEqual("; ".join(text.splitlines()), expected, words)


class Lists(Planning):
    def test_flags(self):
        for words, expected in [
            ("-hosts a:2,b:3 A", "a 0-1; b 2-4"),
            ("-hosts a:2,b -n 5 A", "a 0-3; b 4"),
            ("-hosts a:4,b:4 -n 3 A", "a 0-2"),
            ("-hosts a:4,b -n 4 --map-by node A", "a 0,2-3; b 1"),
            ("-hosts a:4,b:4 -n 4 --map-by node --rank-by core A", "a 0-1; b 2-3"),
            ("-hosts a:2,b:2 --rank-by node A", "a 0,2; b 1,3"),
            ("-hosts a,b,b,a --map-by seq A", "a 0,3; b 1-2"),
            ("-hosts a,b -ppn 2 A", "a 0-1; b 2-3"),
            ("-hosts a:9,b:9 --map-by ppr:2:node A", "a 0-1; b 2-3"),
            ("-hosts a:9,b:9 -pernode A", "a 0; b 1"),
            ("-hosts node7,a:2 -nolocal A", "a 0-1"),
            ("-host b -n 1 A : -host a -n 2 B : -host b C", "b 0,3; a 1-2"),
            ("-host a:2 A : -host b:3 B", "a 0-1; b 2-4"),
            ("-hosts a,b,c -n 2 A : -host a -n 1 B", "b 0; c 1; a 2"),
            ("-host a,b -n 1 A : -n 1 B", "a 0; b 1"),
            ("-hosts me@a,a,you@[2001:db8::1]:2 A", "me@a 0; a 1; you@2001:db8::1 2-3"),
            ("-launcher fork -hosts a,b A", "a (this host) 0-1"),
            ("--mca plm_rsh_agent oarsh -hosts a A", "a (oarsh) 0"),
        ]:
            self.places(words, expected)

    def test_files_as_people_write_them(self):
        for text in [
            b"a:2\nb:3\n",
            b"\xef\xbb\xbf# ours\r\n\r\n  a slots=2  # big\r\n\tb  Slots = 3 max_slots=8",
            b"a\nb\nA\nb\nb\n",
            b"a 2\rb : 3\r",
            b"a:2, b\xc2\xa0max-slots=3,\n",
        ]:
            self.places(f"-f {self.file(text)} A", "a 0-1; b 2-4")

    def test_users_and_interfaces(self):
        path = self.file("me@a:2 ifhn=ib0\nb ifhn=b-ib user=you\nc:1 ifhn=2001:db8::3")
        expected = "me@a (ssh, on ib0) 0-1; you@b (ssh, on 203.0.113.8/32) 2; "
        self.places(f"-f {path} A", expected + "c (ssh, on 2001:db8::3/128) 3")

    def test_limits(self):
        path = self.file("a slots=1 max_slots=2\nb slots=1 max_slots=4")
        self.places(f"-f {path} -n 6 A", "a 0-1; b 2-5")
        self.fails(self.plan(f"-f {path} -n 7 A"), 1, "max_slots allow only 6")
        self.fails(self.plan("-H a:2 -n 3 --nooversubscribe A"), 1, "slots for only 2")

    def test_files_that_make_no_sense(self):
        lines = ["b:0", "b:two", "b c", "b slots=", "b:2:3x y", "-oX=y", "-l@b", "n[1-4]", "b,4"]
        for line in lines:
            path = self.file(f"a\r\n{line}")
            self.fails(self.plan(f"-f {path} A"), 1, "file, line 2: cannot read")
        self.fails(self.plan(f"-f {self.file('a'.encode('utf-16'))} A"), 1, "not plain text")
        self.fails(self.plan(f"-f {self.file('# none')} A"), 1, "names no host")
        self.fails(self.plan("-f /no/such A"), 1, "cannot read the host file /no/such")

    def test_any_name_or_address_of_this_host(self):
        for own in ["node7.lab.test", "node7"]:
            socket.sethostname(own)
            names = "NODE7,node7.lab.test,node7-ib,203.0.113.7,localhost,127.0.0.1,[::1],root@node7"
            self.places(f"-hosts {names} A", "NODE7 (this host) 0-7")
        self.places("-hosts node7.other.test,nobody@node7 A", "node7.other.test 0; nobody@node7 1")

    def test_many_hosts(self):
        path = self.file("".join(f"10.{i >> 16}.{i >> 8 & 255}.{i & 255}\n" for i in range(100000)))
        lines = self.plan(f"-f {path} -ppn 10 A").err.splitlines()
        self.assertEqual(lines[-1], "weir: 10.1.134.159 (ssh): ranks 999990-999999")

    def test_the_universe_counts_slots(self):
        for flags, expected in [("-H localhost:3,a:4", "7"), ("-usize 5", "5")]:
            job = mpiexec(*flags.split(), "-n", 1, "printenv", "WEIR_UNIVERSE_SIZE")
            self.assertEqual(self.lines(job), [expected])

    def test_children_get_the_slots_that_are_left(self):
        hosts = mpiexec("-H", "localhost:2,a:2,me@b:2", "-n", 1, "printenv", "WEIR_HOSTS").out
        self.places("--spawned 0 -n 4 A", "node7 (this host) 0; a 1-2; me@b 3", WEIR_HOSTS=hosts)
        self.places("--spawned 2 -n 2 A", "a 0; me@b 1", WEIR_HOSTS=hosts)


class Allocations(Planning):
    def test_slurm(self):
        self.places("A", "n08 (srun) 0-1; n09 (srun) 2-3; n10 (srun) 4", **SLURM)
        self.places("-n 3 A", "n08 (this host) 0-1; n09 (srun) 2", SLURMD_NODENAME="n08", **SLURM)
        self.places("-H n10 A", "n10 (srun) 0", **SLURM)
        self.places("-H n10,other A", "n10 0; other 1", **SLURM)
        self.places("-ppn 1 -launcher ssh A", "n08 0; n09 1; n10 2", **SLURM)
        env = {"SLURM_NODELIST": "r[1-2]n[9,11],z", "SLURM_JOB_CPUS_PER_NODE": "1(x4),2"}
        self.places("-launcher ssh A", "r1n9 0; r1n11 1; r2n9 2; r2n11 3; z 4-5", **env)

    def test_slurm_variables_that_make_no_sense(self):
        for nodes in ["n[1-", "n[3-1]", "n[]", "n[1-999999999]", "a,,b", "n" + "[1]" * 3000]:
            self.fails(self.plan("A", SLURM_JOB_NODELIST=nodes), 1, "SLURM_JOB_NODELIST is")
        for tasks in ["2", "2(x", "x", "0(x3)"]:
            job = self.plan("A", **SLURM | {"SLURM_TASKS_PER_NODE": tasks})
            self.fails(job, 1, "SLURM_TASKS_PER_NODE is")

    def test_pbs_lsf_and_grid_engine(self):
        for name, value, is_file in [
            ("PBS_NODEFILE", "a\na\nb\n", True),
            ("LSB_MCPU_HOSTS", "a 2 b 1 ", False),
            ("LSB_HOSTS", "a a b", False),
            ("LSB_DJOB_HOSTFILE", "a\na\nb\n", True),
            ("PE_HOSTFILE", "a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\n", True),
        ]:
            env = {name: self.file(value) if is_file else value}
            self.places("A", "a 0-1; b 2", **env)
            self.places("-n 2 --map-by node A", "a 0; b 1", **env)
            self.fails(self.plan("A", **{name: self.file("a -1") if is_file else "-a"}), 1, name)

    def test_node_files_that_were_edited(self):
        for name, text in [
            ("PBS_NODEFILE", "# mine\r\na:2 # big\r\n\r\n b"),
            ("LSB_DJOB_HOSTFILE", "a\nA\n#c\nb\n"),
            ("PE_HOSTFILE", "# mine\na 2\nb 1# small\n"),
        ]:
            self.places("A", "a 0-1; b 2", **{name: self.file(text)})
            self.fails(self.plan("A", **{name: self.file("\n")}), 1, "names no host")


class RankFiles(Planning):
    def test_lines(self):
        path = self.file("rank 1=+n1 slot=1:0-2\r\n\r\nRANK 0 = c Slot = 0 # x\nrank 2=c slot=*")
        self.places(f"-hosts a,b -rf {path} A", "c 0,2; b 1")
        self.places(f"-hosts a,b --map-by rankfile:file={path} -n 1 A", "c 0")
        self.fails(self.plan(f"-hosts a,b -rf {path} -n 4 A"), 1, "no line for rank 3")

    def test_lines_that_make_no_sense(self):
        for line in ["rank 0=a", "rank x=a", "rank 1=a slot=1 2", "rank 1=+n5", "rank 1=a slot="]:
            path = self.file(f"rank 0=a slot=0\n{line}")
            self.fails(self.plan(f"-rf {path} A"), 1, "file, line 2: ")


def isolate():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", "203.0.113.7/32", "dev", "lo"], check=True)
    with tempfile.NamedTemporaryFile("w") as names:
        names.write(NAMES)
        names.flush()
        subprocess.run(["mount", "--bind", names.name, "/etc/hosts"], check=True)
    socket.sethostname("node7")


if os.environ.get("ISOLATED"):
    isolate()
    unittest.main()
UNSHARE = ["unshare", "--map-root-user", "--net", "--uts", "--mount"]
if subprocess.run([*UNSHARE, "ip", "link"], capture_output=True, check=False).returncode:
    print("this test needs user namespaces and ip")
    sys.exit(77)
os.execvpe("unshare", [*UNSHARE, sys.executable, *sys.argv], os.environ | {"ISOLATED": "1"})
