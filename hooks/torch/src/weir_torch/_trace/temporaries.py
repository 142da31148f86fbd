"""Traces the blocks that an operator allocates and frees again before it returns.

No tensor of the program ever names such a block, but the operator's kernels write it. If it was
cached while another stream was still using it, that write is a race.
"""

from __future__ import annotations

import itertools
import threading
from dataclasses import dataclass

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent
from weir_torch._trace.backends import Backend, FreeTotals
from weir_torch._trace.buffer_records import UnusedBlock
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.operators import launch_position
from weir_torch._trace.pools import pool_name
from weir_torch._trace.streams import StreamTracker


@dataclass(slots=True)
class _Temporary:
    backend: Backend
    start: int
    stream: str
    block: UnusedBlock
    totals_before_free: FreeTotals | None
    size: int = 1
    """Only the first byte is certain until it has been measured."""

    def measure(self) -> None:
        """Takes its size from the allocator's totals, unless another free is among them too.

        The callbacks give no size, and they fire before the allocator counts the free.
        """
        before, self.totals_before_free = self.totals_before_free, None
        after = before and self.backend.free_totals(self.block.device)
        if before and after and after.calls - before.calls == after.blocks - before.blocks == 1:
            self.size = after.requested_bytes - before.requested_bytes


class _RunningOperator(threading.local):
    def __init__(self) -> None:
        self.temporaries: list[_Temporary] = []


class TemporaryTracer:
    """Collects an operator's temporaries while it runs, and then traces each one as a write."""

    def __init__(self, streams: StreamTracker) -> None:
        self._streams = streams
        self._numbers = itertools.count(1)
        self.running = _RunningOperator()

    def on_unused_block_freed(self, backend: Backend, start: int, block: UnusedBlock) -> None:
        events = thread_state.inner_events
        if events is None or block.operator_events is not events:
            return
        if not isinstance(block.stream, str):
            return  # naming the stream would need a call that an NPU's capture records
        temporaries = self.running.temporaries
        if temporaries:
            temporaries[-1].measure()
        # Reading the totals is slow, and a program with one stream has no use for exact sizes.
        totals = backend.free_totals(block.device) if self._streams.has_side_streams() else None
        temporaries.append(_Temporary(backend, start, block.stream, block, totals))

    def trace(self, operator_name: str, inner_events: list[TraceEvent]) -> None:
        """Inserts the events of the finished operator's temporaries among its others."""
        collected = self.running.temporaries
        collected[-1].measure()
        own = [each for each in collected if each.block.operator_events is inner_events]
        collected[:] = [
            each for each in collected if each.block.operator_events is not inner_events
        ]
        site = _call_stack.user_frames()
        for temporary in own:
            previous = temporary.block.previous_event
            allocated_at = next((i for i, e in enumerate(inner_events, 1) if e is previous), 0)
            position = launch_position(inner_events, temporary.stream, allocated_at)
            inner_events[position:position] = self._events(temporary, operator_name, site)

    def _events(self, temporary: _Temporary, name: str, site: list[str]) -> list[TraceEvent]:
        buffer, stream = {"buffer": f"temporary#{next(self._numbers)}"}, temporary.stream
        place = {"address": temporary.start, "device": temporary.block.device}
        return [
            {"op": "alloc", **buffer, "bytes": temporary.size, **place, "site": site},
            {"op": "pool", **buffer, "pool": pool_name(stream, temporary.block.private_pool)},
            {"op": "launch", "name": name, "stream": stream, "writes": [buffer], "site": site},
            {"op": "free", **buffer, "stream": stream, "cached": True, "site": site},
        ]
