"""Follows the waits that DistributedDataParallel makes in C++, where no Work is to be seen."""

from __future__ import annotations

import sys
import threading
from types import FrameType

import torch

from weir_torch import _call_stack
from weir_torch._collectives import handles
from weir_torch._collectives import recorder as recording
from weir_torch._collectives.interception import Invocation, Steps, surround, surrounded
from weir_torch._collectives.recorder import Call, CollectiveRecorder, wait_on
from weir_torch._collectives.waits import Wait
from weir_torch._patching import never_compiled, only_callees_compiled


def install() -> None:
    distributed = torch.distributed
    for name in ("_broadcast_coalesced", "_verify_params_across_processes"):
        surround(distributed, name, _wait_for_own_calls)
    for name in ("_rebuild_buckets", "_delay_all_reduce"):
        surround(distributed.Reducer, name, _wait_for_own_calls)
    for name in ("_run_comm_hook", "_run_allreduce_hook"):
        surround(distributed.Reducer, name, handles.link_result)
    surround(distributed, "_register_comm_hook", _wrap_comm_hook)
    surround(torch.autograd, "_engine_run_backward", _run_backward)


def is_calling(recorder: CollectiveRecorder) -> bool:
    """Whether the call that this thread is making comes from DDP's native code."""
    scope = recorder.thread.scope
    if scope is None:
        return _call_stack.in_backward()
    modules = (frame.f_globals.get("__name__") for frame in _call_stack.caller_frames())
    return scope.wait is not None and "torch.nn.parallel.distributed" in modules


def hand_to_caller(recorder: CollectiveRecorder, calls: list[Call]) -> None:
    """Gives calls to the function that will wait for them, or return their Work.

    In a backward pass, calls that no known function has made are those of DDP's reducer.
    """
    scope = recorder.thread.scope
    awaited = [each for each in calls if each.communicator.waits_on_host]
    if scope is not None:
        scope.calls += calls
        if scope.wait is not None and awaited:
            scope.wait.extend(wait_on(awaited))
    elif awaited and _call_stack.in_backward():
        recorder.buckets.setdefault(_current_pass(), []).extend(awaited)
        _queue_callback(_before_finalize)


def _wait_for_own_calls(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """These make their calls on one group, and return only when all have completed."""
    wait = Wait([])
    outer = recorder.waits.begin(wait)
    calls = yield from handles.collect_calls(recorder, invocation, wait)
    if invocation.error is not None and wait.calls:
        recorder.fail(calls[-1], invocation.error)
    recorder.waits.end(outer)


def _wrap_comm_hook(_: CollectiveRecorder, invocation: Invocation) -> Steps:
    if len(invocation.args) == 3:
        *others, hook = invocation.args
        invocation.args = (*others, surrounded(hook, _run_comm_hook))
        yield


def _run_comm_hook(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield from handles.collect_calls(recorder, invocation)
    if isinstance(invocation.result, torch._C.Future):
        hand_to_caller(recorder, recorder.handles.get(invocation.result, []))


def _run_backward(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    if _call_stack.in_backward():
        return
    yield
    if invocation.error is not None and recorder.buckets:  # the final callbacks were cut short
        _, buckets = recorder.buckets.popitem()
        recorder.buckets.clear()
        if recorder.waits.end_backward():
            recorder.fail(buckets[-1], invocation.error)


def _current_pass() -> int:
    return int(torch._C._current_graph_task_id())


def _queue_callback(callback: object) -> None:
    torch.autograd.Variable._execution_engine.queue_callback(callback)


@only_callees_compiled
def _before_finalize() -> None:
    """Autograd runs its final callbacks in order, and the reducer's wait was queued after this."""
    _begin_wait(sys._getframe().f_back)


@never_compiled
def _begin_wait(engine: FrameType | None) -> None:
    recorder = recording.current
    if recorder is not None and (buckets := recorder.buckets.get(_current_pass())):
        recorder.waits.begin_at(engine, wait_on(buckets))
        _queue_callback(_after_finalize)


@never_compiled
def _after_finalize() -> None:
    recorder = recording.current
    if recorder is not None:
        recorder.buckets.pop(_current_pass(), None)
        recorder.waits.end_positional(threading.get_ident())
