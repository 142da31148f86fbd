"""CPU equivalents of common operators whose CUDA and CPU kernels accept or return other things."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent

aten = torch.ops.aten


@cpu_equivalent("mm.dtype")
def _mm_to_type(first: Tensor, second: Tensor, _: torch.dtype) -> Tensor:
    return first @ second


@cpu_equivalent("bmm.dtype")
def _bmm_to_type(first: Tensor, second: Tensor, _: torch.dtype) -> Tensor:
    return first @ second


@cpu_equivalent("addmm.dtype")
def _addmm_to_type(bias: Tensor, first: Tensor, second: Tensor, _: Any, **scales: Any) -> Tensor:
    return aten.addmm(bias, first, second, **scales)


@cpu_equivalent("baddbmm.dtype")
def _baddbmm_to_type(bias: Tensor, first: Tensor, second: Tensor, _: Any, **scales: Any) -> Tensor:
    return aten.baddbmm(bias, first, second, **scales)


@cpu_equivalent("histc")
def _histc(input: Tensor, bins: int, low: float, high: float) -> Tensor:
    """Only CUDA counts integers."""
    return aten.histc(input if input.is_floating_point() else input.double(), bins, low, high)


@cpu_equivalent("_linalg_svd")
def _svd(
    matrix: Tensor, full_matrices: bool, compute_uv: bool, *, driver: str | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The CPU has no drivers, and returns the last factor in column-major order."""
    left, singular_values, right = aten._linalg_svd(matrix, full_matrices, compute_uv)
    return left, singular_values, right.contiguous()
