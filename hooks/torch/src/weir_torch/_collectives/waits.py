"""Knows which threads are waiting for collectives. A wait is listed only if it is certain."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Protocol

from weir_torch import _call_stack
from weir_torch._collectives.event_writer import EventWriter

Position = list[tuple[int, int]]
"""The code and the instruction of each frame of a stack. It keeps no frame, and so no tensor."""


@dataclass(slots=True, eq=False)
class Wait:
    calls: Sequence[int]
    """The calls that must all complete before the thread goes on."""
    is_timed: bool = False
    may_time_out: bool = False
    """Whether a call or its group has a short timeout, which would raise an error."""
    position: Position | None = None
    """For a wait whose end is not reported: it holds while the thread's stack is at this place."""
    since: float = field(default_factory=time.monotonic)
    in_backward: bool = field(default_factory=_call_stack.in_backward)

    def extend(self, other: Wait) -> None:
        self.may_time_out |= other.may_time_out
        self.since, self.calls = other.since, [*self.calls, *other.calls]


class PendingCallback(Protocol):
    """A function that will run, and may make collectives, when some calls have completed."""

    calls: Sequence[int]
    site: list[str]


def position_of(frame: FrameType | None) -> Position:
    position = []
    while frame is not None:
        position.append((id(frame.f_code), frame.f_lasti))
        frame = frame.f_back
    return position


class WaitTable:
    """Each thread changes only its own entries. The watchdog reads them all."""

    def __init__(self, writer: EventWriter) -> None:
        self._writer = writer
        self.bracketed: dict[int, Wait] = {}
        """By thread, the waits whose end is reported."""
        self.positional: dict[int, Wait] = {}
        self._callbacks: weakref.WeakSet[PendingCallback] = weakref.WeakSet()

    def begin(self, wait: Wait) -> Wait | None:
        """Returns the wait that this one is nested in, for `end`."""
        thread = threading.get_ident()
        outer, self.bracketed[thread] = self.bracketed.get(thread), wait
        return outer

    def end(self, outer: Wait | None) -> None:
        if outer is None:
            self.bracketed.pop(threading.get_ident(), None)
        else:
            self.bracketed[threading.get_ident()] = outer
        self._writer.resume()

    def begin_at(self, frame: FrameType | None, wait: Wait) -> None:
        """Starts a wait inside the native function that `frame` has called."""
        wait.position = position_of(frame)
        self.positional[threading.get_ident()] = wait
        self._writer.resume()

    def end_positional(self, thread: int) -> None:
        if self.positional.pop(thread, None) is not None:
            self._writer.resume()

    def end_backward(self) -> bool:
        """Ends the waits that an exception has cut short, and returns whether there were any."""
        threads = [thread for thread, wait in self.positional.copy().items() if wait.in_backward]
        for thread in threads:
            self.end_positional(thread)
        return bool(threads)

    def add_callback(self, callback: PendingCallback) -> None:
        with self._writer.lock:
            self._callbacks.add(callback)

    def remove_callback(self, callback: PendingCallback) -> None:
        with self._writer.lock:
            self._callbacks.discard(callback)
            self._writer.resume()

    def pending_callbacks(self) -> list[PendingCallback]:
        with self._writer.lock:
            return list(self._callbacks)

    def longest_seconds(self) -> float:
        now = time.monotonic()
        waits = [*self.bracketed.copy().values(), *self.positional.copy().values()]
        return max((now - each.since for each in waits if each.calls), default=0)

    def current(self, frames: dict[int, FrameType]) -> dict[int, Wait]:
        """Each thread's wait, given the top frames. It drops the waits that have ended unseen."""
        waits = {}
        for thread, wait in self.positional.copy().items():
            if wait.position == position_of(frames.get(thread)):
                waits[thread] = wait
            elif self.positional.get(thread) is wait:
                self.positional.pop(thread, None)
        return waits | {thread: w for thread, w in self.bracketed.copy().items() if w.calls}
