"""Keeps what a graph captures, and describes it at each replay."""

from __future__ import annotations

import itertools
import weakref
from dataclasses import dataclass, field

from weir_torch import _sites
from weir_torch._trace.backend import Backend
from weir_torch._trace.channel import Event
from weir_torch._trace.memory import Buffer, Memory
from weir_torch._trace.order import Order
from weir_torch._trace.timeline import Timeline

_REMEMBERED_RELEASES = 60_000
"""The sanitizer knows a freed buffer's name for a little longer than this."""

_GRAPH_TREES = ("torch._inductor.cudagraph_trees", "torch_npu.npu._graph_tree")
"""These free the inputs of their graphs on purpose, within a pool that they keep."""


@dataclass(eq=False)
class _Capture:
    number: int
    origin: str
    device: int
    by_compiler: bool
    steps: list[Event] = field(default_factory=list)
    buffers: dict[str, Buffer] = field(default_factory=dict)
    streams: set[str] = field(default_factory=set)
    events: set[str] = field(default_factory=set)


class Graphs:
    def __init__(self, timeline: Timeline, order: Order, memory: Memory) -> None:
        self._timeline = timeline
        self._order = order
        self._memory = memory
        self._numbers = itertools.count(1)
        self._open: list[_Capture] = []
        self._graphs: weakref.WeakKeyDictionary[object, _Capture] = weakref.WeakKeyDictionary()

    def begin(self, backend: Backend, graph: object) -> None:
        origin = self._order.current(backend)
        by_compiler = any(f.f_globals.get("__name__") in _GRAPH_TREES for f in _sites.callers())
        capture = _Capture(next(self._numbers), origin, backend.current_device(), by_compiler)
        capture.streams.add(origin)
        self._graphs[graph] = capture
        self._open.append(capture)
        self._memory.has_graphs = True
        self._timeline.capture = self._take

    def end(self, graph: object) -> None:
        self._open = [each for each in self._open if each is not self._graphs.get(graph)]
        if not self._open:
            self._timeline.capture = None

    def replay(self, backend: Backend, graph: object) -> None:
        capture = self._graphs.get(graph)
        if capture is None:
            self._timeline.not_modelled("this graph was captured before the trace began")
            return
        site = _sites.here()
        stream = self._order.current(backend, capture.device)
        # The driver runs one replay of a graph at a time, whatever their streams.
        turn = f"graph{capture.number}"
        if turn in self._order.kept:
            self._timeline.enqueue({"op": "event_wait", "event": turn, "stream": stream})
        for step in capture.steps:
            event = step | {"stream": self._stream_for(capture, step["stream"], stream)}
            event["site"] = step["site"][:1] + site if len(capture.streams) > 1 else site
            for side in ("reads", "writes"):
                if side in step:
                    event[side] = self._still_there(capture, step[side])
            self._timeline.enqueue(event)
        self._timeline.enqueue({"op": "event_record", "event": turn, "stream": stream})
        self._order.kept.add(turn)

    def _stream_for(self, capture: _Capture, captured: str, current: str) -> str:
        if captured == capture.origin:
            return current
        return self._order.named(f"graph{capture.number}_{captured}", capture.device)

    def _still_there(self, capture: _Capture, accesses: list[Event]) -> list[Event]:
        """A graph's own temporaries stay in its pool; anything else that was freed is told once."""
        found = []
        for access in accesses:
            buffer = capture.buffers.get(access["buffer"])
            if buffer is None:
                continue
            if not buffer.freed_as:
                found.append(access)
                continue
            del capture.buffers[buffer.name]
            if not buffer.in_graph and not capture.by_compiler:
                if self._memory.releases - buffer.freed_as >= _REMEMBERED_RELEASES:
                    self._memory.restate_release(buffer)
                found.append(access | {"assumed": True})
        return found

    def _take(self, event: Event) -> bool:
        if event["op"] not in ("launch", "event_record", "event_wait"):
            return False
        for capture in self._open:
            if event["op"] == "event_wait" and event["event"] in capture.events:
                capture.streams.add(event["stream"])
            if event["stream"] in capture.streams:
                self._keep(capture, event)
                return True
        return False

    def _keep(self, capture: _Capture, event: Event) -> None:
        if event["op"] == "launch":
            event["name"] += f" in graph {capture.number}"
            for access in event.get("reads", []) + event.get("writes", []):
                buffer = self._memory.by_name.get(access["buffer"])
                if buffer is not None:
                    capture.buffers[buffer.name] = buffer
        else:
            self._order.kept.add(event["event"])
            if event["op"] == "event_record":
                capture.events.add(event["event"])
        capture.steps.append({"site": []} | event)
