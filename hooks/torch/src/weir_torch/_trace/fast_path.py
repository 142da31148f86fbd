"""Formats the trace lines of the most common operators directly, with no event objects.

It must emit exactly what `operators` would, and declines any call that needs more. Whatever it has
done by then, the general path would do too, and does not repeat. A test compares the two.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent, site_field
from weir_torch._trace import backends
from weir_torch._trace.buffer_records import TrackedBuffer
from weir_torch._trace.buffers import note_host_allocation
from weir_torch._trace.byte_ranges import byte_span, data_ptr, strided_runs
from weir_torch._trace.schemas import OperatorEffects
from weir_torch._trace.tracer import Tracer

_TENSOR_TYPES = frozenset({torch.Tensor, torch.nn.Parameter})
_SCALAR_TYPES = frozenset({type(None), int, float, bool})
_SEQUENCE_TYPES = frozenset({list, tuple})
_STRIDED = torch.strided
_HOOK_FRAMES = 4
"""At least this many frames lie between `user_frames` and the user's code."""

_HostAccess = tuple[torch.Tensor, int, int, bool]
"""A host tensor, the address of its storage, its offset in bytes, and whether it is written."""


def trace(
    tracer: Tracer,
    effects: OperatorEffects,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    result: Any,
    inner_events: list[TraceEvent],
) -> bool:
    """Traces an operator that uses one device at most, and fired no event but its stream's sync.

    Returns False if the general path must trace the call.
    """
    buffers = tracer.buffers
    stream = device = written = on_device = site = None
    reads: list[str] = []
    writes: list[str] = []
    on_host: list[_HostAccess] = []
    first_uses: list[TrackedBuffer] = []
    for name, position, write, assumed, writes_if in effects.arguments:
        value: Any = args[position] if position < len(args) else kwargs.get(name)
        if writes_if is not None:
            write = bool(effects.value(writes_if, args, kwargs))
        for tensor in value if type(value) in _SEQUENCE_TYPES else (value,):
            if type(tensor) not in _TENSOR_TYPES:
                if type(tensor) in _SCALAR_TYPES:
                    continue
                return False
            if tensor.layout is not _STRIDED or tensor.is_nested:
                return False
            if write:
                written = tensor
            if offset := tensor.storage_offset():
                offset *= tensor.element_size()
            start = data_ptr(tensor) - offset
            buffer = buffers.device_buffers.get(start)
            if buffer is None and backends.for_tensor(tensor) is None:
                on_host.append((tensor, start, offset, write))
                continue
            if buffer is None or buffer.pool is None:
                return False
            if stream is None:
                if (backend := backends.for_tensor(tensor)) is None:
                    return False
                on_device, device = tensor, tensor.get_device()
                stream = tracer.streams.current_stream(backend, device)
            if buffer.stream != stream:
                if tensor.get_device() != device:
                    return False
                if stream not in buffer.used_on:
                    first_uses.append(buffer)
            if (access := _encode_access(buffer, tensor, offset, assumed)) is None:
                return False
            (writes if write else reads).append(access)

    for tensor in result if type(result) in _SEQUENCE_TYPES else (result,):
        if tensor is written or type(tensor) in _SCALAR_TYPES:
            continue
        if type(tensor) not in _TENSOR_TYPES or tensor.layout is not _STRIDED or tensor.is_nested:
            return False
        if tensor.storage_offset():
            return False
        start = data_ptr(tensor)
        if (backend := backends.for_tensor(tensor)) is None:
            if stream is not None and not effects.is_copy:
                return False
            if effects.may_pin_results(args, kwargs):
                if effects.arguments and not effects.is_copy:
                    return False  # it may have returned its argument
                site = site or _call_stack.user_frames(_HOOK_FRAMES)
                note_host_allocation(tensor, site)
            on_host.append((tensor, start, 0, True))
            continue
        if stream is None:
            on_device = tensor
            stream = tracer.streams.current_stream(backend, tensor.get_device())
        site = site or _call_stack.user_frames(_HOOK_FRAMES)
        buffer = buffers.result_buffer(tensor, start, backend, stream, site)
        if buffer is None or (access := _encode_access(buffer, tensor, 0, False)) is None:
            return False
        if effects.writes_results:
            writes.append(access)

    copies = on_host and stream is not None and "non_blocking" in effects.positions
    if on_host and not copies and _any_tracked(on_host, buffers.host_buffers):
        return False
    if stream is None or not (reads or writes):
        return True
    if inner_events and inner_events[0]["stream"] != stream:
        return False
    for buffer in first_uses:
        buffers.on_cross_stream_use(buffer, stream)
    if copies:
        if not effects.is_copy or len(on_host) > 1:
            return False
        waits = not effects.value("non_blocking", args, kwargs)
        if not _add_host_side(tracer, on_host[0], on_device, waits, reads, writes):
            return False
        # The driver stages pageable memory, and waits for a copy into it.
        if (waits or not writes) and not inner_events:
            inner_events.append({"op": "stream_sync", "stream": stream})
    site = site or _call_stack.user_frames(_HOOK_FRAMES)
    lines = (
        f'{{"op":"launch","name":{effects.quoted_name},"stream":"{stream}"{site_field(*site)},'
        f'"reads":[{",".join(reads)}],"writes":[{",".join(writes)}]}}'
    )
    # The launches of the operator's temporaries, if it had any, must go before its sync.
    if inner_events and "site" in inner_events[0] and not tracer.temporaries.running.temporaries:
        sync_site = site_field(*inner_events.pop()["site"])
        lines += f'\n{{"op":"stream_sync","stream":"{stream}"{sync_site}}}'
    tracer.emitter.channel.add(lines)
    return True


def _any_tracked(accesses: list[_HostAccess], host_buffers: Mapping[int, TrackedBuffer]) -> bool:
    return bool(host_buffers) and any([start in host_buffers for _, start, _, _ in accesses])


def _add_host_side(
    tracer: Tracer,
    host: _HostAccess,
    on_device: torch.Tensor,
    waits: bool,
    reads: list[str],
    writes: list[str],
) -> bool:
    """Adds a copy's access to pinned memory. Pageable memory outside the trace needs none."""
    tensor, start, offset, write = host
    if start <= 0:
        return False
    buffer = tracer.operators.host_buffer_of_copy(tensor, start, waits)
    if buffer is None:
        return True
    direct = tensor.dtype is on_device.dtype and tensor.is_contiguous()
    if not buffer.pinned or (access := _encode_access(buffer, tensor, offset, not direct)) is None:
        return False
    (writes if write else reads).append(access)
    return True


def _encode_access(
    buffer: TrackedBuffer, tensor: torch.Tensor, offset: int, assumed: bool
) -> str | None:
    """None if the tensor reaches past its buffer."""
    if not offset and not assumed and tensor.is_contiguous() and tensor.nbytes == buffer.size:
        return buffer.whole_access
    size, dense = byte_span(tensor)
    if offset + size > buffer.size:
        return None
    more = "" if dense else "".join(f',"{k}":{v}' for k, v in strided_runs(tensor).items())
    if assumed:
        more += ',"assumed":true'
    return f'{{"buffer":"{buffer.name}","offset":{offset},"bytes":{size}{more}}}'
