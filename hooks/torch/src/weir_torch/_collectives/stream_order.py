"""Follows which collectives each stream of a device is behind.

That gives a call's `after`, and tells which calls the host waits for when it synchronizes.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from types import FrameType

import torch

from weir_torch._collectives.waits import Wait, WaitTable
from weir_torch._trace import backends
from weir_torch._trace.backends import Backend

Stream = tuple[int, int]
"""A handle and, for the default streams, which all have the handle 0, a device."""


@dataclass(slots=True, eq=False)
class Launch:
    """Calls that a device runs as a unit: one call, or a coalesced batch."""

    queue: Hashable
    """What runs its launches in order: a communicator, or its connection to one peer."""
    device: int
    caller: Stream | None
    after: list[int]
    calls: list[int] = field(default_factory=list)
    has_own_stream: bool = False


Frontier = dict[Hashable, Launch]
"""The latest launch of each queue that a stream or an event is behind. It is never modified."""


class _ThreadState(threading.local):
    launching: Launch | None = None


class StreamOrder:
    """Its `on_...` methods receive the device's callbacks."""

    def __init__(self, waits: WaitTable) -> None:
        self._waits = waits
        self._streams: dict[Stream, Frontier] = {}
        self._events: dict[int, Frontier] = {}
        self._latest: Frontier = {}
        self._thread = _ThreadState()

    def prepare(self, queue: Hashable, tensor: torch.Tensor) -> Launch:
        """A launch from the current stream of the tensor's device."""
        return self.prepare_on(queue, backends.for_tensor(tensor), tensor.get_device())

    def prepare_on(self, queue: Hashable, backend: Backend | None, device: int) -> Launch:
        caller = None
        if backend is not None:
            device = backend.current_device() if device < 0 else device
            handle = backend.current_handle(device)
            caller = (handle, -1 if handle else device)
        earlier = list(self._streams.get(caller, {}).values()) if caller else []
        if queue in self._latest:
            earlier.append(self._latest[queue])
        return Launch(queue, device, caller, _calls_of(earlier))

    def begin(self, launch: Launch) -> None:
        self._thread.launching = launch

    def end(self, launch: Launch, is_synchronous: bool) -> None:
        self._thread.launching = None
        if launch.calls:
            self._latest[launch.queue] = launch
            if is_synchronous and launch.caller and not launch.has_own_stream:
                self._streams[launch.caller] = {launch.queue: launch}

    def join_caller(self, launches: Iterable[Launch]) -> None:
        """Puts the caller's stream behind the launches, as the replay of their graph does."""
        for each in launches:
            if each.caller is not None:
                frontier = self._streams.get(each.caller, {})
                self._streams[each.caller] = _merged(frontier, {each.queue: each})

    def on_event_record(self, backend: Backend, event: int, stream: int) -> None:
        frontier = self._streams.get(_key(backend, stream)) if self._streams else None
        if frontier:
            self._events[event] = frontier
        else:
            self._events.pop(event, None)

    def on_event_wait(self, backend: Backend, event: int, stream: int) -> None:
        launch = self._thread.launching
        if launch is not None and launch.caller != (key := _key(backend, stream)):
            # The library makes its own stream wait for the caller's, and then enqueues the call.
            launch.has_own_stream = True
            self._streams[key] = {launch.queue: launch}
        elif event in self._events:
            key = _key(backend, stream)
            self._streams[key] = _merged(self._streams.get(key, {}), self._events[event])

    def on_event_deleted(self, event: int) -> None:
        self._events.pop(event, None)

    def on_event_sync(self, event: int) -> None:
        self._host_waits_for(self._events.get(event, {}).values())

    def on_stream_sync(self, backend: Backend, stream: int) -> None:
        if self._streams:
            self._host_waits_for(self._streams.get(_key(backend, stream), {}).values())

    def on_device_sync(self, backend: Backend) -> None:
        if self._latest:
            device = backend.current_device()
            self._host_waits_for(e for e in list(self._latest.values()) if e.device == device)

    def _host_waits_for(self, launches: Iterable[Launch]) -> None:
        """PyTorch fires the callback before it synchronizes, and none afterwards."""
        calls = _calls_of(launches)
        caller = _synchronizing_frame() if calls else None
        if caller is None:
            self._waits.end_positional(threading.get_ident())
        else:
            self._waits.begin_at(caller, Wait(calls))


def _key(backend: Backend, handle: int) -> Stream:
    return handle, -1 if handle else backend.current_device()


def _calls_of(launches: Iterable[Launch]) -> list[int]:
    return sorted({call for launch in launches for call in launch.calls})


def _merged(first: Frontier, second: Frontier) -> Frontier:
    later = {
        queue: launch
        for queue, launch in second.items()
        if queue not in first or launch.calls > first[queue].calls
    }
    return first | later if later else first


def _synchronizing_frame() -> FrameType | None:
    """The frame whose native call fired the callback."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "fire_callbacks":
        frame = frame.f_back
    return frame and frame.f_back
