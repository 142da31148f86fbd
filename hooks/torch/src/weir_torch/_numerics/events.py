"""Sends the measurements of operators' values, which are trace events even if nothing is traced."""

from __future__ import annotations

import math
import multiprocessing

from weir_torch._channel import Channel, TraceEvent

_channel: Channel | None = None
_owns_channel = False


def start(channel: Channel, shared_with_tracer: bool) -> None:
    global _channel, _owns_channel
    _channel, _owns_channel = channel, not shared_with_tracer


def send(event: TraceEvent) -> None:
    channel = _channel
    if channel is not None:
        if _owns_channel:
            channel.complete_from_start = multiprocessing.current_process().daemon
        channel.add(event)
        channel.flush()


def send_checked(kind: str, count: int) -> None:
    """Says how many more operators a check has measured."""
    if count:
        send({"op": "checked", "kind": kind, "count": count})


def real(value: float) -> float | str:
    """A number as the trace format spells it. JSON has no NaN and no infinity."""
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def stop() -> None:
    global _channel
    ended, _channel = _channel, None
    if ended is not None and _owns_channel:
        ended.close(even_if_empty=False)


def abandon() -> None:
    global _channel
    ended, _channel = _channel, None
    if ended is not None and _owns_channel:
        ended.abandon()
