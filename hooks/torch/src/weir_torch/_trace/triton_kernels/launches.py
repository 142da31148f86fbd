"""Traces a launch of a Triton kernel, given what it does through each of its pointers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent
from weir_torch._trace import backends, byte_ranges
from weir_torch._trace.buffer_records import TrackedBuffer
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.tracer import Tracer
from weir_torch._trace.triton_kernels.footprints import Footprint, KernelAnalysis

_ASSUMED: TraceEvent = {"assumed": True}


def tensors_among(arguments: Sequence[Any]) -> list[torch.Tensor]:
    """The tensors behind a launch's pointers, including those in descriptors and wrappers."""
    unwrapped = (each if torch.is_tensor(each) else getattr(each, "base", 0) for each in arguments)
    return [each for each in unwrapped if isinstance(each, torch.Tensor)]


def trace_analyzed(
    tracer: Tracer,
    name: str,
    analysis: KernelAnalysis | None,
    grid: tuple[int, ...],
    stream: int,
    arguments: Sequence[Any],
) -> None:
    """Without an analysis that fits the arguments, assumes that the kernel writes them all."""
    tensors = tensors_among(arguments)
    if analysis is not None and analysis.pointer_count == len(tensors):
        footprints = analysis.footprints(grid, arguments)
    else:
        footprints = [Footprint(position, write=True) for position in range(len(tensors))]
    if analysis is not None and (
        analysis.has_unknown_pointers or analysis.pointer_count > len(tensors)
    ):
        tracer.emitter.not_modelled(
            f"`{name}` uses a pointer that it was not given as a tensor, "
            "and what it does through that pointer is not checked"
        )
    trace(tracer, name, stream, tensors, footprints)


def trace(
    tracer: Tracer,
    name: str,
    stream_handle: int,
    tensors: Sequence[torch.Tensor],
    footprints: Sequence[Footprint],
) -> None:
    accesses = [TensorAccess(tensor) for tensor in tensors]
    backend = next((each.backend for each in accesses if each.backend is not None), None)
    if backend is None and _are_pinned(tensors):
        backend = backends.cuda_if_started()
    if backend is None:
        return
    stream = tracer.streams.stream_name(backend, stream_handle)
    site = _call_stack.user_frames()
    launch: TraceEvent = {"op": "launch", "name": name, "stream": stream, "site": site}
    for footprint in footprints:
        access = accesses[footprint.pointer]
        if not access.start:
            continue
        buffer = _buffer_of(tracer, access, stream)
        for accessed, fields in _byte_ranges(footprint, access):
            start = max(access.offset + accessed.start, 0)
            stop = min(access.offset + accessed.stop, buffer.size)
            if stop - start < len(accessed):
                tracer.emitter.not_modelled(
                    f"`{name}` reaches past the storage of one of its arguments, "
                    "and what it does there is not checked"
                )
                fields = _ASSUMED if "run" in fields else fields
            if start < stop:
                launch.setdefault("writes" if footprint.write else "reads", []).append(
                    {"buffer": buffer.name, "offset": start, "bytes": stop - start} | fields
                )
    tracer.emitter.emit(launch)


def _are_pinned(tensors: Sequence[torch.Tensor]) -> bool:
    with torch._C._DisableTorchDispatch():
        return any(tensor.is_pinned() for tensor in tensors)


def _buffer_of(tracer: Tracer, access: TensorAccess, stream: str) -> TrackedBuffer:
    if access.backend is None:  # Triton accepts a host tensor only if it is pinned
        tracer.undispatched.warn_if_shared_with_numpy(access.start)
        return tracer.buffers.track_host_buffer(access.tensor, access.start, pinned=True)
    return tracer.buffers.buffer_for_use(access, stream)


def _byte_ranges(footprint: Footprint, access: TensorAccess) -> Iterator[tuple[range, TraceEvent]]:
    """Each range from the tensor's first byte, and the further fields of its access."""
    for known in footprint.known:
        if footprint.repeats is None:
            yield known, {}
        else:
            stop = known.stop + footprint.repeats.last_offset()
            yield range(known.start, stop), {"run": len(known)} | footprint.repeats._asdict()
    if footprint.bounds is not None:
        yield footprint.bounds, _ASSUMED
    if not footprint.complete:
        span, _ = byte_ranges.byte_span(access.tensor)
        if not any(known.start <= 0 and span <= known.stop for known in footprint.known):
            yield range(span), _ASSUMED
