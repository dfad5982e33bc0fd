"""Slow programs are left alone."""

from functools import partial

from jobs import job, run_tests

RUNS = [
    ("slow_first_rank", 3),
    ("slow_to_finalize", 11),
    ("slow_receiver", 2),
    ("slow_relay", 3),
    ("in_coroutine", 2),
    ("polling_test", 2),
    ("polling_probe", 2),
    ("other_thread_sends", 2),
    ("generalized_request", 2),
    ("slow_operation", 2),
    ("slow_callback", 2),
    ("lock_in_turns", 2),
    ("barriers_in_turns", 2),
    ("slow_consumer", 2, "--early-budget", "256K"),
    ("stopped_while_blocked", 2),
]


def finishes(*arguments):
    result = job("live", *arguments)
    assert result.returncode == 0 and not result.stderr, result


run_tests({f"test_{run[0]}": partial(finishes, *run) for run in RUNS})
