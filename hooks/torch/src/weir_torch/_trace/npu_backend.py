"""Finds the handles of torch_npu's streams without draining its task queue.

Reading `Stream.npu_stream` waits for the queue while holding the GIL, which the queue's thread may
need for a callback. It also consumes the error of any failed operator, which is raised only once.
"""

from __future__ import annotations

import threading
from typing import Any

from weir_torch._program_errors import call_through_task_queue
from weir_torch._trace.backends import Backend
from weir_torch._trace.emitter import muted


class _HandleProbe(threading.local):
    """Collects the stream handles that callbacks report while this thread runs a probe."""

    handles: list[int] | None = None


class NpuBackend(Backend):
    """The Ascend backend, which caches each stream's handle."""

    def __init__(self, native: Any, has_record_callbacks: bool) -> None:
        super().__init__("npu", native, "_npu_getCurrentRawStreamNoWait")
        self.records_streams_silently = not has_record_callbacks
        self._handles: dict[tuple[int, int], int] = {}
        """Keyed by device and stream id."""
        self._probe = _HandleProbe()
        self._probe_events: list[object] = []
        """Never released, since an event's destructor would swallow the queue's error."""

    def has_started(self) -> bool:
        """Whether torch_npu may already have read its environment variables."""
        return not hasattr(self.api, "is_initialized") or bool(self.api.is_initialized())

    def current_handle(self, device: int) -> int:
        known = self.cached_current_handle(device)
        return self.handle_of(self.api.current_stream(device)) if known is None else known

    def cached_current_handle(self, device: int) -> int | None:
        """Uses the getter that does not wait, from release 26.0, or else the cache."""
        getter = getattr(self._native, self._raw_stream_getter, None)
        if getter is not None:
            return int(getter(device))
        return self._handles.get((device, self.api.current_stream(device).stream_id))

    def remember_current(self, stream: Any) -> None:
        """Caches the handle of a stream that has just become the current one."""
        if hasattr(stream, "stream_id"):
            device = stream.device_index
            self._handles[device, stream.stream_id] = self.current_handle(device)

    def handle_of(self, stream: Any) -> int:
        """May raise an error of the program's, so a callback must not call it."""
        if not hasattr(stream, "stream_id"):
            return self._probe_handle(stream)
        key = stream.device_index, stream.stream_id
        if key not in self._handles:
            self._handles[key] = self._probe_handle(stream)
        return self._handles[key]

    def consume_probe(self, handle: int) -> bool:
        """Takes the stream handle from an event record, and returns True, if a probe caused it."""
        if self._probe.handles is None:
            return False
        self._probe.handles.append(handle)
        return True

    def _probe_handle(self, stream: Any) -> int:
        """Records an event that nothing waits for, since that callback reports the handle."""
        if not isinstance(stream, self.api.Stream):
            stream = self.to_backend_stream(stream)
        handles: list[int] = []
        if hasattr(self.api.Event, "record"):
            self._probe.handles = handles
            try:
                with muted():
                    event = self.api.Event()
                    self._probe_events.append(event)
                    call_through_task_queue(lambda: event.record(stream))
            finally:
                self._probe.handles = None
        return handles[0] if handles else int(call_through_task_queue(lambda: stream.npu_stream))
