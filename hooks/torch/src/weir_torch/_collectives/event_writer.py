"""Writes a rank's events, and keeps a `stall` from outlasting the state that it describes."""

from __future__ import annotations

import threading

from weir_torch._channel import Channel, TraceEvent


class EventWriter:
    """Sends each event before it returns, since the backend may hang or abort next."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.lock = threading.RLock()
        """Held while a call is numbered and written, so that the trace lists calls in order."""
        self.version = 0
        """Changes whenever a thread enters a call or leaves a wait."""
        self.stalled = False

    def write(self, event: TraceEvent) -> None:
        self._channel.send_now(event)

    def write_stall(self, threads: list[TraceEvent], version: int) -> None:
        """Writes nothing if a thread has moved on since `version`, when they were sampled."""
        with self.lock:
            # The flag goes first, so a concurrent `resume` either sees it or is seen in `version`.
            was_stalled, self.stalled = self.stalled, True
            if version == self.version:
                self.write({"op": "stall", "threads": threads})
            else:
                self.stalled = was_stalled

    def resume(self) -> None:
        """Takes no lock unless the rank has stalled, since a device's callbacks call it."""
        self.version += 1
        if self.stalled:
            with self.lock:
                if self.stalled:
                    self.stalled = False
                    self.write({"op": "resume"})
