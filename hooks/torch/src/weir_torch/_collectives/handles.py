"""Links each Work and each future to its calls, and follows the program's waits on them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any

import torch
from torch.distributed import ProcessGroup, Work

from weir_torch._collectives.interception import (
    Invocation,
    Steps,
    surround,
    surround_for_exact_type,
    surrounded,
)
from weir_torch._collectives.recorder import Batch, Call, CollectiveRecorder, Scope, wait_on
from weir_torch._collectives.waits import Wait
from weir_torch._patching import only_callees_compiled
from weir_torch._trace.collectives import is_timeout, wait_blocks_host

_COLLECTIVE_PREFIXES = (
    "all",
    "barrier",
    "broadcast",
    "gather",
    "monitored_barrier",
    "recv",
    "reduce",
    "scatter",
    "send",
)
"""How the names of a process group's collectives start, after any underscore."""


def install() -> None:
    for name in list(vars(ProcessGroup)):
        if name.lstrip("_").startswith(_COLLECTIVE_PREFIXES):
            surround_for_exact_type(ProcessGroup, name, link_result)
    surround_for_exact_type(ProcessGroup, "_start_coalescing", _start_coalescing)
    surround_for_exact_type(ProcessGroup, "_end_coalescing", _end_coalescing)
    surround(Work, "wait", _wait_on_work)
    surround(Work, "get_future", _get_future)
    surround(torch._C.Future, "wait", _wait_on_future)
    surround(torch._C.Future, "then", _chain)
    surround(torch._C.Future, "add_done_callback", _chain)
    surround(torch._C, "_collect_all", _collect_all)


def collect_calls(
    recorder: CollectiveRecorder, invocation: Invocation, wait: Wait | None = None
) -> Generator[None, None, list[Call]]:
    """Runs the function, and returns the calls that it made."""
    scope = Scope((*invocation.args[1:], *invocation.kwargs.values()), wait=wait)
    outer, recorder.thread.scope = recorder.thread.scope, scope
    yield
    recorder.thread.scope = outer
    return scope.calls


def link_result(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """Handles a function that returns a Work or a future for the calls that it makes."""
    calls = yield from collect_calls(recorder, invocation)
    _link(recorder, invocation.result, calls)


def wait_for(
    recorder: CollectiveRecorder, invocation: Invocation, calls: list[Call], is_timed: bool = False
) -> Steps:
    """Handles a wait for the calls. On a device, most waits block only the current stream."""
    blocking = [
        each
        for each in calls
        if each.blocks_host or wait_blocks_host(each.communicator.backend, is_timed)
    ]
    outer = recorder.waits.begin(wait_on(blocking, is_timed)) if blocking else None
    yield
    if invocation.error is not None:
        for each in calls:
            recorder.fail(each, invocation.error)
    if blocking:
        recorder.waits.end(outer)


def _link(recorder: CollectiveRecorder, handle: object, calls: list[Call]) -> None:
    if calls and handle is not None:
        recorder.handles[handle] = calls


def _start_coalescing(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield from _recount(recorder, invocation.args[0])
    if invocation.error is None:
        recorder.thread.batch = Batch()


def _end_coalescing(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    batch, recorder.thread.batch = recorder.thread.batch or Batch(), None
    yield from _recount(recorder, invocation.args[0])
    _link(recorder, invocation.result, batch.calls)
    if invocation.error is not None:
        for each in batch.calls:
            recorder.fail(each, invocation.error)


def _recount(recorder: CollectiveRecorder, group: Any) -> Steps:
    """Some releases count the start or the end of coalescing as a call."""
    communicators = set(recorder.groups.adopt(group).values())
    for each in communicators:
        recorder.groups.enter_backend(group, each)
    yield
    for each in communicators:
        each.leave_backend(group)


def _wait_on_work(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    work = invocation.args[0]
    calls = recorder.handles.get(work)
    if calls is None:
        return
    yield from wait_for(recorder, invocation, calls, is_timeout(invocation.argument(1, "timeout")))
    call = calls[0]
    if call.lacks_source and invocation.error is None and call.communicator.is_open:
        call.lacks_source = False
        source = call.communicator.members[work._source_rank()]
        recorder.writer.write({"op": "collective_peer", "call": call.number, "peer": source})


def _get_future(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """NCCL's future is complete as soon as its call is enqueued, so it stands for nothing."""
    yield
    calls = recorder.handles.get(invocation.args[0], [])
    _link(recorder, invocation.result, [each for each in calls if each.communicator.waits_on_host])


def _wait_on_future(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    calls = recorder.handles.get(invocation.args[0])
    if calls is not None:
        yield from wait_for(recorder, invocation, calls)


def _collect_all(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield
    if invocation.error is None:
        calls = [call for each in invocation.args[0] for call in recorder.handles.get(each, ())]
        _link(recorder, invocation.result, calls)


def _chain(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    calls = recorder.handles.get(invocation.args[0])
    if calls is None or len(invocation.args) != 2:
        return
    future, function = invocation.args
    callback = _Callback(function, [each.number for each in calls], recorder.site())
    recorder.waits.add_callback(callback)
    invocation.args = future, callback
    yield
    _link(recorder, invocation.result, calls)


class _Callback:
    """A function that is chained to a future of gloo's, and will run on one of gloo's threads."""

    def __init__(
        self, function: Callable[[Any], object], calls: Sequence[int], site: list[str]
    ) -> None:
        self.function = function
        self.calls = calls
        self.site = site

    @only_callees_compiled
    def _run(self, future: object) -> object:
        return self.function(future)

    @staticmethod
    def _around_run(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
        callback, thread = invocation.args[0], recorder.thread
        recorder.waits.remove_callback(callback)
        outer, thread.callback_site = thread.callback_site, callback.site
        yield
        thread.callback_site = outer

    __call__ = surrounded(_run, _around_run)
