"""mpiexec's flags, the settings, and weir info."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from jobs import ACTOR, BIN, EXCHANGE, MPIEXEC, WEIR, JobTest, mpiexec, run

CPUS = sorted(os.sched_getaffinity(0))
SHOW_CPUS = ["awk", '/Cpus_allowed_list/ { print ENVIRON["WEIR_RANK"], $2 }', "/proc/self/status"]


class Flags(JobTest):
    def test_programs_have_their_own_ranks_and_numbers(self):
        job = run(BIN / "mpirun", "-np", 2, EXCHANGE, ":", "--n=1", "--", EXCHANGE)
        expected = [f"rank {r}/3 app {r // 2} host 0/1 local {r}/3" for r in range(3)]
        self.assertEqual(self.lines(job), expected)

    def test_a_program_alone_is_a_job_of_one(self):
        self.works(run(ACTOR, "work"), 1)

    def test_variables(self):
        show = ["sh", "-c", "echo $WEIR_RANK/$WEIR_SIZE $A $B $C $D"]
        flags = ["-x", "A=a", "-genv", "B", "b", "-x", "D", "-env", "C", "c", "-env", "A=own"]
        job = mpiexec(*flags, *show, ":", *show, env={"D": "d"})
        self.assertEqual(self.lines(job), ["0/2 own b c d", "1/2 a b d"])

    def test_directory_and_a_program_in_the_current_one(self):
        job = mpiexec("-wdir", "/", "pwd", ":", "-wdir", "/proc", "pwd")
        self.assertEqual(self.lines(job), ["/", "/proc"])
        self.works(mpiexec("-n", 2, "-wdir", "/", "actor", "work", cwd=Path(ACTOR).parent), 2)

    def test_mistakes(self):
        for arguments, status, words in [
            (["-n", 4, "no-such-program"], 127, "cannot run no-such-program: No such file"),
            (["-n", 4, "/"], 126, "cannot run /: Permission denied"),
            (["-n", 4, "-wdir", "/no/such", "true"], 1, "cannot enter the directory /no/such"),
            (["-n", 0, "true"], 1, "-n is '0'"),
            (["-n", "4x", "true"], 1, "-n is '4x'"),
            (["-n", 16000000, "true"], 1, "open files"),
            (["-n"], 1, "-n needs a value"),
            (["true", ":"], 1, "no program"),
            (["--eager_limit", "1", "true"], 1, "the nearest is --eager-limit"),
            (["--bind-to", "moon", "true"], 1, "--bind-to is 'moon'"),
            (["--report", "-n", 2, "true"], 1, "name of a file"),
        ]:
            with self.subTest(arguments):
                self.fails(mpiexec(*arguments), status, words)

    def test_help_and_version(self):
        commands = [[MPIEXEC], [WEIR]]
        commands += [[WEIR, name] for name in re.findall(r"(?m)^  (\w+)", run(WEIR, "-h").out)]
        for command in commands:
            with self.subTest(command):
                self.assertRegex("".join(self.lines(run(*command, "--help"))), "(?i)usage")
                self.assertIn("Weir", "".join(self.lines(run(*command, "--version"))))


@unittest.skipIf(len(CPUS) < 2, "needs two CPUs")
class Binding(JobTest):
    def cpus(self, allowed, *flags, **more):
        job = run("taskset", "-c", ",".join(map(str, allowed)), MPIEXEC, *flags, *SHOW_CPUS, **more)
        return [line.split()[1] for line in self.lines(job)]

    def test_a_crowd_is_spread_evenly(self):
        self.assertEqual(self.cpus(CPUS[:2], "-n", 4), [str(cpu) for cpu in CPUS[:2]] * 2)

    def test_none(self):
        for cpus in self.cpus(CPUS[:2], "-n", 4, "--bind-to", "none"):
            self.assertRegex(cpus, "[-,]")

    def test_binding_stays_inside_the_allowed_set(self):
        for level in ["auto", "core", "socket", "numa", "hwthread"]:
            self.assertEqual(self.cpus(CPUS[-1:], "-n", 2, "--bind-to", level), [str(CPUS[-1])] * 2)

    @unittest.skipIf(CPUS[:2] != [0, 1], "needs CPUs 0 and 1")
    def test_the_topology_counts(self):
        for shape, expected in [("core:1 pu:2", ["0-1", "0-1"]), ("core:2 pu:1", ["0", "1"])]:
            cpus = self.cpus([0, 1], "-n", 2, "--bind-to", "core", env={"HWLOC_SYNTHETIC": shape})
            self.assertEqual(cpus, expected)


class Settings(JobTest):
    def setUp(self):
        for name in [name for name in os.environ if name.startswith("WEIR_")]:
            del os.environ[name]

    def test_info_shows_values_and_origins(self):
        with tempfile.TemporaryDirectory() as folder:
            env = {"WEIR_EAGER_LIMIT": "bad", "WEIR_EARLY_BUDGET": "1024 kb", "WEIR_BULK": ""}
            flags = ["--eager-limit", "2 MiB", "--report=r.json", "-wdir", "/"]
            job = mpiexec(*flags, WEIR, "info", env=env, cwd=folder)
            self.assertRegex(job.out, rf"WEIR_REPORT +{os.path.realpath(folder)}/r.json ")
        self.assertRegex(job.out, "WEIR_EAGER_LIMIT +2M +mpiexec flag")
        self.assertRegex(job.out, "WEIR_EARLY_BUDGET +1M +environment")
        self.assertRegex(job.out, "WEIR_BULK +auto +default")
        self.assertRegex(job.out, "WEIR_FAULT_TOLERANCE +off +default")

    def test_check_turns_buffering_off_and_says_so_once(self):
        job = mpiexec("-n", 2, "--check", "--eager-limit", "1M", WEIR, "info")
        self.assertRegex(job.out, "WEIR_EAGER_LIMIT +0 +WEIR_CHECK")
        self.fails(job, 0, "WEIR_EAGER_LIMIT is 0 in this run")

    def test_a_bad_value_is_named_once(self):
        words = "WEIR_EAGER_LIMIT is 'lots', but it must be a size"
        bad = {"WEIR_EAGER_LIMIT": "lots"}
        self.fails(mpiexec("-n", 4, ACTOR, "work", env=bad), 1, words)
        self.fails(mpiexec("-n", 4, "-env", "WEIR_EAGER_LIMIT=lots", ACTOR, "work"), 1, words)
        self.fails(run(ACTOR, "work", env=bad), 1, words)
        job = mpiexec("-n", 4, "env", "WEIR_EAGER_LIMIT=lots", ACTOR, "work")
        self.assertEqual((job.returncode, job.err.count(words)), (1, 1))

    def test_an_unknown_name_warns_once(self):
        for name, nearest in [
            ("WEIR_EAGER_LIMT", "WEIR_EAGER_LIMIT"),
            ("WEIR_BUDGET", "WEIR_EARLY_BUDGET"),
            ("weir_check", "WEIR_CHECK"),
        ]:
            words = f"{name} is not a setting.*nearest is {nearest}"
            self.fails(mpiexec("-n", 3, ACTOR, "work", env={name: "1"}), 0, words)
            self.fails(mpiexec("-n", 3, "env", f"{name}=1", ACTOR, "work"), 0, words)

    def test_the_manuals_give_every_setting_and_flag(self):
        root = Path(__file__).parents[2]
        usage = mpiexec("--help").out
        for page in ["docs/settings.md", "man/weir-settings.7"]:
            for name in re.findall(r"WEIR_\w+", usage):
                self.assertIn(name, (root / page).read_text(), page)
        page = (BIN.parent / "share/man/man1/mpiexec.1").read_text().replace("\\-", "-")
        for flag in re.findall(r"(?m)^  (-[-\w]+)", usage):
            self.assertIn(flag, page)


unittest.main()
