"""Computes in single precision what the CPU lacks, or does slowly, in a narrower type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from weir_torch._virtual.operators import Arguments, Keywords, tensors_in

_WIDER_TYPES = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.float8_e4m3fn: torch.float32,
    torch.float8_e4m3fnuz: torch.float32,
    torch.float8_e5m2: torch.float32,
    torch.float8_e5m2fnuz: torch.float32,
    torch.complex32: torch.complex64,
    torch.uint16: torch.int64,
    torch.uint32: torch.int64,
}


def has_narrow_type(args: Arguments, kwargs: Keywords) -> bool:
    return any(each.dtype in _WIDER_TYPES for each in tensors_in([*args, *kwargs.values()]))


def call_widened(
    function: Callable[..., Any], args: Arguments, kwargs: Keywords, written: list[torch.Tensor]
) -> Any:
    """Calls the function on wide copies of its arguments, and copies the `written` ones back."""
    copies: dict[int, torch.Tensor] = {}

    def widen(value: Any) -> Any:
        if isinstance(value, torch.Tensor) and value.dtype in _WIDER_TYPES:
            if id(value) not in copies:
                copies[id(value)] = value.to(_WIDER_TYPES[value.dtype])
            return copies[id(value)]
        if isinstance(value, torch.dtype):
            return _WIDER_TYPES.get(value, value)
        return [widen(each) for each in value] if isinstance(value, list) else value

    result = function(*map(widen, args), **{name: widen(each) for name, each in kwargs.items()})
    for tensor in written:
        if id(tensor) in copies:
            tensor.copy_(copies[id(tensor)])
    return result
