"""Listens to the callbacks that CUDA and torch_npu have in common, and to the calls that fire none.

Each takes extra arguments, since PyTorch is adding some.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from weir_torch import _sites, _warnings
from weir_torch._patching import never_compiled, surround
from weir_torch._signals import uninterrupted
from weir_torch._trace import backend, tracer
from weir_torch._trace.backend import Backend
from weir_torch._trace.switches import switches
from weir_torch._trace.timeline import muted, this_thread
from weir_torch._trace.tracer import Tracer, entry


def listen_to_cuda() -> None:
    cuda = Backend("cuda", torch._C, "_cuda_getCurrentRawStream")
    registry = importlib.import_module("torch.cuda._gpu_trace")
    for name, callback in shared(cuda).items():
        getattr(registry, f"register_callback_for_{name}")(callback)
    # `transfer_to_npu` fills `torch.cuda` with the NPU's classes and functions.
    npu = getattr(torch, "npu", None)
    if not any(getattr(torch.cuda, n) is getattr(npu, n, None) for n in ("Stream", "Event")):
        surround_silent_calls(cuda, "CUDAGraph")
    backend.claim("is_cuda", cuda)


def shared(device: Backend) -> dict[str, Callable[..., None]]:
    return {
        "event_creation": entry(lambda t, event, *_: t.order.event_ended(event)),
        "event_deletion": entry(lambda t, event, *_: t.order.event_ended(event)),
        "event_record": entry(lambda t, event, stream, *_: t.order.recorded(device, event, stream)),
        "event_wait": entry(lambda t, event, stream, *_: t.order.awaited(device, event, stream)),
        "event_synchronization": entry(lambda t, event, *_: t.order.event_complete(event)),
        "stream_creation": entry(lambda t, stream, *_: t.order.stream_created(stream)),
        "stream_synchronization": entry(
            lambda t, stream, *_: t.order.stream_complete(device, stream)
        ),
        "device_synchronization": entry(
            lambda t, *_: t.order.tell("device_sync", device=device.current_device())
        ),
        "memory_allocation": partial(_allocated, device),
        "memory_deallocation": _deallocated,
    }


def surround_silent_calls(device: Backend, graph_class: str) -> None:
    api, graph = device.api, getattr(device.api, graph_class, None)
    surround(api.Event, "query", after=partial(_event_queried, device))
    surround(api.Event, "elapsed_time", after=partial(_events_timed, device))
    surround(api.Stream, "query", after=partial(_stream_queried, device))
    _surround_set_stream(device)
    for owner in (api, api.memory):
        surround(owner, "empty_cache", after=entry(lambda t, *_: t.memory.cache_emptied()))
    if graph is not None:
        # These also set the generator's state, through operators that are not the program's.
        graph.capture_begin = muted()(graph.capture_begin)
        graph.replay = muted()(graph.replay)
        began = entry(lambda t, _, graph, *__, **___: t.graphs.begin(device, graph))
        surround(graph, "capture_begin", after=began)
        surround(graph, "capture_end", before=entry(lambda t, graph: t.graphs.end(graph)))
        surround(graph, "replay", after=entry(lambda t, _, graph: t.graphs.replay(device, graph)))


# These two are called for nearly every operator, so they do without `entry`'s cost.
@never_compiled
@uninterrupted
def _allocated(device: Backend, start: int, *_: object) -> None:
    current = tracer.current
    if current is None or this_thread.muted:
        return
    try:
        current.memory.allocated(start, current.order.current_in_callback(device))
        if not this_thread.watched and not _sites.in_backward() and _sites.here():
            _warnings.warn(
                "this thread did not start through `threading` after the hook woke, "
                "so its operators are not checked"
            )
    except Exception as fault:
        current.lose_order(fault)


@never_compiled
@uninterrupted
def _deallocated(start: int, *_: object) -> None:
    current = tracer.current
    if current is None:
        return
    try:
        if current.memory.deallocated(start):  # any other can go with the next event
            current.timeline.channel.flush()
    except Exception as fault:
        current.lose_order(fault)


def _surround_set_stream(device: Backend) -> None:
    """It compares current streams, whose handles torch_npu gives without waiting."""
    left = threading.local()

    @entry
    def leaving(tracer: Tracer, stream: Any) -> None:
        matters = stream is not None and (this_thread.held is not None or _sites.in_backward())
        left.stream = tracer.order.current(device, stream.device_index) if matters else None

    @entry
    def chosen(tracer: Tracer, _: None, stream: Any) -> None:
        old, left.stream = getattr(left, "stream", None), None
        new = old and tracer.order.current(device, stream.device_index)
        if old != new and this_thread.held is not None:
            switches.in_operator = True
        elif old and new and old != new:
            switches.switched(old, new)

    surround(device.api, "set_stream", before=leaving, after=chosen)


@entry
def _event_queried(tracer: Tracer, device: Backend, complete: bool, event: object) -> None:
    if complete:
        tracer.order.event_complete(device.event_handle(event))


@entry
def _events_timed(
    tracer: Tracer, device: Backend, _: float, start: object, end_event: object
) -> None:
    """It raises unless both are complete."""
    for event in (start, end_event):
        tracer.order.event_complete(device.event_handle(event))


@entry
def _stream_queried(tracer: Tracer, device: Backend, complete: bool, stream: Any) -> None:
    if complete:
        tracer.order.stream_complete(device, device.handle_of(stream), stream.device_index)
