"""Small programs with known verdicts. One that takes `fixed` is clean when that is true.

A finding must be reported at the line that is marked `# here`. `csan` is the verdict of PyTorch's
own sanitizer on the same program, for the cases in the manual's table.
"""

import _thread
import collections
import contextlib
import copy
import ctypes
import gc
import inspect
import io
import sys
import threading
from typing import NamedTuple
from unittest import mock

import torch
import torch.nn.functional as F
from torch import cuda
from torch.utils._mode_utils import no_dispatch

import weir_torch
from gpu import DEVICE, REAL, host, on_host, ones


class Case(NamedTuple):
    name: str
    run: object
    findings: frozenset
    csan: str | None
    lines: frozenset


CASES = []


def case(*findings, csan=None, real=True, mocked=True):
    """`real` and `mocked` say whether it runs on CUDA PyTorch, and on the mock."""

    def add(function):
        source, first = inspect.getsourcelines(function)
        lines = frozenset(first + i for i, line in enumerate(source) if "# here" in line)
        name = function.__name__
        if not (real if REAL else mocked):
            pass
        elif "fixed" in inspect.signature(function).parameters:
            CASES.append(Case(name, lambda: function(False), frozenset(findings), csan, lines))
            CASES.append(Case(f"{name}_fixed", lambda: function(True), frozenset(), None, lines))
        else:
            CASES.append(Case(name, function, frozenset(findings), csan, lines))
        return function

    return add


RACE, ASSUMED_RACE = "error race", "warning race"
EARLY_FREE, REUSE, NOT_MODELLED = "warning early-free", "error reuse-race", "warning not-modelled"
TWO_DEVICES = REAL and cuda.device_count() > 1
INDUCTOR_GRAPH_TREES = "torch._inductor.cudagraph_trees"


def fork():
    """A new stream whose work happens after everything enqueued so far on the current one."""
    side = cuda.Stream()
    side.wait_stream(cuda.current_stream())
    return side


def join(side, wanted=True):
    if wanted:
        cuda.current_stream().wait_stream(side)


def written_on_a_side_stream(*shape):
    x = ones(*shape)
    with cuda.stream(side := fork()):
        x.add_(1)
    return x, side


@case(RACE, csan="reported")
def missing_wait(fixed):
    x, side = written_on_a_side_stream(8)
    join(side, fixed)
    x.mul_(2)  # here
    cuda.synchronize()


@case(RACE, csan="silent")
def overlapping_views(fixed):
    x = ones(8)
    with cuda.stream(fork()):
        x[0:6].add_(1)
    x[6 if fixed else 2 : 8].add_(1)  # here
    cuda.synchronize()


@case(EARLY_FREE, REUSE, csan="silent")
def freed_and_reused(fixed):
    x = ones(1024)
    with cuda.stream(side := fork()):
        total = x.sum()
    if fixed:
        x.record_stream(side)
    del x  # here
    y = torch.ones(1024, device=DEVICE)  # here
    cuda.synchronize()
    del total, y


@case(RACE, csan="silent")
def second_thread(fixed):
    x, side = written_on_a_side_stream(8)

    def work():
        join(side, fixed)
        x.mul_(2)  # here

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    cuda.synchronize()


@case(RACE)
def a_thread_with_only_pytorchs_frames(fixed):
    x, side = written_on_a_side_stream(8)
    join(side, fixed)
    thread = threading.Thread(target=F.relu, args=(x,))
    thread.start()
    thread.join()
    cuda.synchronize()


@case(RACE, csan="silent")
def zeros_like_writes(fixed):
    x = ones(8)
    with cuda.stream(side := fork()):
        zeros = torch.zeros_like(x)
    join(side, fixed)
    x.add_(zeros)  # here
    cuda.synchronize()


@case(RACE, csan="silent")
def running_statistics(fixed):
    x, mean, variance = ones(4, 3), ones(3), ones(3)
    with cuda.stream(fork()):
        F.batch_norm(x, mean, variance, training=not fixed)
    mean.sum()  # here
    cuda.synchronize()


@case(RACE, csan="silent")
def pinned_read_too_soon(fixed):
    x, pinned = ones(8), host(8, pinned=True)
    pinned.copy_(x, non_blocking=True)
    if fixed:
        cuda.current_stream().synchronize()
    with on_host():
        pinned.sum()  # here
    cuda.synchronize()


@case(RACE)
def a_list_of_copies_is_asynchronous_too(fixed):
    x, pinned = ones(8), host(8, pinned=True)
    torch._foreach_copy_([ones(8), pinned], [x, x], non_blocking=True)
    if fixed:
        cuda.current_stream().synchronize()
    with on_host():
        pinned.sum()  # here
    cuda.synchronize()


@case(ASSUMED_RACE)
def a_region_compiled_for_the_cpu_reads_its_inputs(fixed):
    from weir_torch._trace import inductor  # a real compilation would take many seconds

    graph = mock.Mock(source_code="k = async_compile.cpp_pybinding([], '')", device_types={"cpu"})
    pinned = host(8, pinned=True).copy_(ones(8), non_blocking=True)
    if fixed:
        cuda.current_stream().synchronize()
    inductor._before_region(graph, [pinned])  # here
    cuda.synchronize()


@case(csan="reported")
def new_empty_reads_nothing():
    x, _ = written_on_a_side_stream(8)
    x.new_empty(4), torch.empty_like(x), x.view(2, 4), x.reshape(4, 2), x.t_(), x.detach()
    cuda.synchronize()


@case(csan="reported")
def order_from_polling_an_event():
    x, side = written_on_a_side_stream(8)
    done = side.record_event()
    while not done.query():
        pass
    x.mul_(2)


@case()
def order_from_polling_a_stream():
    x, side = written_on_a_side_stream(8)
    while not side.query():
        pass
    x.mul_(2)


@case(RACE, real=False)
def a_query_that_fails_is_no_order(fixed):
    x, side = written_on_a_side_stream(8)
    done = side.record_event()
    done.complete = fixed
    done.query()
    x.mul_(2)  # here
    cuda.synchronize()


def written_on_a_neutral_stream():
    x, side = ones(8), torch.Stream()
    side.wait_stream(torch.accelerator.current_stream())
    with side:
        x.add_(1)
    return x, side


def poll(event_or_stream):
    while not event_or_stream.query():
        pass


@case(RACE, mocked=False)
def polling_a_neutral_event(fixed):
    x, side = written_on_a_neutral_stream()
    poll((side if fixed else torch.accelerator.current_stream()).record_event())
    x.mul_(2)  # here


@case(RACE, mocked=False)
def polling_a_neutral_stream(fixed):
    x, side = written_on_a_neutral_stream()
    poll(side if fixed else torch.accelerator.current_stream())
    x.mul_(2)  # here


@case(mocked=False)
def order_from_the_neutral_synchronizations():
    for synchronize in (
        lambda side: side.synchronize(),
        lambda side: side.record_event().synchronize(),
        lambda _: torch.accelerator.synchronize(),
    ):
        x, side = written_on_a_neutral_stream()
        synchronize(side)
        x.mul_(2)


@contextlib.contextmanager
def external_stream(blocking):
    driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuStreamCreate(ctypes.byref(handle), 0 if blocking else 1) == 0
    yield cuda.ExternalStream(handle.value)
    assert driver.cuStreamDestroy_v2(handle) == 0


@case(RACE, mocked=False)
def only_a_blocking_stream_is_ordered_with_the_default_one(fixed):
    x = ones(8)
    for blocking in (True, fixed):  # the driver may give both the same handle
        with external_stream(blocking) as side:
            with cuda.stream(side):
                x.add_(1)  # here
            x.mul_(2)  # here


@case(RACE, mocked=False)
def blocking_streams_are_ordered_only_through_the_default_one(fixed):
    x = ones(8)
    with external_stream(True) as first, external_stream(True) as second:
        with cuda.stream(first):
            x.add_(1)
        if fixed:
            ones(1)
        with cuda.stream(second):
            x.mul_(2)  # here


@case(RACE)
def an_event_stands_for_what_came_before_it(fixed):
    x, done = ones(8), cuda.Event()
    with cuda.stream(fork()):
        done.record()
        x.add_(1)
        if fixed:
            done.record()
    done.synchronize()
    x.mul_(2)  # here
    cuda.synchronize()


@case(RACE)
def item_waits_for_its_own_stream_only(fixed):
    x, side = written_on_a_side_stream(1)
    with cuda.stream(side if fixed else cuda.current_stream()):
        x.item()  # here
    ones(1).item()
    cuda.synchronize()


@case()
def a_blocking_copy_is_complete_when_it_returns():
    x, y = ones(8), host(8)
    with cuda.stream(fork()):
        x.copy_(y)
    x.add_(1)


@case(RACE)
def nonzero_writes_after_its_wait(fixed):
    x = ones(8)
    with cuda.stream(side := fork()):
        indices = x.nonzero()
    join(side, fixed)
    indices.sum()  # here
    cuda.synchronize()


@case(ASSUMED_RACE)
def nonzero_may_read_its_argument_after_its_wait(fixed):
    x = ones(8)
    with cuda.stream(side := fork()):
        x.nonzero()
    join(side, fixed)
    x.zero_()  # here
    cuda.synchronize()


@case(RACE)
def printing_reads(fixed):
    x, side = written_on_a_side_stream(8)
    join(side, fixed)
    str(x)  # here
    with cuda.stream(side):
        x.add_(1)
    torch.vmap(lambda row: (str(row), row)[1])(ones(2, 2))
    cuda.synchronize()


@case(RACE)
def pinned_saved_too_soon(fixed):
    pinned = host(8, pinned=True).copy_(ones(8), non_blocking=not fixed)
    with on_host():
        torch.save({"weight": pinned}, io.BytesIO())  # here
    cuda.synchronize()


@case()
def fsdp_records_a_stream_with_dispatch_off():
    x, side = written_on_a_side_stream(1024)
    with no_dispatch():
        x.record_stream(side)
    del x
    ones(1024)


@case(RACE)
def pinned_overwritten_too_soon(fixed):
    x, pinned = ones(8), host(8, pinned=not fixed)
    x.copy_(pinned, non_blocking=True)
    with on_host():
        pinned.zero_()  # here
    cuda.synchronize()


@case(RACE)
def pinned_listed_too_soon(fixed):
    pinned = host(8, pinned=True).copy_(ones(8), non_blocking=not fixed)
    pinned.tolist()  # here
    cuda.synchronize()


@case(ASSUMED_RACE)
def pinned_viewed_by_numpy_too_soon(fixed):
    pinned = host(8, pinned=True).copy_(ones(8), non_blocking=not fixed)
    pinned.numpy()  # here
    cuda.synchronize()


@case(NOT_MODELLED)
def a_numpy_view_of_memory_in_flight():
    pinned = host(8, pinned=True)
    array = pinned.numpy()
    pinned.copy_(ones(8), non_blocking=True)  # here
    cuda.synchronize()
    del array


@case()
def pinned_memory_may_be_dropped_in_flight():
    x = ones(8)
    for _ in range(3):
        x.copy_(host(8, pinned=True), non_blocking=True)


@case(RACE)
def columns_race_only_if_they_are_the_same(fixed):
    x = ones(4, 4)
    with cuda.stream(fork()):
        x[:, :2].add_(1)
    x[:, 2 if fixed else 1 :].add_(1)  # here
    cuda.synchronize()


@case(RACE)
def a_strided_copy_reads_outside_its_argument(fixed):
    x = ones(4, 4)
    with cuda.stream(fork()):
        x[:, :2].add_(1)
    torch.as_strided_copy(x[:, 2:], (4,), (4,), 3 if fixed else 0)  # here
    cuda.synchronize()


@case(RACE)
def a_copy_of_a_view_reads_only_that_view(fixed):
    x = ones(4, 4)
    with cuda.stream(fork()):
        x[1:, 0].add_(1)
    torch.narrow_copy(x, 1, 2, 2)
    torch.slice_copy(x, 1, 1)
    torch.diagonal_copy(x)
    torch.unfold_copy(x, 0, 1, 4)
    torch.select_copy(x, 1, 1 if fixed else 0, out=ones(4))  # here
    cuda.synchronize()


@case(RACE)
def heads_race_only_if_they_are_the_same(fixed):
    cache = ones(2, 8, 4, 2).transpose(1, 2)
    with cuda.stream(fork()):
        cache[:, ::2, :5].zero_()
    cache[:, 1 if fixed else 2, 4:].sum()  # here
    cuda.synchronize()


@case(RACE)
def a_transposed_or_expanded_view_is_exact(fixed):
    x = ones(4, 4)
    with cuda.stream(fork()):
        x[:2].t().add_(1)
    x[2 if fixed else 1].expand(3, 4).sum()  # here
    cuda.synchronize()


@case(ASSUMED_RACE)
def an_index_touches_only_some_rows():
    cache, first, second = ones(4, 4), ones(1).long(), 2 * ones(1).long()
    with cuda.stream(fork()):
        cache.index_fill_(0, first, 0)
    cache.index_fill_(0, second, 0)  # here
    cuda.synchronize()


@case(RACE)
def lists_and_outs_are_written(fixed):
    x, y = ones(8), ones(8)
    with cuda.stream(side := fork()):
        torch._foreach_add_([x], 1)
    join(side, fixed)
    torch.add(y, y, out=x)  # here
    cuda.synchronize()


@case(RACE)
def every_member_of_a_list_is_read(fixed):
    x, y = ones(8), ones(8)
    with cuda.stream(side := fork()):
        y.add_(1)
    join(side, fixed)
    torch.cat([x, y])  # here
    cuda.synchronize()


@case(RACE)
def every_result_is_written(fixed):
    x, side = ones(4, 4), fork()
    _, indices = x.max(0)
    if fixed:
        side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        indices.neg()  # here
    cuda.synchronize()


@case(RACE)
def composites_in_inference_mode(fixed):
    with torch.inference_mode():
        x, _ = written_on_a_side_stream(4, 4)
        x.to(torch.float32), x.contiguous(), F.dropout(x, training=False)
        F.dropout(x, training=False, inplace=True), x.narrow(0, 0, 0), x.tensor_split([0, 2])
        (x if fixed else x.t()).reshape(16)  # here
        cuda.synchronize()


@case(RACE)
def sparse_tensors(fixed):
    x = ones(4, 4).to_sparse()
    with cuda.stream(side := fork()):
        x.values().add_(1)
    join(side, fixed)
    x.to_dense()  # here
    cuda.synchronize()


@case(EARLY_FREE, REUSE)
def a_storage_resized_to_nothing(fixed):
    x, side = written_on_a_side_stream(8)
    join(side, fixed)
    x.untyped_storage().resize_(0)  # here
    torch.ones(8, device=DEVICE)  # here
    cuda.synchronize()


def read_on_a_side_stream_and_freed():
    x = ones(1024)
    with cuda.stream(side := fork()):
        total = x.sum()
    del x
    return total, side


@case()
def a_free_is_harmless_if_its_stream_waits_before_it_reuses_memory():
    _, side = read_on_a_side_stream_and_freed()
    with cuda.stream(fork()):
        ones(1024)
    y = torch.empty(1024, device=DEVICE)
    join(side)
    y.zero_()


@case(EARLY_FREE, REUSE)
def an_operators_temporary_is_written(fixed):
    weight, result, strided = ones(32, 32), ones(32, 32), ones(64, 64)[::2, ::2]
    torch.mm(weight, weight, out=result)  # cuBLAS allocates its workspace
    _, side = read_on_a_side_stream_and_freed()
    join(side, fixed)
    torch.mm(strided, weight, out=result)
    cuda.synchronize()


@case(EARLY_FREE, REUSE, mocked=False)
def a_temporary_is_written_to_its_end(fixed):
    weight, result, strided = ones(32, 32), ones(64, 32), ones(128, 64)[::2, ::2]
    torch.mm(weight, weight, out=result[:32])
    with cuda.use_mem_pool(cuda.MemPool()):
        block_before = ones(1024)
        total, side = read_on_a_side_stream_and_freed()
        del block_before
        join(side, fixed)
        torch.mm(strided, weight, out=result)
        cuda.synchronize()
        del total


@case(REUSE)
def a_new_tensor_may_lie_where_a_temporary_is_still_in_use(fixed):
    weight, result, strided, side = ones(32, 32), ones(32, 32), ones(64, 64)[::2, ::2], fork()
    torch.mm(strided, weight, out=result)
    x = torch.empty(1024, device=DEVICE)
    if fixed:
        side.wait_stream(cuda.current_stream())
    with cuda.stream(side):
        x.zero_()  # here
    cuda.synchronize()


@case(EARLY_FREE, REUSE, mocked=False)
def a_tensor_made_of_a_list_is_written(fixed):
    _, side = read_on_a_side_stream_and_freed()
    join(side, fixed)
    x = torch.tensor([1.0] * 1024, device=DEVICE)
    with cuda.stream(cuda.Stream()):
        x.add_(1)
    cuda.synchronize()


@case(RACE, real=TWO_DEVICES, mocked=False)
def a_copy_between_devices_waits_for_both_current_streams(fixed):
    source, target = torch.ones(8, device="cuda:1"), ones(8)
    with cuda.stream(cuda.current_stream() if fixed else fork()):
        target.add_(1)
    target.copy_(source)  # here
    target.mul_(2)  # here
    cuda.synchronize(1)


@case(RACE, real=TWO_DEVICES, mocked=False)
def a_foreach_runs_on_each_devices_current_stream(fixed):
    tensors = [ones(8), torch.ones(8, device="cuda:1")]
    with cuda.stream(cuda.current_stream(1) if fixed else cuda.Stream(1)):
        torch._foreach_mul_(tensors, 3)  # here
    cuda.synchronize(1)


@case(mocked=False)
def a_private_pools_block_serves_no_other_pool():
    pool = cuda.MemPool()
    with cuda.use_mem_pool(pool):
        read_on_a_side_stream_and_freed()
    ones(1024)
    cuda.synchronize()


@case(EARLY_FREE)
def emptying_the_cache_waits_for_freed_blocks():
    x, _ = written_on_a_side_stream(1024)
    del x  # here
    cuda.empty_cache()
    ones(1024)


MADE_BEFORE_THE_HOOK = [ones(8), ones(1024)]


@case(RACE)
def a_tensor_made_before_the_hook_started(fixed):
    x = MADE_BEFORE_THE_HOOK[0]
    with cuda.stream(side := fork()):
        x.add_(1)
    join(side, fixed)
    x.mul_(2)  # here
    cuda.synchronize()


@case()
def the_free_of_a_tensor_made_before_the_hook_started_is_not_checked():
    with cuda.stream(fork()):
        MADE_BEFORE_THE_HOOK[1].add_(1)
    del MADE_BEFORE_THE_HOOK[1]
    ones(1024)


@case(RACE)
def backward_is_traced(fixed):
    weight = ones(8).requires_grad_()
    with cuda.stream(side := fork()):
        loss = (weight * weight).sum()
        loss.backward()
    join(side, fixed)
    weight.grad.sum()  # here
    cuda.synchronize()


@case()
def autograd_records_the_gradients_that_it_hands_over():
    weight = ones(1024).requires_grad_()
    with cuda.stream(side := fork()):
        hidden = weight * 2
    join(side)
    if not REAL:  # the real engine switches streams; with the mock it knows of none
        hidden.register_hook(lambda gradient: run_as_the_autograd_engine_would(side, gradient.sum))
    (hidden * 3).sum().backward()
    ones(1024), ones(1024), ones(1024)
    cuda.synchronize()


def run_as_the_autograd_engine_would(stream, work):
    stream.wait_stream(cuda.current_stream())
    torch._C._cuda_setStream(stream_id=stream.stream_id)
    work()
    torch._C._cuda_setStream(stream_id=0)


def in_backward(body):
    weight = ones(1).requires_grad_()
    weight.register_hook(lambda _: body())
    weight.sum().backward()
    cuda.synchronize()


@case(EARLY_FREE, REUSE)
def a_hook_must_record_its_own_side_stream(fixed):
    def body():
        x = ones(1024)
        with cuda.stream(side := fork()):
            x.sum()
        if fixed:
            x.record_stream(side)
        del x
        ones(1024)

    in_backward(body)


@case(EARLY_FREE, REUSE, mocked=False)
def a_hook_must_record_its_own_neutral_stream(fixed):
    def body():
        x, side = written_on_a_neutral_stream()
        if fixed:
            x.record_stream(side)
        del x
        ones(8)

    in_backward(body)


@case(mocked=False)
def a_branch_on_a_side_stream_needs_no_record_of_its_gradients():
    left, right, side = ones(64).requires_grad_(), ones(64).requires_grad_(), cuda.Stream()
    optimizer = torch.optim.SGD([left, right], 0.1)
    for _ in range(3):
        side.wait_stream(cuda.current_stream())
        with cuda.stream(side):
            hidden = left * 2
        join(side)
        (hidden * right).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


@case(EARLY_FREE, REUSE)
def a_prefetch_in_backward_must_record_the_stream_that_uses_it(fixed):
    def body():
        with cuda.stream(side := fork()):
            x = ones(1024)
        join(side)
        x.sum()
        if fixed:
            x.record_stream(cuda.current_stream())
        del x
        with cuda.stream(side):
            ones(1024)

    in_backward(body)


@torch.library.custom_op("weir_test::add_on_side_stream", mutates_args=["x"])
def add_on_side_stream(x: torch.Tensor, forks: bool, joins: bool) -> None:
    with cuda.stream(side := fork() if forks else cuda.Stream()):
        x.add_(1)
    join(side, joins)


@case(NOT_MODELLED)
def an_operator_that_leaves_work_on_another_stream(fixed):
    x = ones(8)
    add_on_side_stream(x, True, fixed)  # here
    x.sum()
    cuda.synchronize()


@case(NOT_MODELLED, ASSUMED_RACE)
def an_operator_that_changes_streams_causes_no_error():
    x = ones(8)
    cuda.synchronize()
    add_on_side_stream(x, False, False)  # here
    with cuda.stream(cuda.Stream()):
        x.sum()  # here
    cuda.synchronize()


@case(RACE)
def a_tensor_made_of_tensors_reads_them(fixed):
    x, side = written_on_a_side_stream(2)
    join(side, fixed)
    with on_host():
        torch.tensor([x[0], x[1]])  # here
    cuda.synchronize()


@case()
def a_shallow_copy_reads_nothing():
    pinned = host(8, pinned=True)
    pinned.copy_(ones(8), non_blocking=True)
    copy.copy(pinned)
    cuda.synchronize()


def captured(body, pool=None):
    graph = cuda.CUDAGraph()
    with cuda.graph(graph, pool):
        result = body()
    return graph, result


@case(RACE)
def a_graph_reads_at_each_replay(fixed):
    x = ones(8)
    graph, _ = captured(lambda: x * 2 + 1)
    graph.replay()
    with cuda.stream(side := fork()):
        x.add_(1)
    join(side, fixed)
    graph.replay()  # here
    cuda.synchronize()


@case()
def a_capture_runs_nothing():
    x = ones(8)
    graph, y = captured(lambda: x * 2)
    x.add_(1)
    for _ in range(2):
        with cuda.stream(cuda.Stream() if _ else fork()):
            graph.replay()
    cuda.synchronize()
    del y


@case()
def a_graphs_result_may_be_dropped_in_flight():
    x = ones(8)
    graph, y = captured(lambda: x * 2)
    graph.replay()
    y.clone()
    del y


@case(RACE)
def branches_of_a_graph(fixed):
    x = ones(8)

    def body():
        with cuda.stream(side := fork()):
            x.add_(1)
        join(side, fixed)
        x.mul_(2)  # here
        join(side)

    graph, _ = captured(body)
    for _ in range(600):  # its events are destroyed meanwhile
        cuda.current_stream().record_event()
    graph.replay()
    graph.replay()
    x.sum()


@case(RACE)
def a_graph_with_branches_races_with_outside_work(fixed):
    x, y = ones(8), ones(8)

    def body():
        with cuda.stream(side := fork()):
            y.add_(1)
        x.mul_(2)  # here
        join(side)

    graph, _ = captured(body)
    with cuda.stream(other := fork()):
        x.add_(1)
    join(other, fixed)
    graph.replay()
    cuda.synchronize()


def two_graphs_with_a_temporary(share_pool):
    x, y, z = ones(1024), ones(1024), ones(1024)
    first, _ = captured(lambda: y.copy_(x.neg()))
    second, _ = captured(lambda: z.copy_(x.neg()), first.pool() if share_pool else None)
    return first, second, (x, y, z)


@case(RACE)
def graphs_that_share_a_pool_must_not_overlap(fixed):
    first, second, _tensors = two_graphs_with_a_temporary(share_pool=True)
    side = fork()
    first.replay()
    with cuda.stream(fork() if fixed else side):
        second.replay()  # here
    cuda.synchronize()


@case()
def graphs_with_their_own_pools_may_overlap():
    first, second, _tensors = two_graphs_with_a_temporary(share_pool=False)
    side = fork()
    first.replay()
    with cuda.stream(side):
        second.replay()
    cuda.synchronize()


@case(RACE)
def a_graphs_temporary_may_lie_under_another_graphs_result(fixed):
    x, y = ones(1024), ones(1024)
    first, _ = captured(lambda: y.copy_(x.neg()))
    second, result = captured(x.neg, first.pool())
    second.replay()
    with cuda.stream(side := fork()):
        result.sum()
    join(side, fixed)
    first.replay()  # here
    cuda.synchronize()


@case(RACE)
def branches_of_a_graph_race_on_its_temporary(fixed):
    x = ones(8)

    def body():
        with cuda.stream(side := fork()):
            temporary = x.neg()
        join(side, fixed)
        total = temporary.sum()  # here
        join(side)
        return total

    graph, _ = captured(body)
    graph.replay()
    cuda.synchronize()


@case("warning use-after-free")
def a_graph_whose_input_was_freed():
    inputs = [ones(8)]
    graph, _ = captured(lambda: inputs[0] * 2)
    inputs.clear()
    graph.replay()  # here
    cuda.synchronize()


@case("warning use-after-free", real=False)
def a_graph_whose_input_was_freed_while_inductor_is_loaded():
    with mock.patch.dict(sys.modules, {INDUCTOR_GRAPH_TREES: object()}):
        inputs = [ones(8)]
        graph, _ = captured(lambda: inputs[0] * 2)
        inputs.clear()
        graph.replay()  # here


@case(real=False)
def inductor_frees_the_inputs_of_its_own_graphs_on_purpose():
    inputs = [ones(8)]
    inductor = {"__name__": INDUCTOR_GRAPH_TREES, "captured": captured}
    graph, _ = eval("lambda body: captured(body)", inductor)(lambda: inputs[0] * 2)
    inputs.clear()
    graph.replay()


@case(NOT_MODELLED)
def a_raw_pointer():
    ones(8).data_ptr()  # here


@case()
def a_pointer_that_is_only_compared():
    x, y, seen = ones(8), ones(8), {}
    assert x.data_ptr() != y.data_ptr()
    assert x.data_ptr() not in seen


@case(NOT_MODELLED)
def a_pointer_for_cupy_or_numba():
    assert ones(8).__cuda_array_interface__  # here


@case(NOT_MODELLED)
def a_pointer_through_dlpack():
    torch.from_dlpack(ones(8))
    ones(8).__dlpack__()  # here


@case(NOT_MODELLED)
def a_thread_that_threading_did_not_start():
    done = threading.Lock()
    done.acquire()
    _thread.start_new_thread(lambda: (ones(8), done.release()), ())
    done.acquire()


@case()
def a_modules_lazy_result_is_not_evaluated():
    x, _ = written_on_a_side_stream(8)

    class Lazy(collections.UserDict):
        def __getitem__(self, key):
            return x * 2

    torch.nn.Identity()(Lazy(doubled=None))
    cuda.synchronize()


@case()
def training_on_one_stream():
    model = torch.nn.Sequential(
        torch.nn.Conv1d(2, 4, 3), torch.nn.BatchNorm1d(4), torch.nn.ReLU(), torch.nn.Linear(6, 2)
    ).to(DEVICE)
    weights = list(model.parameters())
    for _ in range(3):
        model(ones(3, 2, 8)).sum().backward()
        with torch.no_grad():
            torch._foreach_add_(weights, [weight.grad for weight in weights], alpha=-0.1)
        model.zero_grad()


@case(RACE)
def a_dump_hides_no_race():
    x, side = written_on_a_side_stream(8)
    with cuda.stream(side):
        weir_torch.dump("x", x)
    x.mul_(2)  # here
    cuda.synchronize()


@case()
def an_exception_survives_the_frees_that_it_causes():
    with contextlib.suppress(KeyError):
        (ones(8) * 2) + {}["absent"]


@case(mocked=False)
def an_exception_survives_whatever_it_releases():
    def recorded(event):
        event.record()
        return event

    def in_flight(pinned):
        return pinned.copy_(ones(8), non_blocking=True)

    for make in (
        lambda: cuda.current_stream().record_event(),
        lambda: torch.Stream().record_event(),
        lambda: recorded(torch.Event()),
        lambda: in_flight(host(8, pinned=True)),
        lambda: in_flight(host(8).pin_memory()),
        lambda: torch.tensor([1.0], device=DEVICE),
        lambda: torch.UntypedStorage(8, device=DEVICE),
        lambda: (ones(8).requires_grad_() * 2).exp().grad_fn,
        lambda: captured(lambda: None)[0],
    ):
        with contextlib.suppress(KeyError):
            make(), {}["absent"]


@case(RACE, mocked=False)
def a_race_on_a_downloaded_tensor(fixed):
    pinned = ones(8).to("cpu", non_blocking=True)
    with cuda.stream(side := fork() if fixed else cuda.Stream()):
        pinned.copy_(ones(8), non_blocking=True)  # here
    side.synchronize()


@case()
def a_tensor_outlives_the_collection_of_its_storages_object():
    x = ones(8)
    cycle = [x.untyped_storage()]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert x.untyped_storage().nbytes() == 32


class Image(torch.Tensor):
    pass


@case(RACE)
def a_subclass_can_be_made_and_is_traced(fixed):
    x, side = written_on_a_side_stream(8)
    join(side, fixed)
    assert type(x.as_subclass(Image).neg()) is type(Image(host(2))) is Image  # here
    cuda.synchronize()


def reset_device():
    gc.collect(0)
    cuda.synchronize()
    if REAL:
        cuda.empty_cache()
