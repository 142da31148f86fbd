"""Learns the handles of torch_npu's streams without emptying its task queue.

Reading `Stream.npu_stream` waits for the queue with the GIL held, which the queue's thread may need
for a callback. It also takes the error of any operator that has failed, which is thrown only once.
"""

from __future__ import annotations

import threading
from typing import Any

from weir_torch._program_errors import through_task_queue
from weir_torch._trace.backend import Backend
from weir_torch._trace.timeline import muted


class _Probe(threading.local):
    answers: list[int] | None = None


class NpuBackend(Backend):
    def __init__(self, native: Any, tells_of_records: bool) -> None:
        super().__init__("npu", native, "_npu_getCurrentRawStreamNoWait")
        self.hides_records = not tells_of_records
        self._handles: dict[tuple[int, int], int] = {}
        """By device and stream id."""
        self._probe = _Probe()
        self._probe_events: list[object] = []
        """Kept for good, since an event's destructor would swallow the queue's error."""

    def has_started(self) -> bool:
        """Whether it may have read its settings already."""
        return not hasattr(self.api, "is_initialized") or bool(self.api.is_initialized())

    def current_handle(self, device: int) -> int:
        known = self.known_current_handle(device)
        return self.handle_of(self.api.current_stream(device)) if known is None else known

    def known_current_handle(self, device: int) -> int | None:
        """The getter that does not wait came with release 26.0."""
        ask = getattr(self._native, self._raw_stream, None)
        if ask is not None:
            return int(ask(device))
        return self._handles.get((device, self.api.current_stream(device).stream_id))

    def note_current(self, stream: Any) -> None:
        """Learns the handle of a stream that has just been made the current one."""
        if hasattr(stream, "stream_id"):
            device = stream.device_index
            self._handles[device, stream.stream_id] = self.current_handle(device)

    def handle_of(self, stream: Any) -> int:
        """It may raise the program's error, so it is not for a callback."""
        if not hasattr(stream, "stream_id"):
            return self._ask(stream)
        key = stream.device_index, stream.stream_id
        if key not in self._handles:
            self._handles[key] = self._ask(stream)
        return self._handles[key]

    def answers_probe(self, handle: int) -> bool:
        """Takes the stream of an event's record, if that record is the hook's own."""
        if self._probe.answers is None:
            return False
        self._probe.answers.append(handle)
        return True

    def _ask(self, stream: Any) -> int:
        """Records an event that nothing waits for, since that callback names the handle."""
        if not isinstance(stream, self.api.Stream):
            stream = self.own_stream(stream)
        answers: list[int] = []
        if hasattr(self.api.Event, "record"):
            self._probe.answers = answers
            try:
                with muted():
                    event = self.api.Event()
                    self._probe_events.append(event)
                    through_task_queue(lambda: event.record(stream))
            finally:
                self._probe.answers = None
        return answers[0] if answers else int(through_task_queue(lambda: stream.npu_stream))
