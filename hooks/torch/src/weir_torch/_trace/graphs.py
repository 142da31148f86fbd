"""Stores the trace events that a device graph captures, and emits them at each replay."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from weir_torch import _call_stack, _shake
from weir_torch._channel import TraceEvent
from weir_torch._trace.backends import Backend
from weir_torch._trace.buffers import BufferTracker
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.pools import PrivatePool
from weir_torch._trace.streams import StreamTracker

_GRAPH_TREES = ("torch._inductor.cudagraph_trees", "torch_npu.npu._graph_tree")
"""Compiler modules that free their graphs' inputs on purpose, within a pool that they keep."""

_ACCESS_FIELDS = {"launch": ("reads", "writes"), "collective": ("inputs", "outputs")}


@dataclass(eq=False)
class _CapturedGraph:
    """The trace events of one graph, and the buffers, streams and events that they name."""

    number: int
    capture_stream: str
    device: int
    by_compiler: bool
    pool: PrivatePool
    trace_events: list[TraceEvent] = field(default_factory=list)
    buffers: set[str] = field(default_factory=set)
    streams: set[str] = field(default_factory=set)
    recorded_events: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return f"graph{self.number}"


class GraphTracer:
    """Diverts trace events during a capture, and repeats them on the stream of each replay."""

    def __init__(
        self, emitter: EventEmitter, streams: StreamTracker, buffers: BufferTracker
    ) -> None:
        self._emitter = emitter
        self._streams = streams
        self._buffers = buffers
        self._numbers = itertools.count(1)
        self._capturing: list[_CapturedGraph] = []
        self._graphs: weakref.WeakKeyDictionary[object, _CapturedGraph] = (
            weakref.WeakKeyDictionary()
        )

    def begin_capture(self, backend: Backend, graph: object, pool_id: Sequence[int] | None) -> None:
        capture_stream = self._streams.current_stream(backend)
        by_compiler = any(
            f.f_globals.get("__name__") in _GRAPH_TREES for f in _call_stack.caller_frames()
        )
        number = next(self._numbers)
        name = f"graph{number}" if pool_id is None else self._buffers.pools.name_of(pool_id)
        pool = self._buffers.pools.capture_pool = PrivatePool(name, in_capture=True)
        capture = _CapturedGraph(
            number, capture_stream, backend.current_device(), by_compiler, pool
        )
        destroyed = {"op": "graph_destroy", "graph": capture.name}
        finalizer = weakref.finalize(capture, self._emitter.emit_now, destroyed)
        finalizer.atexit = False  # type: ignore[misc]
        capture.streams.add(capture_stream)
        self._graphs[graph] = capture
        self._capturing.append(capture)
        self._buffers.has_graphs = True
        self._emitter.graph_capture = self._capture_event

    def end_capture(self, graph: object) -> None:
        self._capturing = [each for each in self._capturing if each is not self._graphs.get(graph)]
        self._buffers.pools.capture_pool = self._capturing[-1].pool if self._capturing else None
        if not self._capturing:
            self._emitter.graph_capture = None

    def note_pool(self, graph: Any) -> None:
        """Links a pool's id, which PyTorch gives only after the capture, to the pool's name."""
        if graph in self._graphs:
            self._buffers.pools.name_of(graph.pool(), self._graphs[graph].pool.name)

    def replay(self, backend: Backend, graph: object) -> None:
        capture = self._graphs.get(graph)
        if capture is None:
            self._emitter.not_modelled("this graph was captured before the trace began")
            return
        site = _call_stack.user_frames()
        stream = self._streams.current_stream(backend, capture.device)
        # The driver runs one replay of a graph at a time, whatever their streams.
        previous_replay = capture.name
        if previous_replay in self._streams.graph_events:
            self._emitter.emit({"op": "event_wait", "event": previous_replay, "stream": stream})
        has_branches = len(capture.streams) > 1
        for captured_stream in sorted(capture.streams) if has_branches else ():
            branch = self._replay_stream(capture, captured_stream, stream)
            self._emitter.emit(
                {"op": "stream_owner", "stream": branch, "owner": "graph", "caller": stream}
            )
        for captured in capture.trace_events:
            event = captured | {"stream": self._replay_stream(capture, captured["stream"], stream)}
            if "caller" in captured:
                event["caller"] = self._replay_stream(capture, captured["caller"], stream)
            event["site"] = captured["site"][:1] + site if has_branches else site
            self._emitter.emit(event)
        if has_branches:
            self._emitter.emit({"op": "stream_owner", "stream": stream, "owner": "program"})
        self._emitter.emit({"op": "event_record", "event": previous_replay, "stream": stream})
        self._streams.graph_events.add(previous_replay)

    def _replay_stream(self, capture: _CapturedGraph, captured: str, current: str) -> str:
        if captured == capture.capture_stream:
            return current
        return self._streams.ensure_stream(f"{capture.name}_{captured}", capture.device)

    def _capture_event(self, event: TraceEvent) -> bool:
        """Stores an event of a stream that is being captured, and returns whether it did."""
        if event["op"] not in (*_ACCESS_FIELDS, "event_record", "event_wait"):
            return False
        for capture in self._capturing:
            if event["op"] == "event_wait" and event["event"] in capture.recorded_events:
                capture.streams.add(event["stream"])
            if event.get("stream") in capture.streams:
                self._append_event(capture, event)
                return True
        return False

    def _append_event(self, capture: _CapturedGraph, event: TraceEvent) -> None:
        if event["op"] in _ACCESS_FIELDS:
            event["name"] += f" in graph {capture.number}"
            _shake.label_captured(event)
            for access in (a for key in _ACCESS_FIELDS[event["op"]] for a in event.get(key, ())):
                if access["buffer"] not in capture.buffers:
                    self._capture_buffer(capture, access["buffer"])
            if "signals" in event:
                self._streams.graph_events.add(event["signals"])
        else:
            self._streams.graph_events.add(event["event"])
            if event["op"] == "event_record":
                capture.recorded_events.add(event["event"])
        capture.trace_events.append({"site": []} | event)

    def _capture_buffer(self, capture: _CapturedGraph, name: str) -> None:
        capture.buffers.add(name)
        buffer = self._buffers.by_name.get(name)
        in_pool = buffer is None or buffer.in_graph  # an operator's temporary is not tracked
        retained = in_pool or capture.by_compiler
        self._emitter.emit_now(
            {"op": "capture", "graph": capture.name, "buffer": name, "retained": retained}
        )
