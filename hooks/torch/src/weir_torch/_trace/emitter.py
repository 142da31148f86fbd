"""Emits trace events in the order in which they take effect, and holds each thread's state."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator

from weir_torch import _call_stack
from weir_torch._channel import Channel, TraceEvent, not_modelled
from weir_torch._trace import gloo_threads

_MAX_WARNINGS = 1000


class _ThreadState(threading.local):
    has_mode = False
    """Whether the dispatch mode is on this thread's stack."""

    muted = False
    """Whether this thread's present calls are not the program's own, and so are not traced."""

    unobserved = False
    """Whether its present operators are traced, but hidden from the observers of values."""

    in_gloo_callback = False
    """Whether it is muted although it runs the program's code, whose work then needs a warning."""

    inner_events: list[TraceEvent] | None = None
    """Collects the events that fire inside an operator, so that its launch can go among them."""

    def __init__(self) -> None:
        self.muted = gloo_threads.is_current()


thread_state = _ThreadState()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Leaves a block's work and waits out of the trace, where a dump's waits would hide races."""
    before, thread_state.muted = thread_state.muted, True
    try:
        yield
    finally:
        thread_state.muted = before


class EventEmitter:
    """Routes each trace event to the running operator, a graph capture or the channel."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.graph_capture: Callable[[TraceEvent], bool] | None = None
        """During a graph capture, takes each event and returns whether it belongs to the graph."""
        self._order_lost = False
        self._warned: set[tuple[str, ...]] = set()

    def emit_now(self, event: TraceEvent | str) -> None:
        """Emits an event, or its line, that takes effect at once, such as `alloc` or `free`."""
        self.channel.add(event)

    def emit(self, event: TraceEvent) -> None:
        """Emits a launch, an access or a wait, unless an operator or a capture must hold it."""
        inner_events = thread_state.inner_events
        if inner_events is not None:
            inner_events.append(event)
        elif self.graph_capture is None or not self.graph_capture(event):
            self.channel.add(event)

    def report_lost_order(self) -> None:
        """Tells the sanitizer that a wait may be missing from the trace."""
        if not self._order_lost:
            self._order_lost = True
            self.emit_now({"op": "order_lost"})

    def not_modelled(self, message: str, per_call_site: bool = True) -> None:
        """Emits a `not-modelled` warning, once for each call site or once in all."""
        site = _call_stack.user_frames()
        key = (message, *site[:1]) if per_call_site else (message,)
        if key in self._warned or len(self._warned) > _MAX_WARNINGS:
            return
        self._warned.add(key)
        if len(self._warned) > _MAX_WARNINGS:
            message = f"more than {_MAX_WARNINGS:,} things are not checked; the rest are not listed"
            site = []
        self.emit_now(not_modelled(message) | {"site": site})
