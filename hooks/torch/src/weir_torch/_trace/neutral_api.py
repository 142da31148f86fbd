"""Intercepts the calls of `torch.Event`, `torch.Stream` and `torch.accelerator` with no callback.

Their records, waits and synchronizations fire the same callbacks as `torch.cuda`'s.
"""

from __future__ import annotations

from typing import Any

import torch

from weir_torch._patching import intercept
from weir_torch._trace import backends, device_callbacks, safe_release
from weir_torch._trace.backends import Backend
from weir_torch._trace.tracer import Tracer, entry_point


def connect() -> None:
    intercept(torch.Event, "query", after=_after_event_query)
    intercept(torch.Event, "elapsed_time", after=_after_elapsed_time)
    intercept(torch.Event, "record", before=device_callbacks.hold_event)
    intercept(torch.Stream, "query", after=_after_stream_query)
    intercept(torch.Stream, "record_event", after=_after_record_event)
    # Older releases lack some of these.
    accelerator = getattr(torch, "accelerator", None)
    switches = (torch.Stream, "__enter__"), (torch.Stream, "__exit__"), (accelerator, "set_stream")
    for owner, name in switches:
        if hasattr(owner, name):
            device_callbacks.intercept_stream_switch(owner, name, _backend_of)
    for owner in (accelerator, getattr(accelerator, "memory", None)):
        if hasattr(owner, "empty_cache"):
            intercept(owner, "empty_cache", after=device_callbacks.after_empty_cache)


def _backend_of(stream: torch.Stream) -> Backend | None:
    return backends.for_device(stream.device)


@entry_point
def _after_record_event(_: Tracer, event: torch.Event, /, *__: Any, **___: Any) -> None:
    safe_release.hold_event(event)


@entry_point
def _after_event_query(tracer: Tracer, complete: bool, event: torch.Event) -> None:
    if complete:
        tracer.streams.on_event_complete(event.event_id)


@entry_point
def _after_elapsed_time(tracer: Tracer, _: float, *events: torch.Event) -> None:
    for event in events:
        tracer.streams.on_event_complete(event.event_id)


@entry_point
def _after_stream_query(tracer: Tracer, complete: bool, stream: torch.Stream) -> None:
    backend = _backend_of(stream)
    if complete and backend is not None:
        tracer.streams.on_stream_complete(backend, backend.handle_of(stream), stream.device_index)
