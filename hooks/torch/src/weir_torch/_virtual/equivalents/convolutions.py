"""cuDNN's convolutions, and CUDA's depthwise ones."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten


def _convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> Tensor:
    tensors = map(widened, (input, weight, bias))
    return aten.convolution(*tensors, stride, padding, dilation, False, [0] * len(stride), groups)


@cpu_equivalent("cudnn_convolution")
def _convolution(
    input: Tensor,
    weight: Tensor,
    padding: list[int],
    stride: list[int],
    dilation: list[int],
    groups: int,
    *_algorithm_options: bool,
) -> Tensor:
    return _convolve(input, weight, None, stride, padding, dilation, groups)


@cpu_equivalent("cudnn_convolution_transpose")
def _transposed_convolution(
    input: Tensor,
    weight: Tensor,
    padding: list[int],
    output_padding: list[int],
    stride: list[int],
    dilation: list[int],
    groups: int,
    *_algorithm_options: bool,
) -> Tensor:
    input, weight = widened(input), widened(weight)
    return aten.convolution(
        input, weight, None, stride, padding, dilation, True, output_padding, groups
    )


@cpu_equivalent("cudnn_convolution_relu")
def _convolution_relu(*arguments: Any) -> Tensor:
    return _convolve(*arguments).relu_()


@cpu_equivalent("cudnn_convolution_add_relu")
def _convolution_add_relu(
    input: Tensor, weight: Tensor, addend: Tensor, alpha: float | None, *others: Any
) -> Tensor:
    output = _convolve(input, weight, *others)
    return output.add_(addend, alpha=1 if alpha is None else alpha).relu_()


@cpu_equivalent("_conv_depthwise2d", "conv_depthwise3d")
def _depthwise_convolution(
    input: Tensor,
    weight: Tensor,
    _kernel_size: list[int],
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
) -> Tensor:
    return _convolve(input, weight, bias, stride, padding, dilation, groups=input.shape[1])


@cpu_equivalent("convolution_backward")
def _convolution_backward(*arguments: Any) -> tuple[Tensor | None, ...]:
    return tuple(aten.convolution_backward(*map(widened, arguments)))
