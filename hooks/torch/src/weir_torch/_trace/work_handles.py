"""Intercepts the program's calls on the Work of a collective, and on futures.

NCCL's futures wait through events, which PyTorch's callbacks report. Gloo's wait on the host, so
the hook follows which collectives each future stands for.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.utils._pytree import tree_leaves

from weir_torch import _call_stack
from weir_torch._patching import intercept, only_callees_compiled
from weir_torch._trace import backends, byte_ranges, thread_modes, tracer
from weir_torch._trace.collectives import PendingCollective, is_timeout
from weir_torch._trace.emitter import muted, thread_state
from weir_torch._trace.tracer import Tracer, entry_point


class _ThreadState(threading.local):
    awaited: list[PendingCollective] | None = None
    """In a callback of gloo's, the collectives that are complete once that callback is."""


_thread = _ThreadState()


def connect() -> None:
    work = torch.distributed.Work
    # Gloo copies some results inside the wait. Those copies are part of the collective's own write.
    work.wait = thread_modes.without_mode(work.wait)
    intercept(work, "wait", after=_after_wait, failed=_after_failed_wait)
    intercept(work, "is_completed", after=_after_is_completed)
    intercept(work, "get_future", after=_after_get_future)
    if hasattr(work, "get_future_result"):
        intercept(work, "get_future_result", after=_after_get_future_result)
    if hasattr(work, "block_current_stream"):
        intercept(work, "block_current_stream", after=_after_block_current_stream)
    intercept(torch.distributed.ProcessGroup, "_start_coalescing", after=_after_start_coalescing)
    intercept(torch.distributed.ProcessGroup, "_end_coalescing", after=_after_end_coalescing)
    intercept(torch._C.Future, "wait", after=_after_future_wait)
    intercept(torch._C.Future, "done", after=_after_future_done)
    intercept(torch._C.Future, "set_result", before=_before_set_result)
    intercept(torch._C, "_collect_all", after=_after_collect_all)
    for name in ("then", "add_done_callback"):
        _intercept_chaining(name)


def _held_by(tracer: Tracer, handle: object) -> list[PendingCollective]:
    """The collectives that a wait on this thread is for, unless that wait is not to be traced."""
    held = list(tracer.collectives.handles.get(handle, ()))
    if _thread.awaited is not None:
        _thread.awaited += held
    return [] if thread_state.muted else held


@entry_point
def _after_wait(tracer: Tracer, _: bool, work: object, timeout: object = None) -> None:
    tracer.collectives.emit_wait(_held_by(tracer, work), is_timeout(timeout))


@entry_point
def _after_failed_wait(
    tracer: Tracer, work: object, timeout: object = None, *_: object, **__: object
) -> None:
    """A collective that has failed is over, and PyTorch's logger may then print its tensors."""
    if not is_timeout(timeout):
        tracer.collectives.emit_calls(_held_by(tracer, work), "poll")


@entry_point
def _after_is_completed(tracer: Tracer, complete: bool, work: object) -> None:
    if complete:
        tracer.collectives.emit_calls(_held_by(tracer, work), "poll")


@entry_point
def _after_block_current_stream(tracer: Tracer, _: None, work: object) -> None:
    tracer.collectives.emit_calls(_held_by(tracer, work), "stream-wait")


@entry_point
def _after_start_coalescing(tracer: Tracer, *_: object, **__: object) -> None:
    tracer.collectives.latest.coalesced = []


@entry_point
def _after_end_coalescing(tracer: Tracer, work: object, *_: object, **__: object) -> None:
    latest = tracer.collectives.latest
    if work is not None and latest.coalesced:
        tracer.collectives.handles[work] = latest.coalesced
    latest.coalesced = None


@entry_point
def _after_get_future(tracer: Tracer, future: object, work: object) -> None:
    held = tracer.collectives.handles.get(work)
    if held is not None:
        tracer.collectives.handles[future] = held
        tracer.collectives.emit_calls(held, "get-future")
        # A communication hook of DDP returns its future to C++, where the wait cannot be seen.
        if _call_stack.in_backward():
            tracer.collectives.emit_calls(held, "future-wait")


@entry_point
def _after_get_future_result(tracer: Tracer, future: object, work: object) -> None:
    held = tracer.collectives.handles.get(work)
    if held is not None:
        tracer.collectives.handles[future] = held
        tracer.collectives.status_futures.add(future)


@entry_point
def _after_future_wait(tracer: Tracer, value: object, future: object) -> None:
    is_status = future in tracer.collectives.status_futures
    tracer.collectives.emit_calls(_held_by(tracer, future), "poll" if is_status else "future-wait")
    _record_current_streams(tracer, value)


@entry_point
def _after_future_done(tracer: Tracer, done: bool, future: object) -> None:
    """NCCL's own future is done as soon as the collective is enqueued, which shows nothing."""
    if done:
        is_status = future in tracer.collectives.status_futures
        held = _held_by(tracer, future)
        tracer.collectives.emit_calls(held if is_status else _on_gloo(held), "poll")


@entry_point
def _before_set_result(tracer: Tracer, future: object, *_: object, **__: object) -> None:
    if _thread.awaited is not None:
        tracer.collectives.handles[future] = list(_thread.awaited)


@entry_point
def _after_collect_all(tracer: Tracer, collected: object, futures: Iterable[object]) -> None:
    handles = tracer.collectives.handles
    handles[collected] = _on_gloo([each for one in futures for each in handles.get(one, ())])


def _on_gloo(collectives: Iterable[PendingCollective]) -> list[PendingCollective]:
    return [each for each in collectives if each.library == "gloo"]


def _record_current_streams(tracer: Tracer, value: object) -> None:
    """A future records its tensors on each stream that waits for it, and fires no callback."""
    for tensor in _device_tensors(value) if not thread_state.muted else ():
        buffer = tracer.buffers.device_buffers.get(byte_ranges.storage_start(tensor))
        backend = backends.for_tensor(tensor)
        if buffer is not None and backend is not None:
            stream = tracer.streams.current_stream_for(backend, tensor)
            if stream != buffer.stream:
                tracer.buffers.record_stream(buffer, stream)


def _device_tensors(value: object) -> list[torch.Tensor]:
    tensors = byte_ranges.strided_tensors(tree_leaves(value), [])
    return [tensor for tensor in tensors if backends.for_tensor(tensor) is not None]


class _Callback:
    """A function that the program has chained to a future."""

    def __init__(self, function: Callable[[Any], object], has_future: bool) -> None:
        self.function = function
        self.has_future = has_future
        self.held: list[PendingCollective] = []
        self.is_status = False
        self.chained_on: str | None = None
        """The stream that was current when it was chained."""
        self.stream: str | None = None
        """While it runs, the stream that the future has chosen for it."""

    @only_callees_compiled
    def __call__(self, future: object) -> object:
        if _on_gloo(self.held):
            with self._as_part_of_collective():
                return self.function(future)
        _enter_callback(self, future)
        try:
            return self.function(future)
        finally:
            _leave_callback(self)

    @contextlib.contextmanager
    def _as_part_of_collective(self) -> Iterator[None]:
        """Gloo runs a callback whenever it finishes, so its place in the trace would be luck."""
        if not self.has_future:  # so it can tell the program only in ways that cannot be seen
            _on_completion_announced(self)
        outer, _thread.awaited = _thread.awaited, self.held
        thread_state.in_gloo_callback = True
        try:
            with muted(), thread_modes.with_mode():
                yield
        finally:
            _thread.awaited, thread_state.in_gloo_callback = outer, outer is not None


def _intercept_chaining(name: str) -> None:
    original = getattr(torch._C.Future, name)

    @functools.wraps(original)
    @only_callees_compiled
    def chain(future: object, function: Callable[[Any], object], /) -> object:
        if is_dynamo_compiling() or tracer.current is None:
            return original(future, function)
        callback = _Callback(function, has_future=name == "then")
        _before_chaining(callback, future)
        child = original(future, callback)
        if child is not None:
            _after_chaining(callback, child)
        return child

    setattr(torch._C.Future, name, chain)


@entry_point
def _before_chaining(tracer: Tracer, callback: _Callback, future: object) -> None:
    callback.held = list(tracer.collectives.handles.get(future, ()))
    callback.is_status = future in tracer.collectives.status_futures
    callback.chained_on = _current_stream(tracer, callback)


@entry_point
def _after_chaining(tracer: Tracer, callback: _Callback, child: object) -> None:
    tracer.collectives.handles[child] = callback.held
    if callback.is_status:
        tracer.collectives.status_futures.add(child)


@entry_point
def _on_completion_announced(tracer: Tracer, callback: _Callback) -> None:
    tracer.collectives.emit_calls(callback.held, "poll")


@entry_point
def _enter_callback(tracer: Tracer, callback: _Callback, future: Any) -> None:
    """A future that knows its devices runs each callback on a stream from PyTorch's pool."""
    stream = _current_stream(tracer, callback)
    if stream is None or stream == callback.chained_on or stream.startswith("default"):
        return
    callback.stream = stream
    tracer.stream_owners.enter_callback(stream)
    try:
        value = future.value()
    except Exception:  # the future's own error, which is for the callback to handle
        return
    _record_current_streams(tracer, value)


@entry_point
def _leave_callback(tracer: Tracer, callback: _Callback) -> None:
    if callback.stream is not None:
        tracer.stream_owners.leave_callback(callback.stream)


def _current_stream(tracer: Tracer, callback: _Callback) -> str | None:
    if _on_gloo(callback.held) or thread_state.muted:
        return None
    if callback.held:
        backend, device = callback.held[0].backend, callback.held[0].device
    else:
        backend, device = backends.cuda_if_started(), -1
    return None if backend is None else tracer.streams.current_stream(backend, device)
