"""Writes the commonest operators' lines directly, in half the time that `operators` takes.

It must say exactly what that would, and declines wherever there is more to say.
"""

from __future__ import annotations

from collections.abc import Sequence
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

import torch

from weir_torch import _sites
from weir_torch._trace import backend
from weir_torch._trace.extent import data_ptr, span
from weir_torch._trace.schemas import Plan
from weir_torch._trace.tracer import Tracer

_TENSORS = frozenset({torch.Tensor, torch.nn.Parameter})
_NO_TENSORS = frozenset({type(None), int, float, bool})
_STRIDED = torch.strided
_OWN_FRAMES = 4


def describe(tracer: Tracer, plan: Plan, args: Sequence[Any], result: Any) -> bool:
    """Takes an operator with one result, whose tensors are dense and all its stream's own."""
    timeline, memory = tracer.timeline, tracer.memory
    if type(result) not in _TENSORS or timeline.capture is not None or timeline.lost_order:
        return False
    stream = None
    reads: list[str] = []
    writes: list[str] = []
    for _, place, write, _, _ in plan.arguments:
        tensor: Any = args[place] if place < len(args) else None
        kind = type(tensor)
        if kind not in _TENSORS:
            if kind in _NO_TENSORS:
                continue
            return False
        if tensor.layout is not _STRIDED or tensor.is_nested:
            return False
        offset = tensor.storage_offset() * tensor.element_size()
        buffer = memory.device.get(data_ptr(tensor) - offset)
        if buffer is None or not buffer.announced:
            return False
        if stream is None and (owner := backend.of(tensor)) is not None:
            stream = tracer.order.current(owner, tensor.get_device())
        size, dense = span(tensor)
        if buffer.stream != stream or not dense or offset + size > buffer.size:
            return False
        access = f'{{"buffer":"{buffer.name}","offset":{offset},"bytes":{size}}}'
        (writes if write else reads).append(access)
    if stream is None:
        return False
    site = _sites.here(_OWN_FRAMES)
    if not writes or result is not args[0]:
        if result.layout is not _STRIDED or result.is_nested or result.storage_offset():
            return False
        start = data_ptr(result)
        size, dense = span(result)
        if not dense or not memory.is_new(start, stream):
            return False
        made = memory.on_device(result, start, stream, site)
        writes.append(f'{{"buffer":"{made.name}","offset":0,"bytes":{size}}}')
    timeline.channel.add(
        f'{{"op":"launch","name":{quoted(plan.name)},"stream":"{stream}",'
        f'"site":[{",".join(map(quoted, site))}],'
        f'"reads":[{",".join(reads)}],"writes":[{",".join(writes)}]}}'
    )
    return True
