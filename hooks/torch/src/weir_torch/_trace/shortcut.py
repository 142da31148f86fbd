"""Writes the commonest operators' lines directly, in half the time that `operators` takes.

It must say exactly what that would, and declines wherever there is more to say.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
_SEQUENCES = frozenset({list, tuple})
_STRIDED = torch.strided
_OWN_FRAMES = 4


def describe(
    tracer: Tracer, plan: Plan, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any
) -> bool:
    """Takes an operator whose tensors are all on one device, and known to its stream."""
    timeline, memory = tracer.timeline, tracer.memory
    if timeline.capture is not None or timeline.lost_order:
        return False
    stream = device = written = None
    reads: list[str] = []
    writes: list[str] = []
    for name, place, write, assumed, _ in plan.arguments:
        value: Any = args[place] if place < len(args) else kwargs.get(name)
        for tensor in value if type(value) in _SEQUENCES else (value,):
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
                device = tensor.get_device()
                stream = tracer.order.current(owner, device)
            if buffer.stream != stream and (
                stream not in buffer.used_on or tensor.get_device() != device
            ):
                return False
            size, dense = span(tensor)
            if offset + size > buffer.size:
                return False
            doubt = "" if dense and not assumed else ',"assumed":true'
            access = f'{{"buffer":"{buffer.name}","offset":{offset},"bytes":{size}{doubt}}}'
            if write:
                written = tensor
            (writes if write else reads).append(access)
    if stream is None:
        return False
    site = _sites.here(_OWN_FRAMES)
    for tensor in result if type(result) in _SEQUENCES else (result,):
        if tensor is written or type(tensor) in _NO_TENSORS:
            continue
        if type(tensor) not in _TENSORS or tensor.layout is not _STRIDED or tensor.is_nested:
            return False
        start = data_ptr(tensor)
        size, dense = span(tensor)
        if not dense or tensor.storage_offset() or not memory.is_new(start, stream):
            return False
        made = memory.on_device(tensor, start, stream, site)
        writes.append(f'{{"buffer":"{made.name}","offset":0,"bytes":{size}}}')
    timeline.channel.add(
        f'{{"op":"launch","name":{quoted(plan.name)},"stream":"{stream}",'
        f'"site":[{",".join(map(quoted, site))}],'
        f'"reads":[{",".join(reads)}],"writes":[{",".join(writes)}]}}'
    )
    return True
