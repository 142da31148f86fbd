"""References for torch_npu's fused operators, by the formulas in its documentation.

The functions take their arguments by position, since releases name them differently.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments
from weir_torch._virtual.equivalents import layer_norm

aten = torch.ops.aten


def _rms_norm(input: Tensor, weight: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    return layer_norm.rms_norm(input, list(weight.shape), weight, epsilon)


def _rms_norm_backward(
    grad: Tensor, input: Tensor, weight: Tensor, inverse_rms: Tensor
) -> tuple[Tensor, Tensor]:
    return layer_norm.rms_norm_backward(grad, input, list(weight.shape), inverse_rms, weight, [])


def _add_rms_norm(
    first: Tensor, second: Tensor, weight: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    total = first + second
    return *_rms_norm(total, weight, epsilon), total


def _swiglu(input: Tensor, dim: int) -> Tensor:
    gate, value = input.chunk(2, dim)
    return aten.silu(gate) * value


def _swiglu_backward(grad: Tensor, input: Tensor, dim: int) -> Tensor:
    gate, value = input.chunk(2, dim)
    return torch.cat((aten.silu_backward(grad * value, gate), grad * aten.silu(gate)), dim)


def _rotary_mul(
    input: Tensor, cosines: Tensor, sines: Tensor, mode: str = "half", *others: object
) -> Tensor:
    if mode not in ("half", "interleave") or any(each is not None for each in others):
        raise NotImplementedError(f"the rotation `{mode}`, or one by a matrix")
    pairs, dim = ((2, -1), -2) if mode == "half" else ((-1, 2), -1)
    first, second = input.unflatten(-1, pairs).unbind(dim)
    return input * cosines + torch.stack((-second, first), dim).flatten(-2) * sines


def batch_norm_backward(inputs: Arguments) -> Any:
    """Computes the batch's statistics again, so as not to rely on what an NPU saves as them."""
    if inputs["train"]:
        _, mean, inverse_deviation = aten.native_batch_norm(
            inputs["input"], None, None, None, None, True, 0.0, inputs["eps"]
        )
        inputs = inputs | {"save_mean": mean, "save_invstd": inverse_deviation}
    return aten.native_batch_norm_backward(*inputs.values())


BY_OPERATOR: dict[str, Callable[..., Any]] = {
    "npu::npu_rms_norm": _rms_norm,
    "npu::npu_rms_norm_backward": _rms_norm_backward,
    "npu::npu_add_rms_norm": _add_rms_norm,
    "npu::npu_swiglu": _swiglu,
    "npu::npu_swiglu_backward": _swiglu_backward,
    "npu::npu_rotary_mul": _rotary_mul,
}
