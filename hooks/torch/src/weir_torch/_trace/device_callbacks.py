"""Handles the callbacks that CUDA and torch_npu share, and intercepts the calls that fire none.

Each handler accepts extra arguments, since newer PyTorch releases add some.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from weir_torch import _call_stack, _shake, _warnings
from weir_torch._patching import intercept, never_compiled
from weir_torch._signals import defers_signals
from weir_torch._trace import backends, safe_release, tracer
from weir_torch._trace.backends import Backend
from weir_torch._trace.cuda_backend import CudaBackend
from weir_torch._trace.emitter import muted, thread_state
from weir_torch._trace.stream_listener import StreamListener
from weir_torch._trace.stream_switches import switch_tracker
from weir_torch._trace.tracer import Tracer, entry_point

stream_listener: StreamListener | None = None


def connect_cuda() -> None:
    cuda = CudaBackend()
    registry = importlib.import_module("torch.cuda._gpu_trace")
    for name, callback in common_callbacks(cuda).items():
        getattr(registry, f"register_callback_for_{name}")(callback)
    # `transfer_to_npu` fills `torch.cuda` with the NPU's classes and functions.
    npu = getattr(torch, "npu", None)
    if not any(getattr(torch.cuda, n) is getattr(npu, n, None) for n in ("Stream", "Event")):
        intercept_calls_without_callbacks(cuda, "CUDAGraph")
        intercept(torch.cuda.ExternalStream, "__new__", after=partial(_after_external_stream, cuda))
        intercept(torch.cuda.Stream, "__new__", after=partial(_after_new_stream, cuda))
        _intercept_private_pools()
    backends.register("is_cuda", cuda)


def common_callbacks(backend: Backend) -> dict[str, Callable[..., None]]:
    return {
        "event_creation": _on_event_deleted,
        "event_deletion": _on_event_deleted,
        "event_record": partial(_on_event_record, backend),
        "event_wait": partial(_on_event_wait, backend),
        "event_synchronization": _on_event_sync,
        "stream_creation": entry_point(lambda t, stream, *_: t.streams.on_stream_created(stream)),
        "stream_synchronization": partial(_on_stream_sync, backend),
        "device_synchronization": partial(_on_device_sync, backend),
        "memory_allocation": partial(_on_allocation, backend),
        "memory_deallocation": partial(_on_deallocation, backend),
    }


@entry_point
def _on_event_deleted(tracer: Tracer, event: int, *_: object) -> None:
    tracer.streams.on_event_deleted(event)
    if stream_listener is not None:
        stream_listener.on_event_deleted(event)


@entry_point
def _on_event_record(tracer: Tracer, backend: Backend, event: int, stream: int, *_: object) -> None:
    tracer.streams.on_event_record(backend, event, stream)
    if stream_listener is not None:
        stream_listener.on_event_record(backend, event, stream)


@entry_point
def _on_event_wait(tracer: Tracer, backend: Backend, event: int, stream: int, *_: object) -> None:
    tracer.streams.on_event_wait(backend, event, stream)
    if stream_listener is not None:
        stream_listener.on_event_wait(backend, event, stream)


@entry_point
def _on_event_sync(tracer: Tracer, event: int, *_: object) -> None:
    tracer.streams.on_event_complete(event)
    if stream_listener is not None:
        stream_listener.on_event_sync(event)


@entry_point
def _on_stream_sync(tracer: Tracer, backend: Backend, stream: int, *_: object) -> None:
    tracer.streams.on_stream_complete(backend, stream)
    if stream_listener is not None:
        stream_listener.on_stream_sync(backend, stream)


@entry_point
def _on_device_sync(tracer: Tracer, backend: Backend, *_: object) -> None:
    tracer.streams.emit("device_sync", device=backend.current_device())
    if stream_listener is not None:
        stream_listener.on_device_sync(backend)


def intercept_calls_without_callbacks(backend: Backend, graph_class: str) -> None:
    api, graph = backend.api, getattr(backend.api, graph_class, None)
    intercept(api.Event, "query", after=partial(_after_event_query, backend))
    intercept(api.Event, "elapsed_time", after=partial(_after_elapsed_time, backend))
    intercept(api.Stream, "query", after=partial(_after_stream_query, backend))
    for name in ("record", "wait", "ipc_handle"):  # an event has no native handle before these
        if hasattr(api.Event, name):
            intercept(api.Event, name, before=hold_event)
    intercept_stream_switch(api, "set_stream", lambda _: backend)
    for module in (api, api.memory):
        intercept(module, "empty_cache", after=after_empty_cache)
    if graph is not None:
        # These also set the generator's state, through operators that are not the program's.
        graph.capture_begin = muted()(graph.capture_begin)
        graph.replay = muted()(graph.replay)
        # The driver cannot be asked for a stream's kind while the stream is capturing.
        name_stream = entry_point(lambda t, *_, **__: t.streams.current_stream(backend))
        begin = partial(_after_capture_begin, backend)
        end = entry_point(lambda t, graph: t.graphs.end_capture(graph))
        note_pool = entry_point(lambda t, _, graph: t.graphs.note_pool(graph))
        replay = entry_point(lambda t, _, graph: t.graphs.replay(backend, graph))
        intercept(graph, "capture_begin", before=name_stream, after=begin)
        intercept(graph, "capture_end", before=end, after=note_pool)
        intercept(graph, "replay", after=replay)
        graph.replay = _shake.scope(graph.replay)


def _intercept_private_pools() -> None:
    """Follows `use_mem_pool`, and Inductor's use of its graphs' pool outside a capture."""
    begin = entry_point(lambda t, _, device, pool: t.buffers.pools.enter(device, pool))
    end = entry_point(lambda t, _, device, pool: t.buffers.pools.leave(device, pool))
    for owner in (torch._C, torch.cuda.memory):
        for scope in ("", "CurrentThread", "CurrentStream"):  # these vary with the release
            for verb, handler in (("begin", begin), ("end", end)):
                if hasattr(owner, name := f"_cuda_{verb}Allocate{scope}ToPool"):
                    intercept(owner, name, after=handler)


# These two run for nearly every operator, so they avoid the cost of `entry_point`.
@never_compiled
@defers_signals
def _on_allocation(backend: Backend, start: int, *_: object) -> None:
    current = tracer.current
    if current is None or thread_state.muted:
        return
    try:
        device = backend.current_device()
        stream = current.streams.current_stream_in_callback(backend, device)
        current.buffers.on_allocation(start, stream, device)
        if (
            not thread_state.has_mode
            and not _call_stack.in_backward()
            and _call_stack.has_user_frames()
        ):
            _warnings.warn(
                "this thread did not start through `threading` after the hook started, "
                "so its operators are not checked"
            )
    except Exception as failure:
        current.handle_failure(failure)


@never_compiled
@defers_signals
def _on_deallocation(backend: Backend, start: int, *_: object) -> None:
    current = tracer.current
    if current is None:
        return
    try:
        block = current.buffers.unused_blocks.get(start)
        if block is not None:
            current.temporaries.on_unused_block_freed(backend, start, block)
        if current.buffers.on_deallocation(start):  # other frees can wait for the next flush
            current.emitter.channel.flush()
    except Exception as failure:
        current.handle_failure(failure)


def intercept_stream_switch(
    owner: object, name: str, backend_of: Callable[[Any], Backend | None]
) -> None:
    """Intercepts a function that may change the current stream of its first argument's device.

    It compares the current stream before and after, since torch_npu need not wait to give it.
    """
    previous = threading.local()

    def current_stream(tracer: Tracer, stream: Any) -> str | None:
        backend = backend_of(stream)
        if backend is None:
            return None
        return tracer.streams.current_stream(backend, stream.device_index)

    @entry_point
    def before_switch(tracer: Tracer, stream: Any, *_: object) -> None:
        matters = stream is not None and (
            thread_state.inner_events is not None or _call_stack.in_backward()
        )
        previous.stream = current_stream(tracer, stream) if matters else None

    @entry_point
    def after_switch(tracer: Tracer, _: object, stream: Any, *__: object) -> None:
        old, previous.stream = getattr(previous, "stream", None), None
        new = old and current_stream(tracer, stream)
        if old != new and thread_state.inner_events is not None:
            switch_tracker.switched_in_operator = True
        elif old and new and old != new:
            switch_tracker.on_switch(old, new)

    intercept(owner, name, before=before_switch, after=after_switch)


@entry_point
def hold_event(_: Tracer, event: object, /, *__: object, **___: object) -> None:
    safe_release.hold_event(event)


@entry_point
def after_empty_cache(tracer: Tracer, *_: object) -> None:
    tracer.buffers.on_cache_emptied()


@never_compiled
def _after_new_stream(backend: Backend, stream: Any, /, *_: object, **options: object) -> None:
    """Skips the frequent calls that only wrap a stream that exists, as `current_stream` does."""
    if "stream_id" not in options and "stream_ptr" not in options:
        _note_stream_creator(backend, stream)


@entry_point
def _note_stream_creator(tracer: Tracer, backend: Backend, stream: Any) -> None:
    tracer.stream_owners.on_stream_created(backend, backend.handle_of(stream), stream.device_index)


@entry_point
def _after_external_stream(
    tracer: Tracer, backend: Backend, stream: Any, /, *_: object, **__: object
) -> None:
    tracer.streams.on_external_stream(backend, backend.handle_of(stream))


@entry_point
def _after_capture_begin(
    tracer: Tracer,
    backend: Backend,
    _: None,
    graph: object,
    /,
    pool: Sequence[int] | None = None,
    *__: object,
    **___: object,
) -> None:
    tracer.graphs.begin_capture(backend, graph, pool)


@entry_point
def _after_event_query(tracer: Tracer, backend: Backend, complete: bool, event: object) -> None:
    if complete:
        tracer.streams.on_event_complete(backend.event_handle(event))


@entry_point
def _after_elapsed_time(
    tracer: Tracer, backend: Backend, _: float, start: object, end_event: object
) -> None:
    """`elapsed_time` raises unless both events are complete, so it counts as a wait for both."""
    for event in (start, end_event):
        tracer.streams.on_event_complete(backend.event_handle(event))


@entry_point
def _after_stream_query(tracer: Tracer, backend: Backend, complete: bool, stream: Any) -> None:
    if complete:
        tracer.streams.on_stream_complete(backend, backend.handle_of(stream), stream.device_index)
