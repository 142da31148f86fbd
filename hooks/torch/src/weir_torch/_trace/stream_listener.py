"""The interface through which code outside the tracer follows a device's streams."""

from __future__ import annotations

from typing import Protocol

from weir_torch._trace.backends import Backend


class StreamListener(Protocol):
    """Receives the native handles of each record, wait and sync, even on a thread that is muted."""

    def on_event_record(self, backend: Backend, event: int, stream: int) -> None: ...

    def on_event_wait(self, backend: Backend, event: int, stream: int) -> None: ...

    def on_event_deleted(self, event: int) -> None: ...

    def on_event_sync(self, event: int) -> None: ...

    def on_stream_sync(self, backend: Backend, stream: int) -> None: ...

    def on_device_sync(self, backend: Backend) -> None: ...
