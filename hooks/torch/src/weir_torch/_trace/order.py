"""Names streams and events, and describes the order between them."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Callable

import torch

from weir_torch import _sites
from weir_torch._trace.backend import Backend
from weir_torch._trace.timeline import Timeline, this_thread

_DESTROYED_LATER = 256


class Order:
    """A handle may be reused, so each stream and event gets a name that is not."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._naming = threading.RLock()
        self._streams: dict[object, str] = {}
        self._events: dict[int, str] = {}
        self._stream_numbers = itertools.count(1)
        self._event_numbers = itertools.count(1)
        self._deleted: deque[str] = deque()
        self.kept: set[str] = set()
        """The events that a graph records or waits for at each replay."""

    def stream(self, backend: Backend, handle: int, device: int = -1) -> str:
        """A stream's name. Each device's default stream has the handle 0."""
        name = self._streams.get(handle)
        if name is not None:
            return name
        device = backend.current_device() if device < 0 else device
        if handle == 0:
            return self.named(f"default_stream_{device}" if device else "default_stream", device)
        with self._naming:
            if handle not in self._streams:
                self._streams[handle] = self.named(f"stream{next(self._stream_numbers)}", device)
            return self._streams[handle]

    def named(self, name: str, device: int, kind: str = "independent") -> str:
        """The stream of this name, which is made at its first use."""
        if name not in self._streams:
            with self._naming:
                if name not in self._streams:
                    self._timeline.state(
                        {"op": "stream_create", "stream": name, "device": device, "kind": kind}
                    )
                    self._streams[name] = name
        return name

    def current(self, backend: Backend, device: int = -1) -> str:
        device = backend.current_device() if device < 0 else device
        return self.stream(backend, backend.current_handle(device), device)

    def current_in_callback(self, backend: Backend) -> str | Callable[[], str]:
        """Its name, or what gives that once the callback is over."""
        device = backend.current_device()
        handle = backend.known_current_handle(device)
        if handle is not None:
            return self.stream(backend, handle, device)
        stream = backend.api.current_stream(device)
        return lambda: self.stream(backend, backend.handle_of(stream), device)

    def current_for(self, backend: Backend, tensor: torch.Tensor) -> str:
        return self.current(backend, tensor.get_device())

    def new_event(self) -> str:
        return f"event{next(self._event_numbers)}"

    def destroy(self, event: str) -> None:
        """It is put off, since an operator on another thread may hold a wait that names it."""
        self._deleted.append(event)
        if len(self._deleted) > _DESTROYED_LATER:
            oldest = self._deleted.popleft()
            if oldest not in self.kept:
                self._timeline.state({"op": "event_destroy", "event": oldest})

    def tell(self, op: str, **fields: object) -> None:
        if not this_thread.muted:
            self._timeline.enqueue({"op": op, **fields, "site": _sites.here()})

    def stream_created(self, handle: int) -> None:
        self._streams.pop(handle, None)

    def event_ended(self, handle: int) -> None:
        """For a deletion, which may repeat, and for a creation, which implies one."""
        event = self._events.pop(handle, None)
        if event is not None:
            self.destroy(event)

    def recorded(self, backend: Backend, event: int, stream: int) -> None:
        if not this_thread.muted:
            if event not in self._events:
                self._events[event] = self.new_event()
            self.tell(
                "event_record", event=self._events[event], stream=self.stream(backend, stream)
            )

    def awaited(self, backend: Backend, event: int, stream: int) -> None:
        # One that is not known stands for work from before the trace, or from another process.
        if event in self._events:
            self.tell("event_wait", event=self._events[event], stream=self.stream(backend, stream))

    def event_complete(self, event: int) -> None:
        if event in self._events:
            self.tell("event_sync", event=self._events[event])

    def stream_complete(self, backend: Backend, stream: int, device: int = -1) -> None:
        if not this_thread.muted:
            self.tell("stream_sync", stream=self.stream(backend, stream, device))
