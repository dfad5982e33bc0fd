"""The report names each planted cause, with its rank and line, and no other."""

import json
import os
import re
import shutil
import sys

from jobs import PREFIX, PROGRAMS, SCRATCH, excuse_if_busy, expect, job, line, run, run_tests, weir


def reported(scenario, ranks, *flags, program="planted", status=0):
    path = SCRATCH / f"{scenario}.json"
    result = job(program, scenario, ranks, "--report", path, *flags)
    assert result.returncode == status, result
    printed = weir("report", "--all", path)
    assert printed.returncode == 0, printed
    parts = {part["rank"]: part for part in json.loads(path.read_text())["ranks"]}
    for part in parts.values():
        shares = sum(use["ns"] for site in part["sites"] for use in site["time"])
        assert abs(shares - part["mpi_ns"]) <= 0.01 * part["mpi_ns"] + 100, part
    return printed.stdout, parts, result.stdout


def only_finding(scenario, ranks, pattern, *flags):
    # On a busy machine a rank that waits for a core is late too, and the report says so.
    # But the waits for the planted cause must not be findings of their own.
    text, parts, output = reported(scenario, ranks, *flags)
    findings = re.findall(r"^  \d\. (.*)", text, re.MULTILINE)
    pattern = pattern.replace("TIME", r"[\d.]+ m?s")
    # Which is said depends on whether the others' few microseconds were worth recording.
    pattern = pattern.replace("EXTRA", "(longer than the others|where the others do not)")
    if "@" in pattern:
        pattern = pattern.replace("@", f"at {line('planted', scenario)} ")
    others = [finding for finding in findings if not re.match(pattern, finding)]
    echoes = [other for other in others if "late sender" in other or "straggler" in other]
    right = len(others) == len(findings) - 1 and not echoes
    if not right:
        excuse_if_busy(parts.values())
    assert right, text
    return text, parts, output


def test_late_sender():
    text, parts, output = only_finding(
        "late_sender", 2, "rank 0 computes TIME .* before MPI_Send .* would end TIME sooner"
    )
    expect(
        text, f"Rank 1 waits for it in MPI_Recv at {line('planted', 'late_sender')}", "MPI_Irecv"
    )
    (site,) = (site for site in parts[1]["sites"] if site["call"] == "MPI_Recv")
    assert 0.9 < sum(use["ns"] for use in site["time"]) / int(output) < 1.01, (site, output)
    assert parts[0]["sent"] == [[1, 1, 8]], parts[0]
    assert parts[0]["sizes"] == [{"up_to": 8, "protocol": "eager", "messages": 1}], parts[0]


def test_a_wildcard_names_the_sender_that_came():
    text, _, _ = only_finding("late_wildcard", 3, "rank 2 computes")
    expect(text, "MPI_Wait", "late sender 2")
    assert "MPI_Irecv." not in text, text
    page = weir("report", "--html", SCRATCH / "late_wildcard.json").stdout
    assert "<b>" not in page, page


def test_late_receiver():
    text, parts, _ = only_finding("late_receiver", 2, "rank 1 computes TIME .* before MPI_Recv")
    expect(text, "--eager-limit 1M")
    assert parts[0]["sizes"] == [{"up_to": 1 << 20, "protocol": "rendezvous", "messages": 1}]


def test_no_credit():
    text, parts, _ = only_finding("no_credit", 2, "rank 1 computes", "--early-budget", "0")
    expect(text, "(no credit)", "raise --early-budget")
    assert parts[0]["counters"]["sends_held_total"] == 1, parts[0]


def test_transport_full():
    pattern = "rank 0 waited TIME for room in a full transport to its peer, rank 1, @"
    only_finding("transport_full", 2, pattern, "--progress", "wait", "--eager-limit", "48M")


def test_in_flight():
    pattern = "rank 0 waited TIME for data in flight with its peer, rank 1, @"
    only_finding("in_flight", 2, pattern, "--progress", "wait")


def test_straggler():
    text, parts, _ = only_finding("straggler", 6, "rank 3 computes TIME EXTRA.* @")
    assert re.search(r"by rank and site\n.*\n +\S+ m?s +3 ", text), text
    assert all(part["critical_path"]["ns"] >= 0.8e9 for part in parts.values()), parts
    balance = re.search(r"load balance (\d+)%", text)
    assert balance and 16 <= int(balance[1]) < 40, text


def waiting_of(part, cause):
    return sum(use["ns"] for site in part["sites"] for use in site["time"] if use["cause"] == cause)


def test_polling_is_waiting():
    text, parts, _ = only_finding("polled_sender", 2, "rank 0 computes .* before MPI_Send @")
    expect(text, "Rank 1 waits for it in MPI_Test")
    assert waiting_of(parts[1], "late sender") > 0.5 * parts[1]["elapsed_ns"], parts[1]


def test_computing_between_polls_is_not():
    assert reported("computes_between_polls", 1)[1][0]["useful_ns"] > 0.08e9


def test_finalize_is_waiting():
    only_finding("late_to_finalize", 4, "rank 2 computes TIME EXTRA.* before MPI_Finalize")


def test_ranks_that_take_turns():
    only_finding("taking_turns", 4, "ranks 0-3 are late in turns, .* before MPI_Barrier @")


def test_a_lock_that_is_held_long():
    only_finding("long_lock", 3, "rank 1 computes .* before MPI_Win_unlock @")


def test_a_shared_core_is_not_uneven_work():
    cpu = min(os.sched_getaffinity(0))
    path = SCRATCH / "core.json"
    command = [PREFIX / "bin/mpiexec", "-n", 2, "--report", path, "taskset", "-c", cpu]
    assert run(*command, PROGRAMS / "planted", "shared_core").returncode == 0
    text = weir("report", path).stdout
    assert re.search(r"1\. ranks? \S+ lacks? a core", text), text
    expect(text, f"may run only on CPU {cpu}.")


def test_regions_and_call_paths():
    caller = f"called from regions() at {line('planted', 'regions')}"
    text, _, _ = only_finding("regions", 2, "rank 1 computes .* in region 2")
    expect(text, f"{line('planted', 'meet')} in meet(), {caller}. The", "By MPI_Pcontrol region")
    expect(weir("report", "--region", 0, SCRATCH / "regions.json").stdout, "1. rank 0 computes")
    expect(weir("report", "--region", 7, SCRATCH / "regions.json").stderr, "has no region 7")


def test_more_paths_than_are_kept():
    sites = reported("many_paths", 1)[1][0]["sites"]
    assert sum(site["calls"] for site in sites if site["call"] == "MPI_Comm_rank") == 2**17 + 1
    assert len(sites) < 2**13 + 10, len(sites)


def test_memory_does_not_follow_the_run():
    assert int(reported("long_run", 1)[2]) < 64


def test_more_ranks_than_descriptors():
    flags = ("--transport", "tcp", "--interface", "lo", "--trace", SCRATCH / "wide.json")
    assert len(reported("few_descriptors", 72, *flags)[1]) == 72
    events = json.loads((SCRATCH / "wide.json").read_text())["traceEvents"]
    assert len({event["pid"] for event in events}) == 72


def test_children_are_in_the_report():
    text = reported("slow_child", 1)[0]
    expect(text, "planted: 1 rank,", "It spawned 1 job.", "Spawned job, planted: 3 ranks")
    assert re.search(rf"rank 2 computes .* {line('planted', 'slow_child')}", text), text


def test_python_lines():
    script, path = SCRATCH / "solver.py", SCRATCH / "python.json"
    script.write_text(f"""import ctypes, os, time
mpi = ctypes.CDLL("{PREFIX}/lib/libmpi_abi.so", ctypes.RTLD_GLOBAL)
def finish():
    mpi.MPI_Finalize()
mpi.MPI_Init(None, None)
time.sleep(0.8 * int(os.environ["WEIR_RANK"]))
finish()
""")
    assert (
        run(PREFIX / "bin/mpiexec", "-n", 2, "--report", path, sys.executable, script).returncode
        == 0
    )
    expect(weir("report", path).stdout, "MPI_Finalize at solver.py:4 in finish()", "solver.py:7")


def test_names_are_demangled():
    for compiler, name, source, shown in (
        (
            "c++",
            "a.cpp",
            "namespace grid { template <int N> int halo(int) { return N; }\n"
            "template int halo<3>(int); }",
            "grid::halo<3>",
        ),
        ("gfortran", "b.f90", "module grid\ncontains\nsubroutine halo\nend\nend\n", "grid::halo"),
    ):
        if not shutil.which(compiler):
            continue
        (SCRATCH / name).write_text(source)
        library = SCRATCH / f"{name}.so"
        modules = [f"-J{SCRATCH}"] * (compiler == "gfortran")
        assert (
            run(compiler, *modules, "-shared", "-fPIC", SCRATCH / name, "-o", library).returncode
            == 0
        )
        (address,) = re.findall(r"(\w+) [TW] \S*halo", run("nm", library).stdout)
        expect(weir("report", "--line", library, address).stdout, f"{shown})")


def test_healthy():
    text, parts, _ = reported("healthy", 2)
    machine_is_busy = any(part["queued_ns"] > 0.05 * part["elapsed_ns"] for part in parts.values())
    assert "No findings." in text or machine_is_busy, text


def test_kinds_of_work():
    text, _, _ = reported("kinds_of_work", 2, "--progress", "wait")
    expect(
        text,
        f"MPI_Sendrecv {line('planted', 'packing')} packing",
        f"MPI_Allreduce {line('planted', 'reducing')} reducing",
        "work copying",
    )


def test_helper_time_is_apart():
    _, parts, _ = reported("helper_receives", 2)
    assert parts[1]["helper_ns"] > 0, parts[1]


def test_abort():
    text, parts, _ = reported("aborts", 3, status=7)
    assert sorted(parts) == [0, 1, 2], parts
    expect(text, "The job aborted.", f"a late sender, rank 1, at {line('planted', 'end_early')}")


def test_all_abort_at_once():
    assert sorted(reported("all_abort", 5, status=7)[1]) == [0, 1, 2, 3, 4]


def test_death():
    expect(reported("dies", 3, status=137)[0], "The job aborted. There is nothing from rank 1.")


def test_deadlock():
    text, _, _ = reported("probe", 2, program="deadlocks", status=1)
    expect(text, "The job deadlocked.", f"at {line('deadlocks', 'probe')} (MPI_Probe)")


def test_a_file_that_cannot_be_written_stops_the_job_at_once():
    result = job("planted", "healthy", 2, "--report", SCRATCH / "absent/report.json")
    assert result.returncode != 0
    expect(result.stderr, "absent/report.json", "No such file or directory")


def test_a_report_outlasts_its_program():
    program, path = SCRATCH / "copy", SCRATCH / "copy.json"
    program.write_bytes((PROGRAMS / "planted").read_bytes())
    program.chmod(0o755)
    library = f"LD_LIBRARY_PATH={PREFIX / 'lib'}"
    run(PREFIX / "bin/mpiexec", "-n", 2, "-x", library, "--report", path, program, "kinds_of_work")
    text = weir("report", path).stdout
    expect(text, line("planted", "packing"))
    os.utime(program, (1, 1))
    assert weir("report", path).stdout == text
    # Version 1 has no symbols, and must not take lines from a program that has been rebuilt.
    old = SCRATCH / "copy1.json"
    old.write_text(
        path.read_text().replace('"version":2', '"version":1').replace('"symbols"', '"x"')
    )
    expect(weir("report", old).stdout, "(changed since the run)")
    program.unlink()
    assert weir("report", path).stdout == text
    expect(
        weir("report", old, path).stdout, "The two runs", "work in MPI_Sendrecv in kinds_of_work()"
    )


run_tests(globals(), at_once=8)
