"""Holds the trace that is being made, and keeps its faults from the program."""

from __future__ import annotations

import functools
import os
import traceback
from collections.abc import Callable
from typing import Any

import torch

from weir_torch import _process
from weir_torch._patching import never_compiled
from weir_torch._trace.channel import Channel, FileChannel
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
        self.timeline.lost_order = True
        report(fault, "so races from here on are only warnings")


current: Tracer | None = None


def start(channel: Channel) -> None:
    global current
    current = Tracer(channel)


def stop() -> None:
    global current
    ended, current = current, None
    if ended is not None:
        channel = ended.timeline.channel
        worked = ended.saw_operators and not _process.loads_data()
        channel.close(even_if_empty=worked or isinstance(channel, FileChannel))


def abandon() -> None:
    global current
    ended, current = current, None
    if ended is not None:
        ended.timeline.channel.abandon()


def entry(describe: Callable[..., None]) -> Callable[..., None]:
    """Makes a way in from PyTorch, which gives `describe` the tracer and never raises."""

    @functools.wraps(describe)
    @never_compiled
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
    """Turns a fault of the hook into a warning, since what it was describing is lost."""
    place = traceback.extract_tb(fault.__traceback__)[-1]
    first_line = str(fault).partition("\n")[0]
    warn(
        f"Weir's hook failed at {os.path.basename(place.filename)}:{place.lineno} "
        f"({type(fault).__name__}: {first_line:.200}), {consequence}"
    )


def warn(message: str) -> None:
    tracer = current
    if tracer is None:
        _process.say(message)
    else:
        tracer.timeline.not_modelled(message, at_each_site=False)
        tracer.timeline.channel.flush()


@entry
def _storage_died(tracer: Tracer, buffer: Buffer) -> None:
    if tracer.memory.by_name.get(buffer.name) is buffer:
        tracer.memory.release(buffer)
