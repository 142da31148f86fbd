"""Names streams and events, and emits the records, waits and syncs that create happens-before."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Callable

import torch

from weir_torch import _call_stack
from weir_torch._trace.backends import Backend
from weir_torch._trace.emitter import EventEmitter, thread_state

_DESTROY_DELAY = 256
"""How many later events must be deleted before an event's `event_destroy` is emitted."""

_ENTRY_POINT_FRAMES = 3
"""Reaches from a tracker's method past its handler, to the wrapper that `entry_point` adds."""


class StreamTracker:
    """Maps stream and event handles, which the driver may reuse, to names that are unique."""

    def __init__(self, emitter: EventEmitter) -> None:
        self._emitter = emitter
        self._naming_lock = threading.RLock()
        self._stream_names: dict[object, str] = {}
        self._default_names: dict[int, str] = {}
        """Keyed by device."""
        self._kinds: dict[int, str] = {}
        self._event_names: dict[int, str] = {}
        self._stream_numbers = itertools.count(1)
        self._event_numbers = itertools.count(1)
        self._pending_destroys: deque[str] = deque()
        self.graph_events: set[str] = set()
        """The events that a graph records or waits for at each replay. They are never destroyed."""

    def stream_name(self, backend: Backend, handle: int, device: int = -1) -> str:
        """A stream's name, from its handle. Each device's default stream has the handle 0."""
        name = self._stream_names.get(handle)
        if name is not None:
            return name
        device = backend.current_device() if device < 0 else device
        if handle == 0 and device in self._default_names:
            return self._default_names[device]
        handle = backend.resolve_handle(handle)
        if handle == 0:
            name = f"default_stream_{device}" if device else "default_stream"
            self._default_names[device] = self.ensure_stream(name, device, backend.stream_kind(0))
            return name
        with self._naming_lock:
            if handle not in self._stream_names:
                kind = self._kinds[handle] = backend.stream_kind(handle)
                self._stream_names[handle] = self.ensure_stream(
                    f"stream{next(self._stream_numbers)}", device, kind
                )
            return self._stream_names[handle]

    def has_side_streams(self) -> bool:
        return bool(self._kinds)

    def ensure_stream(self, name: str, device: int, kind: str = "independent") -> str:
        """Emits `stream_create` the first time that a name is used, and returns the name."""
        if name not in self._stream_names:
            with self._naming_lock:
                if name not in self._stream_names:
                    self._emitter.emit_now(
                        {"op": "stream_create", "stream": name, "device": device, "kind": kind}
                    )
                    self._stream_names[name] = name
        return name

    def current_stream(self, backend: Backend, device: int = -1) -> str:
        device = backend.current_device() if device < 0 else device
        return self.stream_name(backend, backend.current_handle(device), device)

    def current_stream_in_callback(self, backend: Backend, device: int) -> str | Callable[[], str]:
        """The current stream's name, or a function that gives it once the callback has returned."""
        handle = backend.cached_current_handle(device)
        if handle is not None:
            return self.stream_name(backend, handle, device)
        stream = backend.api.current_stream(device)
        return lambda: self.stream_name(backend, backend.handle_of(stream), device)

    def current_stream_for(self, backend: Backend, tensor: torch.Tensor) -> str:
        return self.current_stream(backend, tensor.get_device())

    def new_event_name(self) -> str:
        return f"event{next(self._event_numbers)}"

    def destroy_event(self, event: str) -> None:
        """Emits `event_destroy` later, since another thread may still hold a wait on it."""
        self._pending_destroys.append(event)
        if len(self._pending_destroys) > _DESTROY_DELAY:
            oldest = self._pending_destroys.popleft()
            if oldest not in self.graph_events:
                self._emitter.emit_now({"op": "event_destroy", "event": oldest})

    def emit(self, op: str, **fields: object) -> None:
        """Emits a trace event with the current call stack, unless this thread is muted."""
        if not thread_state.muted:
            self._emitter.emit({"op": op, **fields, "site": _call_stack.user_frames()})

    def on_stream_created(self, handle: int) -> None:
        self._stream_names.pop(handle, None)

    def on_external_stream(self, backend: Backend, handle: int) -> None:
        """Another library creates and destroys streams unseen, and the driver reuses handles."""
        if handle in self._kinds and self._kinds[handle] != backend.stream_kind(handle):
            self.on_stream_created(handle)

    def on_event_deleted(self, handle: int) -> None:
        """Handles a deletion, which may repeat, and a creation, which implies a deletion."""
        event = self._event_names.pop(handle, None)
        if event is not None:
            self.destroy_event(event)

    def on_event_record(self, backend: Backend, event: int, stream: int) -> None:
        if not thread_state.muted:
            if event not in self._event_names:
                self._event_names[event] = self.new_event_name()
            self.emit(
                "event_record",
                event=self._event_names[event],
                stream=self.stream_name(backend, stream),
            )

    def on_event_wait(self, backend: Backend, event: int, stream: int) -> None:
        # An unknown event stands for work from before the trace, or from another process.
        if event in self._event_names:
            self.emit(
                "event_wait",
                event=self._event_names[event],
                stream=self.stream_name(backend, stream),
            )

    def on_event_complete(self, event: int) -> None:
        if event in self._event_names:
            self.emit("event_sync", event=self._event_names[event])

    def on_stream_complete(self, backend: Backend, stream: int, device: int = -1) -> None:
        if not thread_state.muted:
            name = self.stream_name(backend, stream, device)
            site = _call_stack.user_frames(_ENTRY_POINT_FRAMES)
            self._emitter.emit({"op": "stream_sync", "stream": name, "site": site})
