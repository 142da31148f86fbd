"""Numbers the calls of a rank, and writes each before the backend gets it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from weir_torch import _call_stack, _program_errors, _warnings
from weir_torch._channel import Channel, TraceEvent
from weir_torch._collectives.communicators import Communicator
from weir_torch._collectives.event_writer import EventWriter
from weir_torch._collectives.groups import GroupRegistry
from weir_torch._collectives.operations import Operation
from weir_torch._collectives.stream_order import Launch, StreamOrder
from weir_torch._collectives.waits import Wait, WaitTable
from weir_torch._collectives.watchdog import Watchdog, thread_name

_MAX_MESSAGE_LENGTH = 500


@dataclass(slots=True, eq=False)
class Call:
    """A call that has been entered."""

    number: int
    seq: int
    communicator: Communicator
    blocks_host: bool
    """Whether a wait for it always blocks the thread, and not just a stream."""
    lacks_source: bool
    may_time_out: bool
    has_failed: bool = False


def wait_on(calls: Sequence[Call], is_timed: bool = False) -> Wait:
    return Wait([each.number for each in calls], is_timed, any(each.may_time_out for each in calls))


@dataclass(slots=True, eq=False)
class Scope:
    """Collects the calls that one of PyTorch's functions makes, to link them to its result."""

    arguments: Sequence[Any] = ()
    calls: list[Call] = field(default_factory=list)
    wait: Wait | None = None
    """The function's wait, if it returns only when the calls that it makes have completed."""


@dataclass(slots=True, eq=False)
class Batch:
    """The calls between the start and the end of coalescing, which share a launch and a Work."""

    calls: list[Call] = field(default_factory=list)
    launches: dict[Communicator, Launch] = field(default_factory=dict)


@dataclass(slots=True)
class CapturedCall:
    communicator: Communicator
    operation: Operation
    unit: object
    """The same object for the calls of one batch."""
    site: list[str]


@dataclass(slots=True)
class Capture:
    """A graph that is being captured."""

    is_on_current_stream: Callable[[], bool]
    calls: list[CapturedCall] = field(default_factory=list)


class _ThreadState(threading.local):
    scope: Scope | None = None
    batch: Batch | None = None
    callback_site: list[str] | None = None
    """Where the running callback was chained, for one that has none of the user's frames."""


class CollectiveRecorder:
    """The state of one trace's collectives."""

    def __init__(self, channel: Channel, started_late: bool) -> None:
        self.started_late = started_late
        self.writer = EventWriter(channel)
        self.groups = GroupRegistry(self.writer)
        self.waits = WaitTable(self.writer)
        self.streams = StreamOrder(self.waits)
        self.watchdog = Watchdog(self.writer, self.waits, _report_watchdog_failure)
        self.thread = _ThreadState()
        self.handles: weakref.WeakKeyDictionary[object, list[Call]] = weakref.WeakKeyDictionary()
        """Keyed by a Work, a future, or the storage of a functional collective's result."""
        self.buckets: dict[int, list[Call]] = {}
        """For each running backward pass, the calls that DDP will wait for at its end."""
        self.capture: Capture | None = None
        self.graphs: weakref.WeakKeyDictionary[object, list[CapturedCall]] = (
            weakref.WeakKeyDictionary()
        )
        self.last_number = 0

    def site(self) -> list[str]:
        chained_at = self.thread.callback_site
        if chained_at is not None and not _call_stack.has_user_frames():
            return chained_at
        return _call_stack.user_first_frames()

    def enter(
        self,
        communicator: Communicator,
        operation: Operation,
        after: Sequence[int] = (),
        site: list[str] | None = None,
    ) -> Call:
        fields: TraceEvent = {"kind": operation.kind, "name": operation.name, **operation.fields}
        if operation.peer is not None:
            fields["peer"] = communicator.members[operation.peer]
        if operation.tag and not communicator.runs_on_streams:  # NCCL ignores tags
            fields["tag"] = operation.tag
        if after:
            fields["after"] = after
        fields |= {"thread": thread_name(threading.get_ident()), "site": site or self.site()}
        is_numbered = not operation.is_point_to_point and operation.kind != "create-group"
        with self.writer.lock:
            self.writer.resume()
            number = self.last_number = self.last_number + 1
            event = {"op": "collective_enter", "call": number, "group": communicator.id}
            seq = communicator.next_seq if is_numbered else 0
            if is_numbered:
                communicator.next_seq += 1
                communicator.last_collective = number
                event["seq"] = seq
            self.writer.write(event | fields)
        blocks_host = communicator.waits_on_host or operation.kind == "barrier"
        lacks_source = operation.kind == "receive" and operation.peer is None
        may_time_out = operation.is_timed or communicator.has_short_timeout
        return Call(number, seq, communicator, blocks_host, lacks_source, may_time_out)

    def fail(self, call: Call, error: BaseException, rejected: bool = False) -> None:
        if call.has_failed or is_interruption(error):
            return
        call.has_failed = True
        message = f"{type(error).__name__}: {error}".partition("\n")[0][:_MAX_MESSAGE_LENGTH]
        event: TraceEvent = {"op": "collective_fail", "call": call.number, "message": message}
        with self.writer.lock:
            communicator = call.communicator
            if rejected and call.seq in (0, communicator.next_seq - 1):
                event["rejected"] = True
                if call.seq:
                    communicator.next_seq, communicator.last_collective = call.seq, None
            if communicator.is_open or communicator.is_destroyed:
                self.writer.write(event)

    def handle_failure(self, failure: Exception) -> None:
        """Handles an exception of the hook's, which may have cost the trace a call."""
        self.groups.leave(self.groups.open, "lost")
        if _program_errors.belongs_to_program(failure):
            _warnings.warn("an exception interrupted Weir's hook, so collectives are not matched")
            raise failure
        _warnings.warn(_warnings.format_failure(failure, "so collectives are not matched"))


def is_interruption(error: BaseException) -> bool:
    """Whether it comes from Ctrl-C or another signal, and is not the call's own failure."""
    return not isinstance(error, Exception) or _program_errors.is_from_signal_handler(error)


def _report_watchdog_failure(failure: Exception) -> None:
    consequence = "so a deadlock is reported only when the job ends"
    _warnings.warn_at(_warnings.format_failure(failure, consequence), [])


current: CollectiveRecorder | None = None
