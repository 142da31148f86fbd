"""Stores the trace events that a device graph captures, and emits them at each replay."""

from __future__ import annotations

import itertools
import weakref
from dataclasses import dataclass, field

from weir_torch import _call_stack, _shake
from weir_torch._channel import TraceEvent
from weir_torch._trace.backends import Backend
from weir_torch._trace.buffers import BufferTracker, TrackedBuffer
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.streams import StreamTracker

_REMEMBERED_FREES = 60_000
"""Slightly fewer than the 65,536 freed buffers whose names the sanitizer remembers."""

_GRAPH_TREES = ("torch._inductor.cudagraph_trees", "torch_npu.npu._graph_tree")
"""Compiler modules that free their graphs' inputs on purpose, within a pool that they keep."""


@dataclass(eq=False)
class _CapturedGraph:
    """The trace events of one graph, and the buffers, streams and events that they name."""

    number: int
    capture_stream: str
    device: int
    by_compiler: bool
    trace_events: list[TraceEvent] = field(default_factory=list)
    buffers: dict[str, TrackedBuffer] = field(default_factory=dict)
    streams: set[str] = field(default_factory=set)
    recorded_events: set[str] = field(default_factory=set)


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

    def begin_capture(self, backend: Backend, graph: object) -> None:
        capture_stream = self._streams.current_stream(backend)
        by_compiler = any(
            f.f_globals.get("__name__") in _GRAPH_TREES for f in _call_stack.caller_frames()
        )
        capture = _CapturedGraph(
            next(self._numbers), capture_stream, backend.current_device(), by_compiler
        )
        capture.streams.add(capture_stream)
        self._graphs[graph] = capture
        self._capturing.append(capture)
        self._buffers.has_graphs = True
        self._emitter.graph_capture = self._capture_event

    def end_capture(self, graph: object) -> None:
        self._capturing = [each for each in self._capturing if each is not self._graphs.get(graph)]
        if not self._capturing:
            self._emitter.graph_capture = None

    def replay(self, backend: Backend, graph: object) -> None:
        capture = self._graphs.get(graph)
        if capture is None:
            self._emitter.not_modelled("this graph was captured before the trace began")
            return
        site = _call_stack.user_frames()
        stream = self._streams.current_stream(backend, capture.device)
        # The driver runs one replay of a graph at a time, whatever their streams.
        previous_replay = f"graph{capture.number}"
        if previous_replay in self._streams.graph_events:
            self._emitter.emit({"op": "event_wait", "event": previous_replay, "stream": stream})
        for captured in capture.trace_events:
            event = captured | {"stream": self._replay_stream(capture, captured["stream"], stream)}
            event["site"] = captured["site"][:1] + site if len(capture.streams) > 1 else site
            for access_mode in ("reads", "writes"):
                if access_mode in captured:
                    event[access_mode] = self._replayed_accesses(capture, captured[access_mode])
            self._emitter.emit(event)
        self._emitter.emit({"op": "event_record", "event": previous_replay, "stream": stream})
        self._streams.graph_events.add(previous_replay)

    def _replay_stream(self, capture: _CapturedGraph, captured: str, current: str) -> str:
        if captured == capture.capture_stream:
            return current
        return self._streams.ensure_stream(f"graph{capture.number}_{captured}", capture.device)

    def _replayed_accesses(
        self, capture: _CapturedGraph, accesses: list[TraceEvent]
    ) -> list[TraceEvent]:
        """Keeps the accesses to live buffers, and the first to each buffer that has been freed.

        That first access becomes a use-after-free warning. It is left out for a graph's own
        temporaries, which stay in its pool, and for a graph that a compiler captured.
        """
        found = []
        for access in accesses:
            buffer = capture.buffers.get(access["buffer"])
            if buffer is None:
                continue
            if not buffer.free_number:
                found.append(access)
                continue
            del capture.buffers[buffer.name]
            if not buffer.in_graph and not capture.by_compiler:
                if self._buffers.free_count - buffer.free_number >= _REMEMBERED_FREES:
                    self._buffers.repeat_free(buffer)
                found.append(access | {"assumed": True})
        return found

    def _capture_event(self, event: TraceEvent) -> bool:
        """Stores an event of a stream that is being captured, and returns whether it did."""
        if event["op"] not in ("launch", "event_record", "event_wait"):
            return False
        for capture in self._capturing:
            if event["op"] == "event_wait" and event["event"] in capture.recorded_events:
                capture.streams.add(event["stream"])
            if event["stream"] in capture.streams:
                self._append_event(capture, event)
                return True
        return False

    def _append_event(self, capture: _CapturedGraph, event: TraceEvent) -> None:
        if event["op"] == "launch":
            event["name"] += f" in graph {capture.number}"
            _shake.label_captured(event)
            for access in event.get("reads", []) + event.get("writes", []):
                buffer = self._buffers.by_name.get(access["buffer"])
                if buffer is not None:
                    capture.buffers[buffer.name] = buffer
        else:
            self._streams.graph_events.add(event["event"])
            if event["op"] == "event_record":
                capture.recorded_events.add(event["event"])
        capture.trace_events.append({"site": []} | event)
