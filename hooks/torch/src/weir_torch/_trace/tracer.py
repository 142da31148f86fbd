"""Holds the trace that is being made, and keeps its faults from the program."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from weir_torch import _process, _program_errors, _warnings
from weir_torch._patching import never_compiled
from weir_torch._signals import uninterrupted
from weir_torch._trace.channel import Channel
from weir_torch._trace.collectives import Collectives
from weir_torch._trace.graphs import Graphs
from weir_torch._trace.memory import Buffer, Memory
from weir_torch._trace.operators import Operators
from weir_torch._trace.order import Order
from weir_torch._trace.timeline import Timeline
from weir_torch._trace.views import Views


class Tracer:
    def __init__(self, channel: Channel) -> None:
        self.timeline = Timeline(channel)
        self.order = Order(self.timeline)
        self.memory = Memory(self.timeline, _storage_died)
        self.views = Views(self.timeline, self.order, self.memory)
        self.operators = Operators(self.timeline, self.order, self.memory, self.views)
        self.collectives = Collectives(self.order, self.memory, self.operators, self.views)
        self.graphs = Graphs(self.timeline, self.order, self.memory)
        self.saw_operators = False

    def lose_order(self, fault: Exception) -> None:
        consequence = "so races from here on are only warnings"
        self.timeline.lost_order |= not _program_errors.is_from_task_queue(fault)
        if _program_errors.is_from_signal_handler(fault):
            self.warn(f"a signal handler's exception interrupted Weir's hook, {consequence}")
        report(fault, consequence)

    def warn(self, message: str) -> None:
        self.timeline.not_modelled(message, at_each_site=False)
        self.timeline.channel.flush()


current: Tracer | None = None


def start(channel: Channel) -> None:
    global current
    current = Tracer(channel)
    _warnings.into_trace = current.warn


def stop(even_if_empty: bool) -> None:
    ended = _detach()
    if ended is not None:
        worked = ended.saw_operators and not _process.loads_data()
        ended.timeline.channel.close(even_if_empty or worked)


def abandon() -> None:
    ended = _detach()
    if ended is not None:
        ended.timeline.channel.abandon()


def _detach() -> Tracer | None:
    global current
    ended, current, _warnings.into_trace = current, None, None
    return ended


def entry(describe: Callable[..., None]) -> Callable[..., None]:
    """Makes a way in from PyTorch, which gives `describe` the tracer and raises no fault of it."""

    @functools.wraps(describe)
    @never_compiled
    @uninterrupted
    def entered(*args: Any, **kwargs: Any) -> None:
        tracer = current
        if tracer is None:
            return
        try:
            with torch._C.DisableTorchFunction():
                describe(tracer, *args, **kwargs)
        except Exception as fault:
            tracer.lose_order(fault)
        tracer.timeline.channel.flush()

    return entered


def report(fault: Exception, consequence: str) -> None:
    """Turns a fault of the hook into a warning, and raises what is the program's own."""
    if _program_errors.is_programs(fault):
        raise fault
    _warnings.warn(_warnings.of_fault(fault, consequence))


@entry
def mark_complete(tracer: Tracer) -> None:
    tracer.timeline.channel.mark_complete()


@entry
def _storage_died(tracer: Tracer, buffer: Buffer) -> None:
    if tracer.memory.by_name.get(buffer.name) is buffer:
        tracer.memory.release(buffer)
