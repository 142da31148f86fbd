"""cuDNN's affine grids and grid sampling, which are always bilinear, with aligned corners."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten

_BILINEAR = 0
_ZERO_PADDING = 0
_ALIGN_CORNERS = True


@cpu_equivalent("cudnn_affine_grid_generator")
def _affine_grid(theta: Tensor, *size: int) -> Tensor:
    return aten.affine_grid_generator(widened(theta), size, _ALIGN_CORNERS)


@cpu_equivalent("cudnn_affine_grid_generator_backward")
def _affine_grid_backward(grad: Tensor, *size: int) -> Tensor:
    return aten.affine_grid_generator_backward(widened(grad), size, _ALIGN_CORNERS)


@cpu_equivalent("cudnn_grid_sampler")
def _grid_sampler(input: Tensor, grid: Tensor) -> Tensor:
    input, grid = widened(input), widened(grid)
    return aten.grid_sampler_2d(input, grid, _BILINEAR, _ZERO_PADDING, _ALIGN_CORNERS)


@cpu_equivalent("cudnn_grid_sampler_backward")
def _grid_sampler_backward(input: Tensor, grid: Tensor, grad: Tensor) -> tuple[Tensor, ...]:
    tensors = map(widened, (grad, input, grid))
    return tuple(
        aten.grid_sampler_2d_backward(
            *tensors, _BILINEAR, _ZERO_PADDING, _ALIGN_CORNERS, [True, True]
        )
    )
