"""Softmax that changes type, log-sigmoid without a buffer, and dropout."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten


@cpu_equivalent("_softmax")
def _softmax(input: Tensor, dim: int, _half_to_float: bool) -> Tensor:
    return aten._softmax(widened(input), dim, False)


@cpu_equivalent("_log_softmax")
def _log_softmax(input: Tensor, dim: int, _half_to_float: bool) -> Tensor:
    return aten._log_softmax(widened(input), dim, False)


@cpu_equivalent("_softmax_backward_data")
def _softmax_backward(grad: Tensor, output: Tensor, dim: int, _input_type: torch.dtype) -> Tensor:
    grad = widened(grad)
    return aten._softmax_backward_data(grad, widened(output), dim, grad.dtype)


@cpu_equivalent("_log_softmax_backward_data")
def _log_softmax_backward(
    grad: Tensor, output: Tensor, dim: int, _input_type: torch.dtype
) -> Tensor:
    grad = widened(grad)
    return aten._log_softmax_backward_data(grad, widened(output), dim, grad.dtype)


@cpu_equivalent("log_sigmoid_forward")
def _log_sigmoid(input: Tensor) -> tuple[Tensor, None]:
    """The CPU saves a buffer for its backward kernel. On CUDA that buffer is empty."""
    return aten.log_sigmoid_forward(widened(input))[0], None


@cpu_equivalent("log_sigmoid_backward")
def _log_sigmoid_backward(grad: Tensor, input: Tensor, _buffer: Tensor) -> Tensor:
    return widened(grad) * torch.sigmoid(-widened(input))


@cpu_equivalent("_fused_dropout")
def _fused_dropout(
    input: Tensor, keep_probability: float, _cuda_generator: object, *, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    input = widened(input)
    factors = input.new_empty(input.shape).bernoulli_(keep_probability, generator=generator)
    mask = factors.bool()
    return factors.mul_(input).div_(keep_probability), mask


@cpu_equivalent("native_dropout")
def _dropout(
    input: Tensor, probability: float, _training: bool | None, *, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The host code launches a kernel only in training, and only if some element can be kept."""
    return _fused_dropout(input, 1 - probability, None, generator=generator)


@cpu_equivalent("_masked_scale", "native_dropout_backward")
def _masked_scale(input: Tensor, mask: Tensor, scale: float) -> Tensor:
    """The CPU converts bytes several times faster than booleans, and new tensors are costly."""
    input, mask = torch.broadcast_tensors(widened(input), mask.view(torch.uint8))
    return mask.to(input.dtype, copy=True).mul_(input).mul_(scale)
