"""Converts tensors between the program's types and those of the reference."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, is_inexact, map_values, tensors_in

# The reference is no better than a float64 result, so only an error far above round-off counts.
_LEAST_UNIT = 2.0**-40


def unit_roundoff(dtype: torch.dtype) -> float:
    return max(float(torch.finfo(dtype).eps) / 2, _LEAST_UNIT)


def coarsest(dtypes: Iterable[torch.dtype]) -> torch.dtype:
    return max(dtypes, key=unit_roundoff)


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def wide_type(dtype: torch.dtype) -> torch.dtype:
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point else dtype


def converted(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """A copy on the host. It avoids `to`, whose kernel may be the one that is being checked."""
    return torch.empty_like(tensor, dtype=dtype, device="cpu").copy_(tensor)


def widened(tensor: Tensor) -> Tensor:
    dtype = wide_type(tensor.dtype)
    return tensor if dtype is tensor.dtype else converted(tensor, dtype)


def promoted_type(inputs: Arguments) -> torch.dtype | None:
    """The floating type that an elementwise operator computes in, if an input has one."""
    inexact = [each for _, each in tensors_in(inputs) if is_inexact(each)]
    deciding = [each for each in inexact if each.dim()] or inexact
    return min((each.dtype for each in deciding), key=unit_roundoff, default=None)


def rounded(inputs: Arguments, dtype: torch.dtype) -> Arguments:
    """The widened inputs, as a kernel has them that first converts everything to `dtype`."""

    def round_value(name: str, value: object) -> object:
        if isinstance(value, Tensor):
            return widened(converted(value, dtype)) if value.dtype is torch.float64 else value
        is_operand = name in ("other", "self", "alpha", "min", "max") and type(value) is int
        if isinstance(value, float) or is_operand:
            return converted(torch.tensor(value, dtype=torch.float64, device="cpu"), dtype).item()
        return value

    return map_values(round_value, inputs)
