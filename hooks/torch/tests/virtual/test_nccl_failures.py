"""What the virtual NCCL does when ranks disagree or die."""

import os
import re
import signal
from ctypes import byref, c_void_p
from pathlib import Path

import numpy as np
import pytest

from nccl_ranks import (
    INVALID_ARGUMENT,
    INVALID_USAGE,
    MAX,
    REMOTE_ERROR,
    SUM,
    TYPES,
    CallError,
    UniqueId,
    run_processes,
    run_ranks,
)

INT32 = TYPES.index("int32")

MISMATCHES = {
    "count": (
        lambda me, x: me.all_reduce(x[: 4 + me.rank]),
        "rank 0 called ncclAllReduce(4 float32, sum) where rank 1 called ncclAllReduce(5 float32,",
    ),
    "type": (
        lambda me, x: me.all_reduce(x, data_type=INT32) if me.rank else me.all_reduce(x),
        "rank 1 called ncclAllReduce(8 int32, sum)",
    ),
    "reduction": (
        lambda me, x: me.all_reduce(x, MAX if me.rank else SUM),
        "rank 1 called ncclAllReduce(8 float32, max)",
    ),
    "root": (
        lambda me, x: me.issue("Bcast", (x,), 8, me.rank),
        "root 0) where rank 1 called ncclBroadcast(8 float32, root 1)",
    ),
    "collective": (
        lambda me, x: me.issue("AllGather", (x, x), 4) if me.rank else me.all_reduce(x[:4]),
        "rank 1 called ncclAllGather(4 float32)",
    ),
    "message": (
        lambda me, x: me.receive(x, 0) if me.rank else me.send(x[:2], 1),
        "ncclSend(2 float32, peer 1) where rank 1 called ncclRecv(8 float32, peer 0)",
    ),
    "two sends": (
        lambda me, x: me.send(x, 1 - me.rank),
        "deadlock: every rank waits for another (rank 0 in ncclSend(8 float32, peer 1), rank 1 in",
    ),
    "receive and collective": (
        lambda me, x: me.receive(x, 0) if me.rank else me.all_reduce(x),
        "(rank 0 in ncclAllReduce(8 float32, sum), rank 1 in ncclRecv(8 float32, peer 0))",
    ),
}


@pytest.mark.parametrize("name", MISMATCHES)
def test_calls_that_do_not_match_fail_on_every_rank_and_stay_pending(library_file, name):
    call, expected = MISMATCHES[name]

    def body(me):
        values = np.full(8, me.rank + 1, np.float32)
        call(me, values)
        code, message = me.await_failure()
        assert code == INVALID_USAGE and expected in message, message
        assert me.is_pending()
        with pytest.raises(CallError, match=re.escape(expected)):
            me.all_reduce(values)
        me.abort()
        assert (values == me.rank + 1).all()

    run_ranks(library_file, 2, body)


def test_a_failure_that_the_program_ignores_fails_its_next_wait(library_file):
    def body(me):
        values = np.ones(1 + me.rank, np.float32)
        me.all_reduce(values)
        with pytest.raises(CallError):
            me.synchronize()

    run_ranks(library_file, 2, body)


def die_with_a_child(me):
    """The child, like a DataLoader's worker, has the rank's descriptors and outlives it."""
    if os.fork() == 0:
        me.barrier.wait()
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)


DEPARTURES = {
    "has exited": die_with_a_child,
    "has destroyed its communicator": lambda me: me.library.ncclCommDestroy(me.comm),
    "has aborted its communicator": lambda me: me.abort(),
}


@pytest.mark.parametrize("departure", DEPARTURES)
@pytest.mark.parametrize("call", ["all_reduce", "send", "receive", "split"])
def test_waiting_for_a_rank_that_has_gone_fails(library_file, departure, call):
    is_killed = departure == "has exited"

    def body(me):
        if me.rank == 1:
            return DEPARTURES[departure](me)
        values = np.ones(8, np.float32)
        if call == "split":
            with pytest.raises(CallError) as raised:
                me.library.ncclCommSplit(me.comm, 0, 0, byref(c_void_p()), None)
            code, message = raised.value.code, str(raised.value)
        else:
            me.all_reduce(values) if call == "all_reduce" else getattr(me, call)(values, 1)
            code, message = me.await_failure()
        assert code == REMOTE_ERROR and f"for rank 1, which {departure}" in message, message
        me.abort()
        if is_killed:
            me.barrier.wait()

    run_ranks(library_file, 2, body, killed=[1] if is_killed else [])


def test_an_abort_ends_an_operation_that_waits_for_a_live_peer(library_file):
    def body(me):
        if me.rank == 0:
            values = np.ones(8, np.float32)
            me.all_reduce(values)
            assert me.is_pending()
            me.abort()
            with pytest.raises(CallError, match="destroyed or aborted"):
                me.all_reduce(values)
        me.barrier.wait()

    run_ranks(library_file, 2, body)


@pytest.mark.parametrize(
    ("sizes", "ranks", "expected"),
    [((2, 3), (0, 1), "same world size"), ((2, 2), (1, 1), "rank 1 joined the communicator twice")],
)
def test_ranks_that_contradict_each_other_cannot_form_a_communicator(
    library_file, sizes, ranks, expected
):
    def body(library, index, unique_id, _):
        with pytest.raises(CallError, match=expected):
            library.new("ncclCommInitRank", sizes[index], unique_id, ranks[index])

    run_processes(library_file, 2, body)


def test_bad_calls_are_refused_with_their_cause(library_file):
    def body(me):
        def refused(code, expected, function, *arguments, **options):
            with pytest.raises(CallError, match=expected) as raised:
                function(*arguments, **options)
            assert raised.value.code == code

        library, values = me.library, np.ones(8, np.float32)
        refused(INVALID_ARGUMENT, "rank 1 is not one of 1", me.send, values, 1)
        refused(INVALID_ARGUMENT, "40 is no data type", me.all_reduce, values, data_type=40)
        refused(INVALID_ARGUMENT, "9 is no reduction", me.all_reduce, values, 9)
        refused(INVALID_ARGUMENT, "send buffer is null", me.issue, "AllGather", (None, values), 8)
        refused(
            INVALID_ARGUMENT, "id is not from", library.new, "ncclCommInitRank", 1, UniqueId(), 0
        )
        refused(
            INVALID_ARGUMENT, "listed twice", library.ncclCommInitAll, values, 2, np.int32([1, 1])
        )
        refused(INVALID_USAGE, "ncclCommGrow does not work", library.ncclCommGrow, me.comm)
        refused(INVALID_USAGE, "no group is open", library.ncclGroupEnd)

        copy = np.zeros_like(values)
        library.ncclGroupStart()
        me.issue("AllGather", (values, copy), 8)
        refused(INVALID_ARGUMENT, "not one of", me.send, values, 1)
        refused(INVALID_ARGUMENT, "not one of", library.ncclGroupEnd)
        me.synchronize()
        assert not copy.any()

    run_ranks(library_file, 1, body)


def open_files():
    links = (link for link in Path("/proc/self/fd").iterdir() if link.is_symlink())
    return {os.readlink(link) for link in links}


def test_a_communicator_holds_only_a_small_nameless_file_and_gives_it_back(library_file):
    def body(library, index, unique_id, _):
        before = open_files()
        comm = library.new("ncclCommInitRank", 2, unique_id, index)
        assert open_files() - before == {"/memfd:weir-nccl (deleted)"}
        [mapping] = re.findall(r"(\w+)-(\w+) .*weir-nccl", Path("/proc/self/maps").read_text())
        assert int(mapping[1], 16) - int(mapping[0], 16) < 7 << 20

        library.ncclCommDestroy(comm)
        assert open_files() == before
        assert "weir-nccl" not in Path("/proc/self/maps").read_text()

    run_processes(library_file, 2, body)
