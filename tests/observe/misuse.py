"""--check finds mistakes with buffers and windows, and is silent about their correct neighbours."""

from jobs import PROGRAMS, expect, job, line, run_tests

# Only GCC describes local variables in the way that the checker reads.
LOCALS_ARE_KNOWN = b"GNU C" in (PROGRAMS / "misuse").read_bytes()


def finds(scenario, *phrases, transport="auto"):
    result = job("misuse", scenario, 2, "--check", "--transport", transport)
    assert result.returncode == 1, result
    expect(result.stderr, *phrases)


def at(mark):
    return f"at {line('misuse', mark)}"


def test_errors_that_return_are_printed_once():
    result = job("misuse", "errors_return", 2, "--check")
    assert result.returncode == 0 and result.stderr.count("rank 1: check:") == 1, result
    expect(result.stderr, f"MPI_Bcast {at('errors_return')} returned MPI_ERR_ROOT: mismatched")
    assert not job("misuse", "correct", 2).stderr


def test_variables():
    if LOCALS_ARE_KNOWN:
        finds("short_variable", f"{at('short_variable')} describes 8 bytes, but `pair` has room")
        finds("wrong_type", f"{at('wrong_type')} describes `table` as MPI_FLOAT, but it holds int")


def test_window_memory():
    finds("unmapped", f"{at('unmapped')} describes memory from 0 to 0x40, which this process")
    finds("returned", f"{at('returned')} comes too late", "a function that has returned")


def test_lost_request():
    finds("lost_request", "1 request was still active at MPI_Finalize")


def test_changed_in_place():
    finds("changed_in_place", f"0: check: the receive buffer of MPI_Iallreduce {at('in_place')}")


def test_changed_in_epoch():
    finds(
        "changed_in_epoch",
        f"rank 0: check: the buffer of MPI_Put {at('changed_put')} (target rank 1) changed",
        f"rank 1: check: the buffer of MPI_Get {at('changed_get')} (target rank 0) changed",
        f"{at('false_assertion')} asserts MPI_MODE_NOPRECEDE",
    )


def test_conflicts():
    for transport in ("auto", "tcp"):
        for scenario in ("conflict_in_fence", "conflict_in_exposure", "conflict_under_locks"):
            finds(
                scenario,
                f"MPI_Put {at('conflict_put')} and a get by rank 1 both touch byte 12 of rank 1's",
                f"MPI_Get {at('conflict_get')} and a put by rank 0 both touch byte 12",
                transport=transport,
            )
    finds("conflict_with_itself", f"MPI_Get {at('own_get')} and MPI_Put {at('own_put')} both")


def test_correct():
    for transport in ("auto", "tcp"):
        result = job("misuse", "correct", 2, "--check", "--transport", transport)
        assert result.returncode == 0 and not result.stderr, result


run_tests(globals())
