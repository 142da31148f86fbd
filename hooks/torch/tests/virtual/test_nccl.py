"""The virtual NCCL's results and order."""

from ctypes import byref, c_size_t, c_ulonglong, c_void_p

import numpy as np
import pytest

from nccl_ranks import (
    AVERAGE,
    FLOAT32,
    MAX,
    MIN,
    PRODUCT,
    SUM,
    TYPES,
    Rank,
    run_processes,
    run_ranks,
)

# More than two chunks, and no multiple of one.
LARGE = 600_001


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(("size", "count"), [(1, 5), (2, 1), (3, LARGE)])
@pytest.mark.parametrize("in_place", [False, True])
def test_every_collective_gives_numpys_result(library_file, size, count, in_place):
    inputs = np.random.default_rng(1).standard_normal((size, size, count), np.float32)
    root = size - 1

    def body(me):
        def check(name, source, expected, *options, offsets=(0, 0)):
            """In place, the input and the output start at these blocks of one buffer."""
            buffers = np.full((2, size, count), np.nan, np.float32)
            given = buffers[0, offsets[0] :].ravel()
            result = buffers[0, offsets[1] :].ravel() if in_place else buffers[1].ravel()
            given[: source.size] = source.ravel()
            me.issue(name, (given, result), count, *options)
            me.synchronize()
            if expected is None:
                assert in_place or np.isnan(result).all(), name
            else:
                assert np.array_equal(result[: expected.size], expected.ravel()), name

        mine, firsts, is_root = inputs[me.rank], inputs[:, 0], me.rank == root
        check("AllReduce", mine[0], sum(firsts), SUM)
        check("Reduce", mine[0], sum(firsts) if is_root else None, SUM, root)
        check("ReduceScatter", mine, sum(inputs[:, me.rank]), SUM, offsets=(0, me.rank))
        check("Broadcast", mine[0], firsts[root], root)
        check("AllGather", mine[0], firsts, offsets=(me.rank, 0))
        check("Gather", mine[0], firsts if is_root else None, root, offsets=(me.rank, 0))
        check("Scatter", mine, inputs[root, me.rank], root, offsets=(0, me.rank))
        check("AlltoAll", mine, inputs[:, me.rank])

    run_ranks(library_file, size, body)


def test_every_reduction_of_every_type_that_numpy_has(library_file):
    def body(me):
        for name in TYPES[: TYPES.index("bfloat16")]:
            inputs = np.random.default_rng(2).integers(-20, 20, (3, 700)).astype(name)
            is_float = inputs.dtype.kind == "f"
            wide = inputs.astype(np.float32 if name == "float16" else name)
            total = wide.sum(0, dtype=wide.dtype if inputs.itemsize > 1 else np.int32)
            expected = {
                SUM: total,
                PRODUCT: wide.prod(0, dtype=wide.dtype),
                MAX: wide.max(0),
                MIN: wide.min(0),
                AVERAGE: total / 3 if is_float else (total - np.fmod(total, 3)) // 3,
            }
            for op, result in expected.items():
                values = inputs[me.rank].copy()
                me.all_reduce(values, op, data_type=TYPES.index(name))
                me.synchronize()
                assert np.array_equal(values, result.astype(name)), (name, op)

    run_ranks(library_file, 3, body)


@pytest.mark.parametrize(
    ("name", "exponent_bits", "fraction_bits", "largest_code", "saturates"),
    [
        ("float16", 5, 10, 0x7BFF, False),
        ("bfloat16", 8, 7, 0x7F7F, False),
        ("e4m3", 4, 3, 0x7E, True),
        ("e5m2", 5, 2, 0x7B, True),
    ],
)
def test_small_floats_round_to_the_nearest_even_code(
    library_file, name, exponent_bits, fraction_bits, largest_code, saturates
):
    sign = 1 << exponent_bits + fraction_bits
    exponents, fractions = np.divmod(np.arange(largest_code + 2), 1 << fraction_bits)
    scales = 2.0 ** (np.maximum(exponents, 1) + 1 - (1 << exponent_bits - 1) - fraction_bits)
    magnitudes = (fractions + (exponents > 0) * (1 << fraction_bits)) * scales

    random = np.random.default_rng(3)
    codes = random.integers(largest_code + 1, size=(2, 200_000))
    # Half of the pairs are close, so that their sums have bits to round.
    codes[1, ::2] = np.clip(codes[0, ::2] + random.integers(-999, 999, 100_000), 0, largest_code)
    is_negative = random.random(codes.shape) < 0.5
    exact = np.where(is_negative, -magnitudes[codes], magnitudes[codes]).sum(0)
    above = np.clip(np.searchsorted(magnitudes, abs(exact)), 1, largest_code + 1)
    midpoints = (magnitudes[above - 1] + magnitudes[above]) / 2
    nearest = above - ((abs(exact) < midpoints) | (abs(exact) == midpoints) & (above % 2 == 1))
    expected = np.minimum(nearest, largest_code + (not saturates))

    def body(me):
        values = (codes + sign * is_negative)[me.rank].astype(np.min_scalar_type(sign))
        me.all_reduce(values, data_type=TYPES.index(name))
        me.synchronize()
        assert np.array_equal(values % sign, expected)
        assert np.array_equal((values >= sign)[exact != 0], exact[exact != 0] < 0)

        not_a_number = np.array([sign - 1 if me.rank else 1], values.dtype)
        me.all_reduce(not_a_number, data_type=TYPES.index(name))
        me.synchronize()
        assert not_a_number[0] % sign == sign - 1

    run_ranks(library_file, 2, body)


def test_a_premultiplied_sum_reads_a_host_scalar_at_once_and_a_device_scalar_when_it_runs(
    library_file,
):
    def body(me):
        on_device, on_host = 0, 1
        factor, values = floats(me.rank + 1), floats(10, 10)
        ops = np.zeros(2, np.int32)
        for index, residence in enumerate((on_host, on_device)):
            me.library.ncclRedOpCreatePreMulSum(ops[index:], factor, FLOAT32, residence, me.comm)
        factor *= 100
        for index, op in enumerate(ops.tolist()):
            me.all_reduce(values[index : index + 1], op)
            me.library.ncclRedOpDestroy(op, me.comm)
        me.synchronize()
        assert values.tolist() == [30, 3000]

    run_ranks(library_file, 2, body)


def test_the_operations_of_a_group_progress_together(library_file):
    def body(me):
        following, preceding = (me.rank + 1) % 3, (me.rank - 1) % 3
        sent = np.arange(2 * LARGE, dtype=np.float32).reshape(2, -1) + me.rank
        received, own, total = np.zeros_like(sent), floats(0), floats(1)
        other_stream = me.library.new_stream()
        me.library.ncclGroupStart()
        me.send(sent[0], following)
        me.send(floats(), following)
        me.send(sent[1], following)
        me.all_reduce(total)
        me.receive(own, me.rank)
        me.send(sent[0, :1], me.rank)
        me.receive(received[0], preceding, stream=other_stream)
        me.receive(floats(), preceding)
        me.receive(received[1], preceding)
        me.library.ncclGroupEnd()
        me.library.cudaStreamSynchronize(other_stream)
        assert np.array_equal(received, sent - me.rank + preceding)
        assert (own[0], total[0]) == (me.rank, 3)

    run_ranks(library_file, 3, body)


@pytest.mark.parametrize("call", ["send", "broadcast"])
def test_a_sender_finishes_only_when_its_peer_has_joined(library_file, call):
    def body(me):
        values = floats(me.rank + 7)
        if me.rank == 1:
            me.barrier.wait()
        if call == "send":
            (me.receive if me.rank else me.send)(values, 1 - me.rank)
        else:
            me.issue("Bcast", (values,), 1, 0)
        if me.rank == 0:
            assert me.is_pending()
            me.barrier.wait()
        me.library.ncclCommDestroy(me.comm)
        assert values[0] == 7

    run_ranks(library_file, 2, body)


def capture(me, stream, issue):
    library, graph = me.library, c_void_p()
    library.cudaStreamBeginCapture(stream, 0)
    issue()
    library.cudaStreamEndCapture(stream, byref(graph))
    return library.new("cudaGraphInstantiateWithFlags", graph, c_ulonglong(0))


@pytest.mark.parametrize("replayed", [None, 0, 1])
def test_a_communicator_keeps_its_order_across_streams_and_graphs(library_file, replayed):
    def body(me):
        library, streams = me.library, [me.stream, me.library.new_stream()]
        other = Rank(library, split(me, 0, me.rank))
        values, gate = floats(1, 100), floats(0)

        def issue(index):
            me.all_reduce(values[index : index + 1], stream=streams[index])

        if replayed is not None:
            graph = capture(me, streams[replayed], lambda: issue(replayed))
        # Rank 0's first stream is held up until rank 1 lets it go, while its second is free.
        if me.rank == 0:
            other.receive(gate, 1, stream=streams[0])
        for index, stream in enumerate(streams):
            library.cudaGraphLaunch(graph, stream) if index == replayed else issue(index)
        me.barrier.wait()
        if me.rank == 1:
            other.send(gate, 0)
        me.synchronize()
        assert values.tolist() == [2, 200]

    run_ranks(library_file, 2, body)


def test_a_graph_runs_its_collectives_at_each_replay_and_not_at_the_capture(library_file):
    def body(me):
        values = np.ones(LARGE, np.float32)
        graph = capture(me, me.stream, lambda: [me.all_reduce(values) for _ in range(2)])
        for _ in range(3):
            me.library.cudaGraphLaunch(graph, me.stream)
        me.library.ncclCommDestroy(me.comm)
        assert (values == 2**6).all()

    run_ranks(library_file, 2, body)


def split(me, color, key):
    child = c_void_p()
    me.library.ncclCommSplit(me.comm, color, key, byref(child), None)
    return child


def gathered_ranks(me, comm):
    child = Rank(me.library, comm)
    mine, ranks = floats(me.rank), np.zeros(child.size, np.float32)
    child.issue("AllGather", (mine, ranks), 1)
    child.synchronize()
    return ranks.tolist()


def test_a_split_groups_by_color_and_orders_by_key(library_file):
    def body(me):
        for _ in range(3):
            by_parity = split(me, me.rank % 2, -me.rank)
            assert gathered_ranks(me, by_parity) == [[2, 0], [3, 1]][me.rank % 2]
        without_first = split(me, 5 if me.rank else -1, 0)
        assert gathered_ranks(me, without_first) == [1, 2, 3] if me.rank else not without_first

    run_ranks(library_file, 4, body)


def test_a_shrink_goes_on_without_a_rank_that_has_gone(library_file):
    def body(me):
        if me.rank == 1:
            return
        values, abort = floats(1), 1
        for flags in (0, abort):
            if flags == abort:
                me.all_reduce(values) if me.rank == 0 else None
                me.await_failure()
            child = c_void_p()
            me.library.ncclCommShrink(me.comm, np.int32([1]), 1, byref(child), None, flags)
            assert gathered_ranks(me, child) == [0, 2]
        me.library.ncclCommDestroy(me.comm)

    run_ranks(library_file, 3, body)


@pytest.mark.parametrize("way", ["InitAll", "InitRank"])
def test_one_thread_drives_several_devices_through_groups(library_file, way):
    def body(library, _, unique_id, __):
        comms, devices = np.zeros(3, np.uint64), [2, 0, 3]
        if way == "InitAll":
            library.ncclCommInitAll(comms, 3, np.int32(devices))
        else:
            library.ncclGroupStart()
            for rank, device in enumerate(devices):
                library.cudaSetDevice(device)
                library.ncclCommInitRank(comms[rank:], 3, unique_id, rank)
            library.ncclGroupEnd()

        values = np.float32([[1], [2], [4]]).repeat(LARGE, axis=1)
        library.ncclGroupStart()
        for row, comm in zip(values, comms.tolist(), strict=True):
            library.ncclAllReduce(row, row, c_size_t(LARGE), FLOAT32, SUM, c_void_p(comm), None)
        library.ncclGroupEnd()
        for device, comm in zip(devices, comms.tolist(), strict=True):
            assert Rank(library, c_void_p(comm)).query("ncclCommCuDevice") == device
            library.ncclCommDestroy(c_void_p(comm))
        assert (values == 7).all()

    run_processes(library_file, 1, body)
