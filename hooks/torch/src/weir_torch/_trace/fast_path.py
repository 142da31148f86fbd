"""Formats the trace lines of the most common operators directly, in half the general path's time.

It must emit exactly what `operators` would, and declines any call that needs more. A test compares
the two.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

import torch

from weir_torch import _call_stack
from weir_torch._trace import backends
from weir_torch._trace.byte_ranges import byte_span, data_ptr, strided_runs
from weir_torch._trace.schemas import OperatorEffects
from weir_torch._trace.tracer import Tracer

_TENSOR_TYPES = frozenset({torch.Tensor, torch.nn.Parameter})
_SCALAR_TYPES = frozenset({type(None), int, float, bool})
_SEQUENCE_TYPES = frozenset({list, tuple})
_STRIDED = torch.strided
_HOOK_FRAMES = 4
"""At least this many frames lie between `user_frames` and the user's code."""


def trace(
    tracer: Tracer,
    effects: OperatorEffects,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    result: Any,
) -> bool:
    """Traces an operator whose tensors are all on one device and already known to its stream.

    Returns False if the general path must trace the call.
    """
    emitter, buffers = tracer.emitter, tracer.buffers
    if emitter.graph_capture is not None:
        return False
    stream = device = written = None
    reads: list[str] = []
    writes: list[str] = []
    for name, position, write, assumed, _ in effects.arguments:
        value: Any = args[position] if position < len(args) else kwargs.get(name)
        for tensor in value if type(value) in _SEQUENCE_TYPES else (value,):
            kind = type(tensor)
            if kind not in _TENSOR_TYPES:
                if kind in _SCALAR_TYPES:
                    continue
                return False
            if tensor.layout is not _STRIDED or tensor.is_nested:
                return False
            offset = tensor.storage_offset() * tensor.element_size()
            buffer = buffers.device_buffers.get(data_ptr(tensor) - offset)
            if buffer is None or buffer.pool is None:
                return False
            if stream is None and (backend := backends.for_tensor(tensor)) is not None:
                device = tensor.get_device()
                stream = tracer.streams.current_stream(backend, device)
            if buffer.stream != stream and (
                stream not in buffer.used_on or tensor.get_device() != device
            ):
                return False
            size, dense = byte_span(tensor)
            if offset + size > buffer.size:
                return False
            more = "" if dense else _strided_fields(tensor)
            if assumed:
                more += ',"assumed":true'
            access = f'{{"buffer":"{buffer.name}","offset":{offset},"bytes":{size}{more}}}'
            if write:
                written = tensor
            (writes if write else reads).append(access)
    if stream is None:
        return False
    site = _call_stack.user_frames(_HOOK_FRAMES)
    for tensor in result if type(result) in _SEQUENCE_TYPES else (result,):
        if tensor is written or type(tensor) in _SCALAR_TYPES:
            continue
        if type(tensor) not in _TENSOR_TYPES or tensor.layout is not _STRIDED or tensor.is_nested:
            return False
        start = data_ptr(tensor)
        size, dense = byte_span(tensor)
        if not dense or tensor.storage_offset() or not buffers.is_unused_block(start, stream):
            return False
        result_buffer = buffers.device_buffer(tensor, start, stream, site)
        writes.append(f'{{"buffer":"{result_buffer.name}","offset":0,"bytes":{size}}}')
    emitter.channel.add(
        f'{{"op":"launch","name":{quoted(effects.name)},"stream":"{stream}",'
        f'"site":[{",".join(map(quoted, site))}],'
        f'"reads":[{",".join(reads)}],"writes":[{",".join(writes)}]}}'
    )
    return True


def _strided_fields(tensor: torch.Tensor) -> str:
    return "".join(f',"{field}":{value}' for field, value in strided_runs(tensor).items())
