"""Traces the collectives between the devices of one process, which are not operators.

`torch.cuda.nccl` and DataParallel's broadcasts call NCCL directly. Each device is a rank.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from weir_torch import _shake
from weir_torch._channel import TraceEvent
from weir_torch._patching import intercept
from weir_torch._trace import byte_ranges
from weir_torch._trace.buffer_records import encode_access
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.emitter import thread_state
from weir_torch._trace.tracer import Tracer, entry_point

Tensors = Sequence[torch.Tensor]
Streams = Sequence[Any] | None


def connect() -> None:
    handlers: dict[str, Callable[..., None]] = {
        "_broadcast": lambda t, results, tensor, _: _after_broadcast(t, tensor, results),
        "_broadcast_out": lambda t, results, tensor, _: _after_broadcast(t, tensor, results),
        "_broadcast_coalesced": lambda t, results, *_: _after_broadcast(t, results[0], results[1:]),
        "_nccl_broadcast": _after_nccl_broadcast,
        "_nccl_reduce": _after_nccl_reduce,
        "_nccl_all_reduce": partial(_after_unrooted, "all-reduce"),
        "_nccl_all_gather": partial(_after_unrooted, "all-gather"),
        "_nccl_reduce_scatter": partial(_after_unrooted, "reduce-scatter"),
    }
    for name, handler in handlers.items():
        if hasattr(torch._C, name):
            intercept(torch._C, name, after=entry_point(handler))
            setattr(torch._C, name, _shake.scope(getattr(torch._C, name)))


def _after_broadcast(tracer: Tracer, source: object, results: Sequence[object]) -> None:
    copies = [each for each in results if each is not source]
    _trace(tracer, "broadcast", [source, *[None] * len(copies)], [None, *copies], root=0)


def _after_nccl_broadcast(
    tracer: Tracer, _: None, tensors: Tensors, root: int, streams: Streams, comms: object
) -> None:
    _trace(tracer, "broadcast", tensors, tensors, root, streams, ranks_known=comms is None)


def _after_nccl_reduce(
    tracer: Tracer,
    _: None,
    inputs: Tensors,
    output: torch.Tensor,
    root: int,
    __: int,
    streams: Streams,
    comms: object,
) -> None:
    outputs = [output if each.device == output.device else None for each in inputs]
    _trace(tracer, "reduce", inputs, outputs, root, streams, ranks_known=comms is None)


def _after_unrooted(
    kind: str, tracer: Tracer, _: None, inputs: Tensors, outputs: Tensors, *options: Any
) -> None:
    """The options end with the streams and the communicators."""
    _trace(tracer, kind, inputs, outputs, streams=options[-2])


def _trace(
    tracer: Tracer,
    kind: str,
    inputs: Sequence[object],
    outputs: Sequence[object],
    root: int | None = None,
    streams: Streams = None,
    ranks_known: bool = True,
) -> None:
    """Traces one rank for each index. The program's own communicators may number them otherwise."""
    if thread_state.muted:
        return
    ranks: dict[int, TraceEvent] = {}
    for rank, roles in enumerate(zip(inputs, outputs, strict=True)):
        event = _describe(tracer, *roles, streams[rank] if streams else None, ranks_known)
        if event is not None:
            place = {"kind": kind, "rank": rank, "peer": root}
            ranks[rank] = event | (place if ranks_known else {"kind": "other"})
    if ranks_known:
        senders = [root] if kind == "broadcast" else ranks
        receivers = [root] if kind == "reduce" else ranks
        _emit_waits(
            tracer,
            [event["stream"] for rank, event in ranks.items() if rank in senders],
            [event["stream"] for rank, event in ranks.items() if rank in receivers],
        )
    for event in ranks.values():
        tracer.streams.emit("collective", name=f"nccl.{kind.replace('-', '_')}", **event)


def _describe(
    tracer: Tracer, inputs: object, outputs: object, chosen_stream: Any, exact: bool
) -> TraceEvent | None:
    """One rank's stream and accesses, or None if it has no data on a device."""
    event: TraceEvent = {"inputs": [], "outputs": []}
    stream = None
    for role, value in (("inputs", inputs), ("outputs", outputs)):
        for tensor in byte_ranges.strided_tensors(value, []):
            access = TensorAccess(tensor, assumed=not exact)
            if access.backend is None or not access.start:
                continue
            if chosen_stream is None:
                stream = tracer.streams.current_stream_for(access.backend, tensor)
            else:
                handle = access.backend.handle_of(chosen_stream)
                stream = tracer.streams.stream_name(access.backend, handle, tensor.get_device())
            event[role].append(encode_access(tracer.buffers.buffer_for_use(access, stream), access))
    return None if stream is None else event | {"caller": stream, "stream": stream}


def _emit_waits(tracer: Tracer, senders: Sequence[str], receivers: Sequence[str]) -> None:
    """A rank cannot receive data before the stream that sends it has reached the collective."""
    starts = {stream: tracer.streams.new_event_name() for stream in senders}
    for stream, start in starts.items():
        tracer.streams.emit("event_record", event=start, stream=stream)
    for sender, start in starts.items():
        for stream in receivers:
            if stream != sender:
                tracer.streams.emit("event_wait", event=start, stream=stream)
        tracer.streams.destroy_event(start)
