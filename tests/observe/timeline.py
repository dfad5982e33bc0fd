"""The trace: slices that nest, an arrow for each message, a track for the helper, and a bound."""

import json
import shutil
from pathlib import Path

from jobs import PROGRAMS, SCRATCH, expect, job, run, run_tests


def traced(scenario, ranks, *flags, program="planted", name=""):
    path = SCRATCH / f"{scenario}{name}.json"
    result = job(program, scenario, ranks, "--trace", path, *flags)
    trace = json.loads(path.read_text())
    about = trace["traceEvents"][0]["args"]
    assert list(trace) == ["traceEvents"] and (about["format"], about["version"]) == (
        "weir-trace",
        1,
    )
    return trace["traceEvents"], result


def phase(events, letter):
    return [event for event in events if event["ph"] == letter]


def encloses(outer, inner):
    end = inner["ts"] + inner.get("dur", 0)
    same_track = (outer["pid"], outer["tid"]) == (inner["pid"], inner["tid"])
    return same_track and outer["ts"] <= inner["ts"] and end <= outer["ts"] + outer["dur"] + 0.0005


def check_arrows(events, slack=500):
    closing = [event for event in events if event["name"] == "MPI_Finalize"]
    own = [e for e in phase(events, "s") if not any(encloses(call, e) for call in closing)]
    starts = {event["id"]: event for event in own}
    ends = {event["id"]: event for event in phase(events, "f") if event["id"] in starts}
    assert len(starts) == 41 and starts.keys() == ends.keys(), (len(starts), len(ends))
    slices = phase(events, "X")
    for key, start in starts.items():
        assert (start["pid"], ends[key]["pid"]) == (1, 2)
        assert start["ts"] <= ends[key]["ts"] + slack, (start, ends[key])
        assert any(encloses(outer, start) for outer in slices), start
        assert any(encloses(outer, ends[key]) for outer in slices), ends[key]
    arrival = sorted(starts.values(), key=lambda start: ends[start["id"]]["ts"])
    assert [start["args"]["tag"] for start in arrival] == [9] + [3 - i // 10 for i in range(40)]
    sizes = [i if i % 3 else 1 << 20 for tag in (3, 2, 1, 0) for i in range(tag, 40, 4)]
    assert [start["args"]["bytes"] for start in arrival[1:]] == sizes


def test_a_stored_trace_of_version_1_has_the_same_form():
    def forms(events):
        return {(event["ph"], *sorted(event)) for event in events}

    stored = json.loads((Path(__file__).parent / "version1/trace.json").read_text())["traceEvents"]
    # The stored trace has a track for the helper, so this run must be sure to need it.
    events, _ = traced("helper_receives", 2, name="form")
    assert forms(stored) <= forms(events) and stored[0]["args"].keys() == events[0]["args"].keys()


def test_arrows():
    check_arrows(traced("many_messages", 2)[0])


def test_arrows_of_held_sends():
    check_arrows(traced("many_messages", 2, "--early-budget", "0", name="held")[0])


def test_parts_fill_their_call():
    events, _ = traced("late_sender", 2)
    (call,) = (event for event in events if event["name"] == "MPI_Recv")
    parts = [e for e in phase(events, "X") if e["cat"] != "call" and encloses(call, e)]
    assert abs(sum(part["dur"] for part in parts) - call["dur"]) < 0.01, (call, parts)
    longest = max(parts, key=lambda part: part["dur"])
    assert (longest["cat"], longest["name"], longest["args"]) == (
        "waiting",
        "late sender",
        {"peer": 0},
    )


def test_helper_has_a_track():
    events, _ = traced("helper_receives", 2)
    tracks = {(e["pid"], e["tid"]) for e in events if e.get("args") == {"name": "helper"}}
    assert any(e["pid"] == 2 and (2, e["tid"]) in tracks for e in phase(events, "X")), events


def test_what_is_dropped_is_counted():
    events, result = traced("many_messages", 2, "--trace-limit", "1K", name="small")
    dropped = [e["args"]["dropped"] for e in events if e["name"] == "process_name"]
    assert len(events) < 50 and len(dropped) == 2 and min(dropped) > 20, events
    expect(result.stderr, f"last {dropped[0]} events: raise --trace-limit")


def test_abort_and_deadlock_leave_the_calls_in_progress():
    events, _ = traced("aborts", 3)
    assert {(2, "MPI_Abort"), (3, "MPI_Recv")} <= {(e["pid"], e["name"]) for e in events}
    events, _ = traced("probe", 2, program="deadlocks")
    assert sorted(e["pid"] for e in events if e["name"] == "MPI_Probe") == [1, 2]


def on_several_hosts(scenario, ranks):
    """Under Hydra, with every rank but the first on a host whose clock is a day ahead."""
    elsewhere = ["unshare", "-r", "--uts", "--time", "--monotonic", "86400", "--fork"]
    if not shutil.which("mpiexec.hydra") or run(*elsewhere, "true").returncode:
        print("Hydra or time namespaces are missing: no job was run on several hosts")
        return None
    path = SCRATCH / f"{scenario}-hosts.json"
    command = ["mpiexec.hydra", "-genv", "WEIR_TRACE", path, "-genv", "WEIR_INTERFACE", "lo"]
    program = [PROGRAMS / "planted", scenario]
    command += ["-n", 1, *program]
    for rank in range(1, ranks):
        command += [":", "-n", 1, *elsewhere, "sh", "-c", f'hostname far{rank}; exec "$@"', "sh"]
        command += program
    run(*command)
    return json.loads(path.read_text())["traceEvents"]


def test_clocks_are_aligned_across_hosts():
    if events := on_several_hosts("many_messages", 2):
        assert "rank 1 on far1" in (event["args"].get("name") for event in phase(events, "M"))
        check_arrows(events, slack=20_000)
        assert max(event.get("ts", 0) for event in events) < 60e6


def test_an_abort_on_another_host():
    if events := on_several_hosts("aborts", 3):
        assert {event["pid"] for event in phase(events, "X")} == {1, 2, 3}


run_tests(globals())
