"""Holds the current trace, and keeps the hook's own exceptions from reaching the program."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from weir_torch import _process, _program_errors, _warnings
from weir_torch._channel import Channel
from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals
from weir_torch._trace.buffer_records import TrackedBuffer
from weir_torch._trace.buffers import BufferTracker
from weir_torch._trace.collectives import CollectiveTracer
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.graphs import GraphTracer
from weir_torch._trace.operators import OperatorTracer
from weir_torch._trace.stream_owners import StreamOwners
from weir_torch._trace.streams import StreamTracker
from weir_torch._trace.temporaries import TemporaryTracer
from weir_torch._trace.tensor_names import TensorNamer
from weir_torch._trace.undispatched import UndispatchedTracer


class Tracer:
    """The state of one trace: the trackers and tracers that share its emitter."""

    def __init__(self, channel: Channel) -> None:
        self.emitter = EventEmitter(channel)
        self.streams = StreamTracker(self.emitter)
        self.buffers = BufferTracker(self.emitter, _on_storage_finalized)
        self.undispatched = UndispatchedTracer(self.emitter, self.streams, self.buffers)
        self.operators = OperatorTracer(self.emitter, self.streams, self.buffers, self.undispatched)
        self.collectives = CollectiveTracer(
            self.emitter, self.streams, self.buffers, self.operators, self.undispatched
        )
        self.stream_owners = StreamOwners(self.emitter, self.streams)
        self.names = TensorNamer(self.emitter, self.buffers)
        self.buffers.on_shared = self.names.label
        self.graphs = GraphTracer(self.emitter, self.streams, self.buffers)
        self.temporaries = TemporaryTracer(self.streams)
        self.saw_operators = False

    def handle_failure(self, failure: Exception) -> None:
        """Handles an exception that may have cost the trace a wait."""
        consequence = "so races from here on are only warnings"
        if not _program_errors.is_from_task_queue(failure):
            self.emitter.report_lost_order()
        if _program_errors.is_from_signal_handler(failure):
            self.warn(f"a signal handler's exception interrupted Weir's hook, {consequence}")
        report_failure(failure, consequence)

    def warn(self, message: str) -> None:
        self.emitter.not_modelled(message, per_call_site=False)
        self.emitter.channel.flush()


current: Tracer | None = None


def start(channel: Channel) -> None:
    global current
    current = Tracer(channel)
    _warnings.trace_sink, _warnings.trace_channel = current.warn, channel


def stop(even_if_empty: bool) -> None:
    ended = _detach()
    if ended is not None:
        ran_operators = ended.saw_operators and not _process.is_dataloader_worker()
        ended.emitter.channel.close(even_if_empty or ran_operators)


def abandon() -> None:
    ended = _detach()
    if ended is not None:
        ended.emitter.channel.abandon()


def _detach() -> Tracer | None:
    global current
    ended, current = current, None
    _warnings.trace_sink = _warnings.trace_channel = None
    return ended


def entry_point(handler: Callable[..., None]) -> Callable[..., None]:
    """Wraps a handler for PyTorch to call.

    The wrapper passes the current tracer as the first argument, turns an exception from the hook
    into a warning, and flushes the trace. It does nothing while no trace is open.
    """

    @functools.wraps(handler)
    @never_compiled
    @defers_signals
    def guarded_call(*args: Any, **kwargs: Any) -> None:
        tracer = current
        if tracer is None:
            return
        try:
            with torch._C.DisableTorchFunction():
                handler(tracer, *args, **kwargs)
        except Exception as failure:
            tracer.handle_failure(failure)
        tracer.emitter.channel.flush()

    return guarded_call


def report_failure(failure: Exception, consequence: str) -> None:
    """Turns an exception from the hook into a warning, and re-raises one that is the program's."""
    if _program_errors.belongs_to_program(failure):
        raise failure
    _warnings.warn(_warnings.format_failure(failure, consequence))


@entry_point
def mark_complete(tracer: Tracer) -> None:
    tracer.emitter.channel.mark_complete()


@entry_point
def _on_storage_finalized(tracer: Tracer, buffer: TrackedBuffer) -> None:
    if tracer.buffers.by_name.get(buffer.name) is buffer:
        tracer.buffers.release(buffer)
