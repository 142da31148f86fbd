"""Says which streams the program cannot name, so that no fix asks it to."""

from __future__ import annotations

from weir_torch import _call_stack
from weir_torch._trace.backends import Backend
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.streams import StreamTracker

_LIBRARIES = ("torch.distributed.", "torch.nn.parallel.")
"""The packages that keep the streams that they create to themselves, as FSDP does."""


class StreamOwners:
    """Emits `stream_owner`. PyTorch's pool hands out each stream again, so its owner can change."""

    def __init__(self, emitter: EventEmitter, streams: StreamTracker) -> None:
        self._emitter = emitter
        self._streams = streams
        self._library_streams: dict[int, str] = {}
        """Their names, by handle."""

    def on_stream_created(self, backend: Backend, handle: int, device: int) -> None:
        creator = next(_call_stack.caller_frames(), None)
        if creator is not None and creator.f_globals.get("__name__", "").startswith(_LIBRARIES):
            self._library_streams[handle] = self._streams.stream_name(backend, handle, device)
            self._emit(self._library_streams[handle], "library")
        elif handle in self._library_streams:
            self._emit(self._library_streams.pop(handle), "program")

    def enter_callback(self, stream: str) -> None:
        self._emit(stream, "callback")

    def leave_callback(self, stream: str) -> None:
        self._emit(stream, "library" if stream in self._library_streams.values() else "program")

    def _emit(self, stream: str, owner: str) -> None:
        self._emitter.emit_now({"op": "stream_owner", "stream": stream, "owner": owner})
