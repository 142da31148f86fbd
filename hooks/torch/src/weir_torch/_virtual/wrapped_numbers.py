"""Stands in for wrapped numbers, the tensors that PyTorch makes of the 2 in `x * 2`.

A kernel in Python receives one as a plain number, which the real kernel does not accept.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from weir_torch._virtual.host_views import CPU, unobserved
from weir_torch._virtual.operators import Arguments, Operator

NUMBER_TYPES = frozenset({bool, int, float, complex})


def numbers_as_tensors(operator: Operator, args: Arguments) -> Arguments:
    """A tensor of the promoted type gives the same result type, though it may round the number."""
    converted = list(args)
    positions = [each for each in operator.tensor_positions if each < len(args)]
    tensors = [args[each] for each in positions if isinstance(args[each], torch.Tensor)]
    for position in positions:
        if type(args[position]) in NUMBER_TYPES:
            converted[position] = unobserved(_promoted, args[position], tensors)
    return converted


def _promoted(number: complex, tensors: list[Any]) -> torch.Tensor:
    types = [torch.result_type(each, number) for each in tensors or [number]]
    return _scalar_tensor(repr(number), number, functools.reduce(torch.promote_types, types))


@functools.lru_cache(256)
def _scalar_tensor(_exact_key: str, number: complex, dtype: torch.dtype) -> torch.Tensor:
    """The text is in the cache's key because 0.0, -0.0 and False are all equal."""
    widest = {float: torch.float64, complex: torch.complex128}.get(type(number))
    if isinstance(number, int) and number >= 2**63:
        widest = torch.uint64
    return torch.tensor(number, dtype=widest, device=CPU).to(dtype)
