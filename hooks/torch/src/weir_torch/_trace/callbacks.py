"""Listens to the callbacks of CUDA and of torch_npu, and to the calls that fire none.

Each takes extra arguments, since PyTorch is adding some.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from weir_torch import _sites
from weir_torch._patching import never_compiled, surround
from weir_torch._trace import backend, tracer
from weir_torch._trace.backend import Backend
from weir_torch._trace.switches import switches
from weir_torch._trace.timeline import muted, this_thread
from weir_torch._trace.tracer import Tracer, entry

_STREAM_MODE, _KERNEL_MODE = 0, 1


def listen_to_cuda() -> None:
    cuda = Backend("cuda", torch._C, "_cuda_getCurrentRawStream")
    registry = importlib.import_module("torch.cuda._gpu_trace")
    for name, callback in _shared(cuda).items():
        getattr(registry, f"register_callback_for_{name}")(callback)
    _surround_silent_calls(cuda, "CUDAGraph")
    backend.known.append(cuda)


def listen_to_npu() -> None:
    native = sys.modules["torch_npu"]._C
    registry = importlib.import_module("torch_npu.utils._npu_trace")
    # The other getter empties the task queue, which a callback must not wait for.
    npu = Backend("npu", native, "_npu_getCurrentRawStreamNoWait")
    callbacks = {f"npu_{name}": callback for name, callback in _shared(npu).items()} | {
        "npu_record_stream": partial(_stream_recorded, npu, "record_stream"),
        "npu_erase_stream": partial(_stream_recorded, npu, "erase_stream"),
        "acl_start_execution": partial(_kernel, "kernel_start"),
        "acl_finish_execution": partial(_kernel, "kernel_finish"),
    }
    for name, callback in callbacks.items():
        register = getattr(registry, f"register_callback_for_{name}", None)
        if register is None:
            tracer.warn(f"this torch_npu has no callback for {name}")
        else:
            register(callback, f"weir_{name}")
    mode = _KERNEL_MODE if os.environ.get("WEIR_KERNEL_CHECK") == "1" else _STREAM_MODE
    stock = getattr(sys.modules.get("torch_npu.npu._sanitizer"), "npu_sanitizer", None)
    if stock is not None and stock.enabled:  # the first to choose a mode decides
        mode = stock.mode
    native._activate_npu_trace(mode)
    if mode == _KERNEL_MODE:
        tracer.warn("torch_npu tells of no streams in its kernel-check mode, so no race is sought")
    else:
        _surround_silent_calls(npu, "NPUGraph")
        backend.known.append(npu)


def _shared(device: Backend) -> dict[str, Callable[..., None]]:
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


def _surround_silent_calls(device: Backend, graph_class: str) -> None:
    api, graph = device.api, getattr(device.api, graph_class, None)
    surround(api.Event, "query", after=partial(_event_queried, device))
    surround(api.Event, "elapsed_time", after=partial(_events_timed, device))
    surround(api.Stream, "query", after=partial(_stream_queried, device))
    surround(api, "set_stream", before=partial(_stream_chosen, device))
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
def _allocated(device: Backend, start: int, *_: object) -> None:
    current = tracer.current
    if current is None or this_thread.muted:
        return
    try:
        current.memory.allocated(start, current.order.current(device))
        if not this_thread.watched and not _sites.in_backward() and _sites.here():
            tracer.warn(
                "this thread did not start through `threading` after the hook woke, "
                "so its operators are not checked"
            )
    except Exception as fault:
        current.lose_order(fault)


@never_compiled
def _deallocated(start: int, *_: object) -> None:
    current = tracer.current
    if current is None:
        return
    try:
        if current.memory.deallocated(start):  # any other can go with the next event
            current.timeline.channel.flush()
    except Exception as fault:
        current.lose_order(fault)


@entry
def _stream_chosen(tracer: Tracer, device: Backend, stream: Any) -> None:
    if stream is None or (this_thread.held is None and not _sites.in_backward()):
        return
    old = tracer.order.current(device, stream.device_index)
    new = tracer.order.stream(device, device.handle_of(stream), stream.device_index)
    if old != new and this_thread.held is not None:
        switches.in_operator = True
    elif old != new:
        switches.switched(old, new)


@entry
def _stream_recorded(
    tracer: Tracer, device: Backend, op: str, start: int, stream: int, *_: object
) -> None:
    buffer = tracer.memory.device.get(start)
    if buffer is not None:
        tracer.memory.record_stream(buffer, tracer.order.stream(device, stream), op)


@entry
def _kernel(tracer: Tracer, op: str, name: str, *_: object) -> None:
    tracer.timeline.state({"op": op, "name": name, "site": _sites.here()})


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
