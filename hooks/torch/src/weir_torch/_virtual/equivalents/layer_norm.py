"""Layer and RMS normalization. For 16-bit input, CUDA saves their statistics in float32."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten


@cpu_equivalent("native_layer_norm")
def _layer_norm(*arguments: Any) -> tuple[Tensor, ...]:
    return tuple(aten.native_layer_norm.default(*map(widened, arguments)))


@cpu_equivalent("native_layer_norm_backward")
def _layer_norm_backward(*arguments: Any) -> tuple[Tensor | None, ...]:
    return tuple(aten.native_layer_norm_backward.default(*map(widened, arguments)))


@cpu_equivalent("_fused_rms_norm")
def rms_norm(
    input: Tensor, normalized_shape: list[int], weight: Tensor | None, epsilon: float | None
) -> tuple[Tensor, Tensor]:
    input = widened(input)
    if epsilon is None:
        epsilon = torch.finfo(input.dtype).eps
    inverse_rms = (_mean_over(normalized_shape, input.square()) + epsilon).rsqrt()
    output = input * inverse_rms
    return output if weight is None else output * weight, inverse_rms


@cpu_equivalent("_fused_rms_norm_backward")
def rms_norm_backward(
    grad: Tensor,
    input: Tensor,
    normalized_shape: list[int],
    inverse_rms: Tensor,
    weight: Tensor | None,
    _output_mask: list[bool],
) -> tuple[Tensor, Tensor]:
    grad = widened(grad)
    normalized = widened(input) * inverse_rms
    grad_normalized = grad if weight is None else grad * weight
    projection = normalized * _mean_over(normalized_shape, grad_normalized * normalized)
    grad_weight = (grad * normalized).sum_to_size(normalized_shape)
    return (grad_normalized - projection) * inverse_rms, grad_weight


def _mean_over(trailing_shape: list[int], tensor: Tensor) -> Tensor:
    return tensor.mean(tuple(range(-len(trailing_shape), 0)), keepdim=True)
