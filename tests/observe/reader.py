"""`weir report` on files written here: damaged, foreign and large ones, and the page."""

import json
import os
import re
import shutil
from pathlib import Path

from jobs import SCRATCH, expect, run, run_tests, weir

NAME = "<script>document.title='broken'</script><img src=x>"


def part(rank, size):
    wait = {"cause": "late sender", "peer": (rank + 1) % size, "ns": (2 + rank % 7) * 10**8}
    wait |= {"longest_ns": 10**8, "bytes": 8, "synchronous": False, "communicator": NAME}
    time = [{"cause": "matching", "peer": -1, "ns": 10**8}, wait]
    site = {"call": "MPI_Recv", "module": "/absent/halo", "modified": 1, "address": 4096}
    return {
        "rank": rank,
        "ending": "finalized",
        "host": NAME,
        "elapsed_ns": 10**9,
        "helper_ns": 0,
        "counters": {
            "early_peak": 0,
            "early_budget": 1 << 26,
            "sends_held_total": 0,
            "credit_refusals": 0,
        },
        "sites": [site | {"calls": 10, "time": time}],
        "sent": [[(rank + step) % size, 10, 1000 * step] for step in (1, 16)],
        "sizes": [{"up_to": 128, "protocol": "eager", "messages": 20}],
    }


def report(size):
    head = {"format": "weir-report", "version": 1, "program": NAME, "size": size}
    return json.dumps(head | {"eager_limit": 65536, "ranks": [part(r, size) for r in range(size)]})


def read(name, text, *flags):
    (SCRATCH / name).write_text(text)
    return weir("report", *flags, SCRATCH / name)


def refused(name, text, phrase):
    result = read(name, text)
    assert result.returncode == 1 and not result.stdout, result
    expect(result.stderr, name, phrase)


def test_figures():
    text = read("two", report(2)).stdout
    expect(
        text,
        "2 ranks, 1.0 s; 10.0% at work in MPI, 25.0% waiting.",
        "1. rank 1 waited 300 ms for a late sender, rank 0, at halo+0x1000",
        "30% of its run. So did rank 0, for 200 ms on average.",
        "MPI_Recv 20 200 ms 500 ms rank 1: late sender, rank 0",
        "128 bytes 40 0 0",
    )
    assert read("saved", "\ufeff" + report(2).replace(", ", ",\r\n") + "\r\n").stdout == text


def test_many_quick_waits_are_no_finding():
    expect(
        read("quick", report(2).replace('"calls": 10,', '"calls": 1000000,')).stdout, "No findings"
    )


def test_a_run_that_mostly_waits_has_a_finding():
    text = report(2).replace('"calls": 10,', '"calls": 1000000,').replace("1000000000", "400000000")
    expect(read("latency", text).stdout, "1. The ranks wait for 62% of the run", "fewer, larger")


def test_a_stored_report_of_version_1():
    path = Path(__file__).parent / "version1/report.json"
    expect(
        weir("report", path).stdout,
        "halo: 3 ranks",
        "for a late sender, rank 2, at halo+0x",
        "256 KiB 0 9 0",
    )
    expect(weir("report", "--html", path).stdout, 'id="traffic"', 'id="ranks"', 'id="sizes"')


def test_two_runs():
    (SCRATCH / "slower").write_text(report(4).replace("1000000000", "3000000000"))
    text = read("quicker", report(2), SCRATCH / "slower").stdout
    expect(
        text,
        "3.0 s 1.0 s -2.0 s the run",
        "350 ms 250 ms -100 ms waiting in MPI_Recv at halo+0x1000",
    )


def test_truncated():
    whole = report(2)
    for length in range(1, len(whole), 37):
        refused("cut", whole[:length], "is truncated")


def test_foreign():
    refused("empty", "", "is empty")
    refused("text", "rank 0 of 2\n", "is not a Weir report")
    refused("other", '{"name": "x"}', "is not a Weir report")
    refused("trace", '{"traceEvents": []}', "open it in Perfetto")
    refused("later", report(1).replace('"version": 1', '"version": 3'), "of version 3")
    expect(weir("report", SCRATCH).stderr, "Is a directory")


def test_damaged():
    refused("peer", report(2).replace('"peer": 1', '"peer": 2'), '"peer" should be')
    refused("twice", report(2).replace('"rank": 1', '"rank": 0'), '"rank" should be')
    refused("cause", report(2).replace("late sender", "tardy"), '"cause" should be')
    refused("huge", report(2).replace('"size": 2', '"size": 2000000000'), '"size" should be')


def test_the_report_is_never_overwritten():
    assert read("kept", report(1), "-o", SCRATCH / "kept").returncode == 1
    assert (SCRATCH / "kept").read_text() == report(1)


def test_the_page_stays_small():
    page = read("large", report(4096), "--html").stdout
    assert 0 < len(page) < 500_000 and not re.search(r"<script|<img|https?:", page)


def test_the_page_in_a_browser():
    browser = shutil.which("chromium")
    if not browser:
        print("chromium is not installed: the page was not rendered")
        return
    page = SCRATCH / "page.html"
    assert read("page", report(256), "--html", "-o", page).returncode == 0
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += [f"--user-data-dir={SCRATCH / 'profile'}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    document = run(browser, *flags, "--dump-dom", page.as_uri()).stdout
    shown = NAME.replace("<", "&lt;").replace(">", "&gt;")
    expect(document, f"<title>Weir report: {shown}</title>", f'(MPI_Recv on "{shown}")')
    expect(document, "rank 255, late sender: 500 ms", 'id="traffic"', "128 bytes, eager: 5120")


run_tests(globals())
