"""Batch normalization: CUDA's, cuDNN's, and the steps of SyncBatchNorm.

CUDA saves the statistics of 16-bit input in float32, and saves them in evaluation mode too.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened, widened_for_update

aten = torch.ops.aten


@cpu_equivalent("native_batch_norm", "_native_batch_norm_legit")
def _batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, ...]:
    tensors = map(widened, (input, weight, bias))
    if training:
        with widened_for_update((running_mean, running_var)) as running:
            return tuple(aten.native_batch_norm(*tensors, *running, True, momentum, epsilon))
    mean, variance = widened(running_mean), widened(running_var)
    output = aten.native_batch_norm(*tensors, mean, variance, False, momentum, epsilon)[0]
    return output, mean, (variance + epsilon).rsqrt()


@cpu_equivalent("_native_batch_norm_legit.no_stats")
def _batch_norm_without_running_statistics(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, *options: Any
) -> tuple[Tensor, ...]:
    return _batch_norm(input, weight, bias, None, None, *options)


@cpu_equivalent("_batch_norm_with_update")
def _batch_norm_with_update(*arguments: Any) -> tuple[Tensor | None, ...]:
    *tensors, momentum, epsilon = arguments
    input, weight, bias, running_mean, running_var = tensors
    saved = _batch_norm(input, weight, bias, running_mean, running_var, True, momentum, epsilon)
    return *saved, None


@cpu_equivalent("cudnn_batch_norm")
def _cudnn_batch_norm(*arguments: Any) -> tuple[Tensor | None, ...]:
    *_, training, _momentum, _epsilon = arguments
    output, mean, inverse_deviation = _batch_norm(*arguments)
    return (output, mean, inverse_deviation, None) if training else (output, None, None, None)


@cpu_equivalent("native_batch_norm_backward")
def _batch_norm_backward(*arguments: Any) -> tuple[Tensor | None, ...]:
    return tuple(aten.native_batch_norm_backward(*map(widened, arguments)))


@cpu_equivalent("batch_norm_backward")
def _batch_norm_backward_with_reserve(*arguments: Any) -> tuple[Tensor | None, ...]:
    *others, _reserve = arguments
    return _batch_norm_backward(*others)


@cpu_equivalent("cudnn_batch_norm_backward")
def _cudnn_batch_norm_backward(
    input: Tensor, grad: Tensor, weight: Tensor, *others: Any
) -> tuple[Tensor | None, ...]:
    *statistics, epsilon, _reserve = others
    return _batch_norm_backward(grad, input, weight, *statistics, True, epsilon, [True] * 3)


@cpu_equivalent("batch_norm_update_stats")
def _update_statistics(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, momentum: float
) -> tuple[Tensor, ...]:
    with widened_for_update((running_mean, running_var)) as running:
        return tuple(aten.batch_norm_update_stats(widened(input), *running, momentum))


@cpu_equivalent("batch_norm_stats")
def _local_statistics(input: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(widened(input), _batch_dimensions(input), correction=0)
    variance += epsilon
    return mean, torch.where(variance == 0, 0, variance.rsqrt())


@cpu_equivalent("batch_norm_gather_stats", "batch_norm_gather_stats_with_counts")
def _global_statistics(
    _input: Tensor,
    means: Tensor,
    inverse_deviations: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    epsilon: float,
    counts: Tensor | int,
) -> tuple[Tensor, Tensor]:
    """Combines the ranks' statistics, which come in one row for each rank."""
    counts = means.new_ones(len(means), 1) * (
        counts.view(-1, 1) if isinstance(counts, Tensor) else counts
    )
    total = counts.sum()
    mean = (counts * means).sum(0) / total
    variances = inverse_deviations.pow(-2) - epsilon
    squared_error = (counts * (variances + (means - mean).square())).sum(0)
    for running, latest in (running_mean, mean), (running_var, squared_error / (total - 1)):
        if running is not None:
            running.copy_((1 - momentum) * widened(running) + momentum * latest)
    return mean, (squared_error / total + epsilon).rsqrt()


@cpu_equivalent("batch_norm_elemt")
def _normalize(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    inverse_deviation: Tensor,
    _epsilon: float,
) -> Tensor:
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    output = _centered(input, mean) * _per_channel(scale, input)
    return output if bias is None else output + _per_channel(bias, input)


@cpu_equivalent("batch_norm_backward_reduce")
def _local_gradient_sums(
    grad: Tensor, input: Tensor, mean: Tensor, inverse_deviation: Tensor, *_weight_and_mask: object
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    grad_sum = widened(grad).sum(_batch_dimensions(input))
    product_sum = (grad * _centered(input, mean)).sum(_batch_dimensions(input))
    return grad_sum, product_sum, product_sum * inverse_deviation, grad_sum


@cpu_equivalent("batch_norm_backward_elemt")
def _input_gradient(
    grad: Tensor,
    input: Tensor,
    mean: Tensor,
    inverse_deviation: Tensor,
    weight: Tensor | None,
    grad_sum: Tensor,
    product_sum: Tensor,
    counts: Tensor,
) -> Tensor:
    total = counts.sum()
    grad_mean = _per_channel(grad_sum / total, input)
    slope = _per_channel(inverse_deviation.square() * product_sum / total, input)
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    return (grad - grad_mean - _centered(input, mean) * slope) * _per_channel(scale, input)


def _batch_dimensions(input: Tensor) -> list[int]:
    return [0, *range(2, input.dim())]


def _per_channel(values: Tensor, input: Tensor) -> Tensor:
    return values.view(-1, *[1] * (input.dim() - 2))


def _centered(input: Tensor, mean: Tensor) -> Tensor:
    return widened(input) - _per_channel(mean, input)
