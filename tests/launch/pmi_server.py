"""The PMI-1 client against a server of our own, which is as strict as Slurm and can misbehave."""

import contextlib
import random
import socket
import unittest

from jobs import EXCHANGE, Job, JobTest

REPLIES = {
    "init": "rc=0 cmd=response_to_init",
    "get_my_kvsname": "cmd=my_kvsname kvsname=store",
    "get_appnum": "cmd=appnum appnum=-1",
    "put": "cmd=put_result",
    "barrier_in": "cmd=barrier_out",
    "finalize": "cmd=finalize_ack",
}


def serve(spoil, **variables):
    """Runs one rank. `spoil` gets each reply and its number; None from it hangs up."""
    ours, theirs = socket.socketpair()
    env = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": "0", "PMI_SIZE": "1"} | variables
    job = Job(EXCHANGE, env=env, pass_fds=[theirs.fileno()])
    theirs.close()
    store, count = {}, 0
    with ours, contextlib.suppress(ConnectionError):
        while request := ours.recv(1024).decode():
            assert request.index("\n") == len(request) - 1
            fields = dict(word.split("=", 1) for word in request.split())
            if fields["cmd"] == "abort":
                break
            if fields["cmd"] == "put":
                assert len(fields["key"]) < 64 and len(fields["value"]) <= 768
                assert fields["key"] not in store
                store[fields["key"]] = fields["value"]
            reply = REPLIES.get(fields["cmd"]) or f"value={store[fields['key']]} cmd=get_result"
            reply = spoil(reply.encode(), count)
            count += 1
            if reply is None:
                break
            ours.sendall(reply + b"\n")
    return job.finish()


class Client(JobTest):
    def test_a_good_server(self):
        job = serve(lambda reply, _: reply)
        self.assertEqual(self.lines(job), ["rank 0/1 app 0 host 0/1 local 0/1"])

    def test_fault_tolerance_is_refused(self):
        job = serve(lambda reply, _: reply, PMI_SIZE="2", WEIR_FAULT_TOLERANCE="on")
        self.fails(job, 1, "cannot outlive a rank")

    def test_a_server_that_refuses_or_leaves(self):
        self.fails(serve(lambda reply, n: reply + b" rc=1" * (n == 3)), 1, "rc=1' to PMI's cmd=put")
        self.fails(serve(lambda reply, n: reply if n < 4 else None), 1, "the launcher is gone")
        self.fails(serve(lambda reply, n: b"x" * 3000), 1, "longer than")

    def test_damaged_replies_never_crash_a_rank(self):
        choose = random.Random(0)
        for target in range(20):

            def spoil(reply, number, target=target):
                cut = choose.randrange(len(reply))
                junk = choose.choice([b"", b"9" * 30, b"\0", b"= =", b"\xff", b"-"])
                return reply[:cut] + junk + reply[cut + 1 :] if number == target else reply

            job = serve(spoil)
            if job.returncode:
                self.fails(job, 1, "")


unittest.main()
