"""Puts events into the order in which they take effect."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator

from weir_torch import _sites
from weir_torch._trace.channel import Channel, Event, not_modelled

_MOST_WARNINGS = 1000


class _ThisThread(threading.local):
    watched = False
    """Whether it was given the dispatch mode."""

    muted = False
    """Whether what it does now is not the program's own doing."""

    held: list[Event] | None = None
    """While an operator runs, the order that it makes, among which its launch is then placed."""


this_thread = _ThisThread()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Keeps a dump's waits out of the trace, where they would hide races."""
    before, this_thread.muted = this_thread.muted, True
    try:
        yield
    finally:
        this_thread.muted = before


class Timeline:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.capture: Callable[[Event], bool] | None = None
        """While a graph is captured, takes the events that belong to it."""
        self.lost_order = False
        """Whether a wait may be missing, after which no access is sure to race."""
        self._warned: set[tuple[str, ...]] = set()

    def state(self, event: Event | str) -> None:
        """Adds an event, or its line, that is about a lifetime and so is true at once."""
        self.channel.add(event)

    def enqueue(self, event: Event) -> None:
        """Adds work or order."""
        if self.lost_order:
            for access in event.get("reads", []) + event.get("writes", []):
                access["assumed"] = True
        held = this_thread.held
        if held is not None:
            held.append(event)
        elif self.capture is None or not self.capture(event):
            self.channel.add(event)

    def not_modelled(self, message: str, at_each_site: bool = True) -> None:
        site = _sites.here()
        key = (message, *site[:1]) if at_each_site else (message,)
        if key in self._warned or len(self._warned) > _MOST_WARNINGS:
            return
        self._warned.add(key)
        if len(self._warned) > _MOST_WARNINGS:
            message = (
                f"more than {_MOST_WARNINGS:,} things are not checked; the rest are not listed"
            )
            site = []
        self.state(not_modelled(message) | {"site": site})
