"""Each deadlock is named: call, peer, tag, line, cycle, near miss and the setting that helps."""

import re
import select
import socket
import subprocess
import time

from jobs import PROGRAMS, SCRATCH, expect, job, job_command, line, run, run_tests, weir


def deadlock(scenario, ranks, *phrases, flags=()):
    result = job("deadlocks", scenario, ranks, *flags)
    assert result.returncode != 0, result
    assert result.stderr.count("weir: deadlock: every rank is blocked") == 1, result.stderr
    at = line("deadlocks", scenario)
    expect(result.stderr, *(phrase.replace("@", f"at {at}") for phrase in phrases))
    return result


def test_head_to_head():
    result = deadlock(
        "head_to_head",
        2,
        "rank 0 MPI_Send to 1, tag 0, 1 MiB, @ no receive is posted",
        "rank 1 MPI_Send to 0, tag 0, 1 MiB, @",
        "The cycle: rank 0 -> 1 -> 0",
        "run with --eager-limit 1M.",
    )
    expect(result.stdout, "rank 0 was here", "rank 1 was here")
    assert job("deadlocks", "head_to_head", 2, "--eager-limit", "1M").returncode == 0


def test_the_budget_that_is_named_is_enough():
    result = deadlock("head_to_head", 2, "--early-budget", flags=("--early-budget", "100K"))
    advice = re.search(r"--eager-limit \w+ --early-budget \w+", result.stderr)
    assert advice, result.stderr
    assert job("deadlocks", "head_to_head", 2, *advice[0].split()).returncode == 0


def test_ranks_in_the_same_state_share_a_line():
    deadlock(
        "receive_ring",
        12,
        "ranks 0-11 MPI_Recv from rank+1, tag 3, @",
        "rank 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> 7 -> ... -> 11 -> 0",
    )


def test_synchronous_sends_get_no_setting():
    result = deadlock("synchronous", 2, "rank 0 MPI_Ssend to 1, tag 0, 1 byte, @")
    assert "buffering" not in result.stderr, result.stderr


def test_wrong_tag():
    deadlock(
        "wrong_tag",
        2,
        "rank 0 MPI_Finalize",
        "rank 1 MPI_Recv from 0, tag 8, @ near miss: a message came with tag 7",
    )


def test_wrong_communicator():
    deadlock("wrong_communicator", 2, '@ near miss: a message came on another communicator, "halo"')


def test_wrong_sender():
    deadlock(
        "wrong_sender", 3, "@ near miss: a message came from rank 2", "ranks 0, 2 MPI_Finalize"
    )


def test_missed_barrier():
    deadlock("missed_barrier", 5, "ranks 0-2, 4 MPI_Barrier @", "rank 3 MPI_Recv from 0", "cycle")


def test_crossed_collectives():
    deadlock(
        "crossed_collectives",
        2,
        'rank 0 MPI_Allreduce on "rows", @',
        'rank 1 MPI_Allreduce on "columns", @',
    )


def test_any_source():
    result = deadlock("any_source", 3, "ranks 0-2 MPI_Recv from any rank, any tag, @")
    assert "cycle" not in result.stderr, result.stderr


def test_wait_for_all():
    deadlock("wait_for_all", 2, "rank 0 MPI_Waitall from 1, tag 2, @ near miss")


def test_probe():
    deadlock("probe", 2, "rank 1 MPI_Probe from 0, tag 4, @")


def test_self_send():
    deadlock("self_send", 1, "rank 0 MPI_Send to 0, tag 0, 1 MiB, @", "it waits for itself")


def test_full_budget():
    flags = ("--early-budget", "256K")
    deadlock("full_budget", 2, "tag 0, 16 KiB, @", "run with --early-budget", flags=flags)


def test_missed_fence():
    deadlock("missed_fence", 2, "rank 1 MPI_Win_fence @")


def test_lock_kept():
    deadlock("lock_kept", 2, "rank 0 MPI_Recv from 1, tag 0, @", "rank 1 MPI_Win_")


def test_buffered_send():
    deadlock("buffered_send", 2, "rank 0 MPI_Buffer_detach to 1, tag 0, 1 MiB, @")


def test_missed_ibarrier():
    deadlock("missed_ibarrier", 3, "ranks 0, 2 MPI_Wait @", "rank 1 MPI_Finalize")


def test_missed_split():
    deadlock("missed_split", 3, "MPI_Comm_split @", "rank 0 MPI_Finalize")


def test_unsent_partition():
    deadlock("unsent_partition", 2, "rank 0 MPI_Wait from 1", "@")


def test_both_threads():
    deadlock("both_threads", 2, "rank 0 MPI_Recv from 1, tag 9, @", "rank 0 MPI_Recv from 1, tag 0")


def test_without_a_helper():
    deadlock("probe", 2, "rank 0 MPI_Probe from 1", flags=("--progress", "wait"))


def test_unready_partition():
    deadlock("unready_partition", 2, "rank 0 MPI_Wait @ waits for its own program")


def test_forgotten_generalized():
    deadlock("forgotten_generalized", 2, "ranks 0-1 MPI_Wait @ waits for its own program")


def test_missed_file_write():
    flags = ("-x", f"FILE_NAME={SCRATCH / 'file'}")
    deadlock("missed_file_write", 2, "rank 0 MPI_File_close", "@", flags=flags)


def test_unnamed_communicators():
    first, others = line("deadlocks", "first_made"), line("deadlocks", "others_made")
    deadlock(
        "unnamed_communicators",
        3,
        f"rank 0 MPI_Barrier on the communicator made at {first}, @",
        f"rank 2 MPI_Barrier on communicator 2 of those made at {others}, @",
    )


def test_more_states_than_are_shown():
    deadlock("many_states", 40, "rank 31 MPI_Recv from 32, tag 31", "and 8 more, in other states")


def test_ranks_that_have_left():
    for kept, gone in ((0, "ranks 2-10"), (9, "ranks 0-8")):
        phrases = f"ranks {kept}-{kept + 1} MPI_Recv from any rank", f"{gone} exited"
        deadlock("after_others_left", 11, *phrases, flags=("-x", f"KEPT={kept}"))


def test_across_jobs():
    result = job("deadlocks", "parent_and_child", 2)
    assert result.returncode == 1, result
    expect(
        result.stderr,
        "weir: deadlock across connected jobs",
        "MPI_Recv from a rank of another job, tag 0",
        "The cycle: rank 0 -> 0 of deadlocks -> 0",
    )


def errors_until(last_phrase, scenario, name, *flags):
    """Lets the job go on once it has printed the phrase. Returns its errors and status."""
    command = job_command("deadlocks", scenario, 4, "-x", f"GO_ON={SCRATCH / name}", *flags)
    with subprocess.Popen(
        ["timeout", "40", *command], stderr=subprocess.PIPE, text=True
    ) as process:
        text = ""
        for said in process.stderr:
            text += said
            if last_phrase in said and text.count(last_phrase) == 1:
                time.sleep(2.5)
                (SCRATCH / name).touch()
    return text, process.returncode


def test_a_cycle_among_some_ranks():
    text, status = errors_until("among some ranks", "some_ranks", "cycle")
    assert status == 9 and text.count("weir: deadlock") == 1, text
    expect(
        text,
        "rank 0 running",
        "The cycle: rank 1 -> 2 -> 3 -> 1",
        f"some_ranks() at {line('deadlocks', 'last_of_ring')} rank 3 take_from() at",
        f"some_ranks() at {line('deadlocks', 'some_ranks')} ranks 1-2 take_from() at",
    )


def test_a_hang_is_warned_of_once():
    text, status = errors_until("no message has", "hung_for_status", "hang", "--hang-warning", "1s")
    assert status == 0 and text.count("weir: ") == 1, text
    expect(text, "rank 0 running, last in MPI_Test", "ranks 2-3 MPI_Barrier")


def test_a_warning_gives_the_program_no_child():
    text, status = errors_until("no message has", "no_child", "child", "--hang-warning", "1s")
    assert status == 0, text
    expect(text, f"MPI_Barrier at {line('deadlocks', 'hung_for_status')}")


def test_no_debuginfod_server_is_asked():
    program = SCRATCH / "stripped"
    assert run("strip", "-o", program, PROGRAMS / "deadlocks").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"DEBUGINFOD_URLS=http://127.0.0.1:{server.getsockname()[1]}"
        cache = f"DEBUGINFOD_CACHE_PATH={SCRATCH / 'cache'}"
        flags = ("-x", url, "-x", cache, "-x", "no_proxy=127.0.0.1")
        expect(job(program, "probe", 2, *flags).stderr, "at stripped+0x")
        assert not select.select([server], [], [], 0)[0]


def await_status(process, *phrases):
    for _ in range(200):
        text = " ".join(weir("status", process.pid).stdout.split())
        if all(phrase in text for phrase in phrases):
            return
        time.sleep(0.1)
    process.kill()
    expect(text, *phrases)


def test_stay_for_a_debugger():
    command = job_command("deadlocks", "probe", 2, "--deadlock", "stay")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("rank 1 is process" in text for text in process.stderr)
        await_status(process, "rank 0 MPI_Probe from 1, tag 4")
        process.terminate()


def status_of_a_hung_job(name, *phrases, ranks=4, flags=()):
    command = job_command(
        "deadlocks", "hung_for_status", ranks, "-x", f"GO_ON={SCRATCH / name}", *flags
    )
    with subprocess.Popen(command) as process:
        await_status(
            process,
            f"rank 0 running, last in MPI_Test at {line('deadlocks', 'polling')}; "
            "1 request pending from 1, tag 5",
            f"ranks 2-{ranks - 1} MPI_Barrier at {line('deadlocks', 'hung_for_status')}",
            *phrases,
        )
        (SCRATCH / name).touch()
    assert process.returncode == 0


def test_status():
    status_of_a_hung_job("go", "rank 1 running, last in MPI_Comm_size")


def test_status_without_a_helper():
    status_of_a_hung_job("go-on", "rank 1 no answer", ranks=30, flags=("--progress", "wait"))


def test_status_of_no_job():
    with subprocess.Popen(["sleep", "50"]) as process:
        result = weir("status", process.pid)
        process.kill()
    assert result.returncode == 1
    expect(result.stderr, "is not part of a Weir job")


run_tests(globals())
