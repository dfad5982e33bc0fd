"""A rank that crashes says where, dies of the same signal, and leaves others' handlers alone."""

import signal
import sys

from jobs import PROGRAMS, expect, job, line, run_tests

if b"san_init" in (PROGRAMS / "crashes").read_bytes():
    print("skipped: a sanitizer reports these crashes itself")
    sys.exit(77)


def ends(scenario, status, *phrases):
    result = job("crashes", scenario, 2)
    assert result.returncode == status, result
    expect(result.stderr, *phrases)
    return result.stderr


def frame(function, mark):
    return f"{function}() at {line('crashes', mark)}"


def test_fault():
    ends(
        "fault",
        128 + signal.SIGSEGV,
        "weir: rank 1: crashed with SIGSEGV at address 0x10 "
        f"{frame('store_nowhere', 'store')} {frame('fault', 'fault')}",
        "main() at crashes.c:",
    )


def test_thread():
    ends("in_thread", 128 + signal.SIGSEGV, f"{frame('store_nowhere', 'store')} fault_in_thread()")


def test_abort_inside_the_allocator():
    ends("double_free", 128 + signal.SIGABRT, "with SIGABRT", frame("double_free", "double_free"))


def test_stack_overflow():
    ends("overflow", 128 + signal.SIGSEGV, "descend() at crashes.c:", "...")


def test_others_are_left_alone():
    for scenario, status in (("handler_before", 42), ("handler_after", 42), ("in_child", 0)):
        assert "crashed" not in ends(scenario, status)


def test_a_handler_that_passes_the_signal_on():
    ends("passed_on", 128 + signal.SIGABRT, "with SIGABRT", frame("passed_on", "passed_on"))


def test_fatal_error_names_the_call():
    ends("bad_argument", 1, f"MPI_Send was called from {frame('bad_argument', 'bad_argument')}")


run_tests(globals())
