"""Deadlock detection, the hang warning, `weir status` and the report go on after deaths."""

import json
import os
import subprocess

from jobs import SCRATCH, expect, job, job_command, run, run_tests, weir

os.environ["WEIR_FAULT_TOLERANCE"] = "on"
RANKS = 18
SURVIVORS = [rank for rank in range(RANKS) if rank not in (0, 4)]


def parts_and_dead(path):
    parts = json.loads(path.read_text())["ranks"]
    dead = [rank for part in parts for rank in part.get("dead", [])]
    return sorted(part["rank"] for part in parts), dead


def traced_ranks(path):
    events = json.loads(path.read_text())["traceEvents"]
    return sorted(event["pid"] - 1 for event in events if event["name"] == "process_name")


def test_deadlock_among_survivors():
    report = SCRATCH / "deadlock.json"
    result = job("survivors", "deadlock", RANKS, "--report", report)
    expect(result.stderr, "deadlock: every rank is blocked", "ranks 0, 4 died")
    assert result.returncode == 1 and parts_and_dead(report) == (SURVIVORS, [0, 4])


def test_a_death_is_no_deadlock():
    result = job("survivors", "late_death", RANKS)
    assert result.returncode == 0 and "deadlock" not in result.stderr, result.stderr


def test_waves_begin_anew_after_a_death():
    result = job("survivors", "deadlock_after_late_death", RANKS)
    expect(result.stderr, "deadlock: every rank is blocked", "rank 3 died")


def test_hang_warning_and_status():
    command = job_command("survivors", "polling", 6)
    environment = os.environ | {"WEIR_HANG_WARNING": "1s"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as running:
        try:
            assert running.stderr and any("no message has moved" in line for line in running.stderr)
            status = weir("status", running.pid).stdout
            expect(status, "rank 1 is process", "ranks 0, 4 died")
        finally:
            running.terminate()


def test_report_and_trace_name_the_dead():
    report, trace, page = (SCRATCH / name for name in ("ending.json", "trace.json", "page.html"))
    result = job("survivors", "ending", RANKS, "--report", report, "--trace", trace)
    assert result.returncode == 0, result.stderr
    assert parts_and_dead(report) == (SURVIVORS, [0, 4]) and traced_ranks(trace) == SURVIVORS
    expect(weir("report", report).stdout, "It lost ranks 0, 4, which died.")
    weir("report", "--html", "-o", page, report)
    expect(page.read_text(), "It lost ranks 0, 4, which died.")


def test_an_abort_after_deaths():
    report = SCRATCH / "aborting.json"
    assert job("survivors", "aborting", RANKS, "--report", report).returncode == 3
    assert parts_and_dead(report) == (SURVIVORS, [0, 4])


def test_a_death_while_the_parts_are_gathered():
    report, trace = SCRATCH / "gathered.json", SCRATCH / "gathered-trace.json"
    command = job_command(
        "survivors", "death_while_ending", RANKS, "--report", report, "--trace", trace
    )
    first = int(os.environ.get("TEST_SEED", "0")) * 6
    for seed in range(first, first + 6):
        result = run("env", f"TEST_SEED={seed}", *command)
        parts, dead = parts_and_dead(report)
        assert sorted(parts + dead) == list(range(RANKS)), (seed, parts, dead, result.stderr)
        assert len(dead) <= 1 and traced_ranks(trace) == parts, (seed, result.stderr)


run_tests(globals(), at_once=3)
